"""Which holds on a piece leave the gripper room: where the piece lies, and where it is seated."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull, hull_distance
from labhand.geometry.prisms import Solid
from labhand.geometry.transforms import apply, invert
from labhand.grasping.known.prismatic import Hold, holds_on
from labhand.tasks.insertion.kit import Piece
from labhand.tasks.robot import Robot

FINGER_ROOM = 0.012
"""On each side of the part on the way in: the part is only known to within the camera's calibration."""
RELEASE_ROOM = 0.004
MARGIN = 0.008
"""Between the gripper and whatever is known only from a camera."""
TABLE_MARGIN = 0.003
STEEPEST_APPROACH = math.radians(65)


class Room:
    def __init__(self, robot: Robot, wrist_camera: str, piece: Piece, built: Sequence[Solid]) -> None:
        """`built` is in the base's frame."""
        self._jaws, self._piece, self._built = robot.jaws, piece, built
        holds = holds_on(piece.solid, robot.jaws)
        camera = robot.model.cell.cameras[wrist_camera].pose.xyz[:2]
        # The tip must not point away from the wrist camera.
        self._holds = [hold for hold in holds if hold.X_part_tcp[2, :2] @ camera < 1e-3]
        self._poses = np.array([hold.X_part_tcp for hold in self._holds]).reshape(-1, 4, 4)
        self._corners = cache(lambda width: np.array([shape.corners for shape in robot.jaws.shapes(width)]))

    def opening(self, hold: Hold) -> float:
        return min(hold.width + 2 * FINGER_ROOM, self._jaws.max_width)

    def holds(
        self,
        X_world_part: Transform,
        table_height: float,
        clutter: Floats,
        obstacles: Sequence[Hull],
        suits: Callable[[Hold], bool],
    ) -> Iterator[tuple[Hold, Transform]]:
        """Unlike holds that suit and are clear, each with `X_world_tcp`; the most level and upright first."""
        poses = np.concatenate([X_world_part @ end @ self._poses for end in self._piece.ends])
        holds = self._holds * len(self._piece.ends)
        upright, slant = -poses[:, 2, 2], np.abs(poses[:, 2, 1])
        costs = np.array([hold.cost for hold in holds]) + 0.8 * (1 - upright) + 3 * slant
        usable = np.flatnonzero((upright > math.cos(STEEPEST_APPROACH)) & (slant < 0.2))
        taken: list[Transform] = []
        for i in usable[np.argsort(costs[usable], kind="stable")]:
            hold, X = holds[i], poses[i]
            if not any(_are_alike(X, other) for other in taken) and self._clears_table(X, hold, table_height):
                points, hulls = apply(invert(X), clutter), [apply(invert(X), hull.points) for hull in obstacles]
                if self._clears_the_rest(hold, points, hulls) and suits(hold):
                    taken.append(X)
                    yield hold, X

    def at_seat(self, X_base_tcp: Transform, width: float) -> bool:
        """Whether the gripper can come down to this pose and let go there."""
        corners = apply(X_base_tcp, self._corners(round(width + 2 * RELEASE_ROOM, 3)))
        near = [solid for solid in self._built if solid.height > corners[..., 2].min() - MARGIN]
        return _are_apart(_swept(corners, 0.2), [hull for solid in near for hull in solid.hulls], MARGIN)

    def _clears_table(self, X_world_tcp: Transform, hold: Hold, table_height: float) -> bool:
        corners = np.array([self._corners(round(width, 3)) for width in (hold.width, self.opening(hold))])
        return bool(apply(X_world_tcp, corners)[..., 2].min() > table_height + TABLE_MARGIN)

    def _clears_the_rest(self, hold: Hold, clutter: Floats, obstacles: Sequence[Floats]) -> bool:
        """On the way in, in the TCP's frame."""
        sweeps = _swept(self._corners(round(self.opening(hold), 3)), -0.1)
        part = [apply(invert(hold.X_part_tcp), hull) for hull in self._piece.solid.hulls]
        low, high = sweeps.min(axis=1)[:, None] - MARGIN, sweeps.max(axis=1)[:, None] + MARGIN
        return (
            _are_apart(sweeps, part, min(MARGIN, 0.45 * (self.opening(hold) - hold.width)))
            and _are_apart(sweeps, obstacles, 2.5 * MARGIN)
            and not ((low < clutter) & (clutter < high)).all(axis=2).any()
        )


def _are_alike(X: Transform, other: Transform) -> bool:
    return bool(np.sum(X[:3, :3] * other[:3, :3]) > 2.96 and np.linalg.norm((X - other)[:3, 3]) < 0.02)


def _swept(corners: Floats, along_z: float) -> Floats:
    return np.concatenate([corners, corners + np.array([0, 0, along_z])], axis=1)


def _are_apart(shapes: Floats, hulls: Sequence[Floats], margin: float) -> bool:
    return all(hull_distance(shape, hull, margin) > margin for hull in hulls for shape in shapes)
