"""When an arm is out of a fixed camera's view of a bin."""

import itertools

import numpy as np

from labhand.cell.model import JointPositions
from labhand.geometry.convex import Hull, hull_distance
from labhand.geometry.transforms import apply
from labhand.motion.trajectory import Trajectory
from labhand.tasks.robot import Robot

PERIOD = 0.04


class Sightline:
    def __init__(self, robot: Robot, camera: str, fixture: str) -> None:
        model, seen = robot.model, robot.model.cell.fixtures[fixture]
        self._robot, self._carried = robot, model.cell.cameras[camera].parent != "world"
        x, y, _ = np.array(seen.size) / 2
        depth = seen.rim - seen.X_world_floor[2, 3]
        corners = np.array(list(itertools.product((-x, x), (-y, y), (0, depth + 0.02))))
        self._cone = np.vstack([apply(seen.X_world_floor, corners), robot.kinematics.poses(model.home)[camera][:3, 3]])
        self._tcp = model.arms[robot.name].tcp
        links = model.below(model.chain(self._tcp)[3])
        self._hulls = [(name, shape.hull) for name in reversed(links) for shape in model.links[name].shapes]

    def is_clear(self, joints: JointPositions, held: Hull | None = None) -> bool:
        """A camera on the arm is only known to see the bin from home, so for it the answer is no."""
        if self._carried:
            return False
        poses, hulls = self._robot.kinematics.poses(joints), [*([(self._tcp, held)] if held else []), *self._hulls]
        return all(
            hull_distance(apply(poses[link], hull.points), self._cone, hull.radius) > hull.radius
            for link, hull in hulls
        )

    def clear_from(self, trajectory: Trajectory, held: Hull | None) -> float | None:
        """The time from which the view stays clear; None if it is blocked at the end."""
        clear, home = None, self._robot.model.home
        times = np.arange(trajectory.duration, 0, -PERIOD)
        for time, positions in zip(times, trajectory.at(times).tolist(), strict=True):
            if not self.is_clear(home | dict(zip(trajectory.joints, positions, strict=True)), held):
                break
            clear = float(time)
        return clear
