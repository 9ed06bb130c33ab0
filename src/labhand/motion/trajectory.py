"""Timed joint motion, and the check that every planner and every driver applies to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline

from labhand.cell.model import JointLimits
from labhand.errors import LabhandError
from labhand.geometry.arrays import Floats

MAX_START_ERROR = 0.01
"""Radians between where a trajectory starts and where the arm is."""
MAX_DURATION = 600.0


class TrajectoryRefusedError(LabhandError):
    """The arm cannot follow this trajectory safely."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Knots of a cubic spline: one row of positions and velocities for each time."""

    joints: tuple[str, ...]
    times: Floats
    positions: Floats
    velocities: Floats

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    @property
    def end(self) -> dict[str, float]:
        return dict(zip(self.joints, self.positions[-1].tolist(), strict=True))

    @cached_property
    def _spline(self) -> CubicHermiteSpline:
        return CubicHermiteSpline(self.times, self.positions, self.velocities)

    def at(self, times: ArrayLike, derivative: int = 0) -> Floats:
        return np.asarray(self._spline(np.clip(times, 0, self.duration), derivative))

    def braking_time(self, time: float, limits: JointLimits) -> float:
        """How long a stop along the path takes from `time`."""
        return 1.5 * float((np.abs(self.at(time, 1)) / limits.acceleration).max())

    def ordered(self, joints: Sequence[str]) -> "Trajectory":
        if sorted(self.joints) != sorted(joints):
            raise TrajectoryRefusedError(f"the trajectory names {list(self.joints)}; this arm has {list(joints)}")
        columns = [self.joints.index(joint) for joint in joints]
        return Trajectory(tuple(joints), self.times, self.positions[:, columns], self.velocities[:, columns])


def check_trajectory(trajectory: Trajectory, limits: JointLimits, present: Floats) -> None:
    """Raise unless the spline runs from `present` to rest within `limits`. Joints are in the order of `limits`."""
    times = trajectory.times
    if not all(np.isfinite(values).all() for values in (times, trajectory.positions, trajectory.velocities)):
        raise TrajectoryRefusedError("the trajectory holds NaN or infinity")
    if len(times) < 2 or times[0] != 0 or (np.diff(times) <= 0).any() or times[-1] > MAX_DURATION:
        raise TrajectoryRefusedError(f"a trajectory's times rise from 0 to at most {MAX_DURATION:g} s")

    def require(quantity: str, values: Floats, limit: ArrayLike, unit: str) -> None:
        worst = np.abs(np.atleast_2d(values)).max(axis=0)
        for joint, value, allowed in zip(limits.names, worst, np.broadcast_to(limit, worst.shape), strict=True):
            if value > allowed + 1e-6:
                raise TrajectoryRefusedError(f"{joint}: {quantity} is {value:.3g} {unit}, past {allowed:.3g}")

    require("the jump from the present position", trajectory.positions[0] - present, MAX_START_ERROR, "rad")
    require("the velocity at the start or end", trajectory.velocities[[0, -1]], 1e-3, "rad/s")
    # Acceleration peaks on either side of a knot; position and velocity may peak in between.
    samples = np.concatenate([times, times[1:] - 1e-9, np.arange(0, times[-1], 0.002)])
    middle, reach = (limits.upper + limits.lower) / 2, (limits.upper - limits.lower) / 2
    require("the distance from mid-range", trajectory.at(samples) - middle, reach, "rad")
    require("velocity", trajectory.at(samples, 1), limits.velocity, "rad/s")
    require("acceleration", trajectory.at(samples, 2), limits.acceleration, "rad/s²")
    require("jerk", trajectory.at(samples, 3), limits.jerk, "rad/s³")
