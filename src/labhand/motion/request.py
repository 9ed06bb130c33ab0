"""What a task asks of a planner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from labhand.cell.model import JointPositions
from labhand.errors import LabhandError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull
from labhand.motion.trajectory import Trajectory


class PlanningError(LabhandError):
    REASONS = ("start_in_collision", "unreachable", "goal_in_collision", "path_in_collision", "no_path")

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True, eq=False)
class ToJoints:
    positions: Floats


@dataclass(frozen=True, eq=False)
class ToPose:
    """By any free path, to whichever of these poses is nearest."""

    X_world_tcps: Sequence[Transform]
    speed: float | None = None
    """At most, in m/s, before the cell's `speed` scales it."""


@dataclass(frozen=True, eq=False)
class Straight:
    """Along a line into or out of contact: the gripper may enter measured obstacles, and the held part may touch."""

    X_world_tcp: Transform
    speed: float
    """At most, in m/s, before the cell's `speed` scales it."""


Move = ToJoints | ToPose | Straight


@dataclass(frozen=True, eq=False)
class PlanRequest:
    arm: str
    start: JointPositions
    """Every driven joint of the cell."""
    moves: Sequence[Move]
    held: Hull | None = None
    """In the TCP's frame."""
    obstacles: Sequence[Hull] = ()


class Planner(Protocol):
    def plan(self, request: PlanRequest) -> Trajectory:
        """One trajectory through all the moves, checked for limits and collisions. Raises `PlanningError`."""
