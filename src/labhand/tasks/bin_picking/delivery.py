"""The way from a grasp to where the part is let go, and the plain case of that: over a bin."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull
from labhand.geometry.transforms import from_xyz_rpy
from labhand.motion.request import Move, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.tasks.robot import Robot

CUP_SPEED = 0.7
WALL_ROOM, RIM_ROOM = 0.04, 0.015
"""Between a part that is let go over a bin and the bin's walls, and above its rim."""
DROP_SPOTS = tuple(itertools.product((0, -1, 1), repeat=2))
YAWS = np.arange(8) * math.tau / 8


@dataclass(frozen=True, eq=False)
class Load:
    """A part in the hand at the end of a trajectory."""

    after: Trajectory | None
    lift: Sequence[Move]
    part: str | None
    X_tcp_part: Transform
    hull: Hull
    """In the TCP's frame."""
    width: float
    opening: float
    """Plans have the fingers open, since they are wider so."""
    obstacles: Sequence[Hull]


@dataclass(frozen=True, eq=False)
class Delivery:
    fixture: str
    carry: Trajectory
    lower: Trajectory | None = None
    leave: Trajectory | None = None
    spot: int | None = None
    placed: Hull | None = None
    down: Floats | None = None
    """The direction of the part that points down as it is let go on the stand."""

    @property
    def duration(self) -> float:
        return sum(leg.duration for leg in (self.carry, self.lower, self.leave) if leg)


class Bins:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.counts: Counter[str] = Counter()

    def plan(self, load: Load, name: str, above: float = 0.0) -> Delivery:
        """Pointing down with the part just above the rim, or a height in the world, over each of nine spots in turn."""
        target, held = self._robot.model.cell.fixtures[name], load.hull
        reach = float(np.linalg.norm(held.points[:, :2], axis=1).max()) + held.radius
        room = np.maximum(np.array(target.size[:2]) / 2 - reach - WALL_ROOM, 0)
        spot = 0.8 * room * DROP_SPOTS[self.counts[name] % len(DROP_SPOTS)]
        hanging = max(held.points[:, 2].max() + held.radius, 0.02)
        height = max(target.rim, above) - target.pose.xyz[2] + hanging + RIM_ROOM
        poses = [target.pose.matrix @ X for X in pointing_down((*spot, height))]
        speed = CUP_SPEED if self._robot.model.arms[self._robot.name].suction else None
        return Delivery(name, plan_carry(self._robot, load, poses, speed))


def pointing_down(position: Floats | tuple[float, ...]) -> list[Transform]:
    return [from_xyz_rpy(position, (math.pi, 0, yaw)) for yaw in YAWS]


def plan_carry(robot: Robot, load: Load, poses: Sequence[Transform], speed: float | None = None) -> Trajectory:
    moves = [*load.lift, ToPose(poses, speed)]
    return robot.plan(moves, after=load.after, opening=load.opening, held=load.hull, obstacles=load.obstacles)
