"""The competition's way to a grasp: around the cloth's hull to a pregrasp, then straight in."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from labhand.cell.model import CellModel, JointPositions
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull, enclosing_hull, hull_distance
from labhand.geometry.transforms import transform
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.motion.request import Move, Planner, PlanningError, PlanRequest, Straight, ToPose
from labhand.motion.trajectory import Trajectory

PREGRASP_DISTANCES = np.linspace(0.05, 0.25, 21)
HULL_PADDING = 0.005
APPROACH_SPEED = 0.3
UP = np.array([0.0, 0.0, 1.0])


def tcp_pose(position: ArrayLike, approach: ArrayLike, opening: Floats | None = None) -> Transform:
    """The fingers open as nearly along `opening` as they can; by default, horizontally."""
    z = np.asarray(approach, float) / np.linalg.norm(approach)
    x = np.cross(np.cross(UP, z) + np.array([0, 1e-9, 0]) if opening is None else opening, z)
    x /= np.linalg.norm(x)
    return transform(np.column_stack([x, np.cross(z, x), z]), position)


def twins(X_world_tcp: Transform, like: Transform | None = None) -> list[Transform]:
    """The gripper's two ways round; first the one that is more `like` another pose."""
    ways = [X_world_tcp, X_world_tcp * (-1, -1, 1, 1)]
    return ways if like is None or np.sum(X_world_tcp[:3, :2] * like[:3, :2]) >= 0 else ways[::-1]


def cloth_hull(points: Floats) -> Hull:
    hull = enclosing_hull(points[:: len(points) // 3000 + 1])
    return Hull(hull.points, hull.radius + HULL_PADDING)


class Approacher:
    def __init__(self, model: CellModel, planner: Planner, arm: str) -> None:
        self._planner, self._arm, self._kinematics = planner, model.arms[arm], Kinematics(model)
        jaws = Jaws(self._kinematics, self._arm)
        self._open = {self._arm.finger.name: jaws.position(jaws.max_width)}
        self._gripper = [shape.hull for shape in jaws.shapes(jaws.max_width)]

    def plan(self, joints: JointPositions, X_world_tcp: Transform, cloth: Hull) -> Trajectory:
        """By the nearest pregrasp that works. Raises `PlanningError`."""
        failure = PlanningError("goal_in_collision", "every pregrasp lies inside the cloth's hull")
        ways = twins(X_world_tcp, like=self._kinematics.poses(joints)[self._arm.tcp])
        backs = (transform(translation=(0, 0, -distance)) for distance in PREGRASP_DISTANCES)
        clear = itertools.dropwhile(lambda back: self._touches(X_world_tcp @ back, cloth), backs)
        for back in itertools.islice(clear, 0, 9, 4):
            for X in list(ways):
                moves: list[Move] = [ToPose([X @ back]), Straight(X, APPROACH_SPEED)]
                try:
                    return self._planner.plan(
                        PlanRequest(self._arm.name, {**joints, **self._open}, moves, None, [cloth])
                    )
                except PlanningError as error:
                    if error.reason == "start_in_collision":
                        raise
                    failure = error
                    # Only a collision at the pregrasp itself is cured by a longer straight move.
                    if error.reason != "goal_in_collision":
                        ways = [other for other in ways if other is not X]
        raise failure

    def _touches(self, X_world_tcp: Transform, cloth: Hull) -> bool:
        room = cloth.radius + HULL_PADDING
        return any(
            hull_distance(part.moved(X_world_tcp).points, cloth.points, room + part.radius) < room + part.radius
            for part in self._gripper
        )
