"""Timing within velocity, acceleration and jerk limits.

Each leg of a path is timed from rest to rest. Corners are rounded by starting a leg before the one ahead has ended,
and adding the two motions up.
"""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import CubicSpline

from labhand.cell.model import JointLimits
from labhand.geometry.arrays import Floats
from labhand.motion.trajectory import Trajectory

PERIOD = 0.01
SOFTEST_RAMP = 0.05
"""Acceleration builds over at least this long: a harder jerk, though allowed, shakes the arm and what it holds."""
HEADROOM = 0.98
"""Of each limit; the rest covers peaks between the samples that are checked."""
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_SIGNS = (-1.0) ** _CORNERS.sum(axis=1)


class Leg:
    """A smooth curve through evenly spaced `waypoints`, followed with a jerk-limited profile."""

    def __init__(self, waypoints: Floats, limits: JointLimits, least_cruise: float) -> None:
        """`least_cruise` is how long the leg would take at its highest allowed Cartesian speed."""
        self.waypoints = waypoints
        self._curve = CubicSpline(np.linspace(0, 1, len(waypoints)), waypoints - waypoints[0])
        slope = np.abs(self._curve(np.linspace(0, 1, 4 * len(waypoints)), 1)).max(axis=0) / HEADROOM
        cruise = max(float((slope / limits.velocity).max()), least_cruise, PERIOD)
        squared = float((slope / limits.acceleration).max())
        ramp = max(min(squared / cruise, math.sqrt(squared)), PERIOD)
        jerk_time = max(float((2 * limits.acceleration / limits.jerk).max()), SOFTEST_RAMP)
        # The profile is a step smoothed by three moving averages of these widths.
        self._widths = np.array([max(cruise, math.sqrt(squared)), ramp, jerk_time])
        if len(waypoints) > 2:
            times = np.arange(0, self.duration + PERIOD, PERIOD)
            self._widths *= max(_excess(self.at(times), limits), 1.0)

    @property
    def duration(self) -> float:
        return float(self._widths.sum())

    @property
    def ramp(self) -> float:
        return min(float(self._widths[1:].sum()), self.duration / 2)

    def at(self, times: Floats) -> Floats:
        """Displacement from the first waypoint, velocity and acceleration: 3 × times × joints."""
        since = np.maximum(np.clip(times, 0, self.duration)[:, None] - _CORNERS @ self._widths, 0)
        signs = _SIGNS / self._widths.prod()
        s, speed, change = since**3 @ signs / 6, (since**2 @ signs / 2)[:, None], (since @ signs)[:, None]
        slope = self._curve(s, 1)
        return np.array([self._curve(s), slope * speed, slope * change + self._curve(s, 2) * speed**2])


def _excess(motion: Floats, limits: JointLimits) -> float:
    """By what factor time must stretch for this motion to keep within the limits."""
    velocity, acceleration = np.abs(motion[1]) / limits.velocity, np.abs(motion[2]) / limits.acceleration
    return max(float(velocity.max()) / HEADROOM, math.sqrt(acceleration.max() / HEADROOM))


def schedule(legs: Sequence[Leg], limits: JointLimits, may_cut: Callable[[int, Floats], bool]) -> Floats:
    """When each leg starts. `may_cut(i, path)` says whether `path` may replace the corner after leg `i`."""
    starts = [0.0]
    for i, (before, after) in enumerate(itertools.pairwise(legs)):
        for share in (1.0, 0.7, 0.4, 0.0):
            overlap = share * min(before.ramp, after.ramp)
            times = np.arange(0, overlap + PERIOD, PERIOD)
            motion = before.at(times + before.duration - overlap) + after.at(times)
            if _excess(motion, limits) <= 1.002 and may_cut(i, before.waypoints[0] + motion[0]):
                break
        starts.append(starts[-1] + before.duration - overlap)
    return np.array(starts)


def sample(legs: Sequence[Leg], starts: Floats, limits: JointLimits) -> Trajectory:
    """The samples serve as a B-spline's control points, so no derivative overshoots between the knots."""
    times = np.arange(-2, math.ceil((starts[-1] + legs[-1].duration) / PERIOD) + 3) * PERIOD
    points = legs[0].waypoints[0] + sum(leg.at(times - start)[0] for leg, start in zip(legs, starts, strict=True))
    positions = (points[:-2] + 4 * points[1:-1] + points[2:]) / 6
    return Trajectory(limits.names, times[2:], positions, (points[2:] - points[:-2]) / (2 * PERIOD))


def slowed_to_fit(trajectory: Trajectory, limits: JointLimits) -> Trajectory:
    """A sharp bend in a leg can peak between the samples by which it was timed; the knots show it exactly."""
    motion = np.array([trajectory.at(trajectory.times, derivative) for derivative in range(3)])
    stretch = max(_excess(motion, limits), 1.0)
    return Trajectory(
        trajectory.joints, trajectory.times * stretch, trajectory.positions, trajectory.velocities / stretch
    )
