"""How fast a Franka may really be driven, which is less than the limits in its URDF say."""

import math
from dataclasses import dataclass

import numpy as np

from labhand.cell.model import JointLimits
from labhand.geometry.arrays import Floats
from labhand.motion.trajectory import Trajectory, TrajectoryRefusedError

HEADROOM, JERK_SHARE = 0.95, 0.2
"""Of each limit. A reflex answers any excess, and a lost packet looks like a step to the robot."""
MOST_SLOWING = 10.0
# An FR3's joint, at a distance d from its stop, may move towards it at √(gain × d) − offset at most.
_LOWER = np.array([-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196])
_UPPER = np.array([2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196])
_GAINS = np.array([12.0, 5.17, 7.0, 8.0, 34.0, 11.0, 34.0])
_OFFSETS = np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])


@dataclass(frozen=True, eq=False)
class FrankaLimits:
    velocity: Floats
    acceleration: Floats
    jerk: Floats
    tapered: bool
    """Whether the velocity limits fall towards the ends of each joint's range, as an FR3's do."""

    @classmethod
    def within(cls, model: str, arm: JointLimits, sdk: list[Floats]) -> "FrankaLimits":
        """`sdk` is the most velocity, acceleration and jerk that franky accepts."""
        velocity, acceleration, jerk = np.minimum([arm.velocity, arm.acceleration, arm.jerk], sdk)
        return cls(HEADROOM * velocity, HEADROOM * acceleration, JERK_SHARE * jerk, tapered=model == "fr3")

    def speeds(self, positions: Floats, velocities: Floats) -> Floats:
        """How fast each joint may move from here, in the direction of `velocities`."""
        if not self.tapered:
            return self.velocity
        room = np.maximum(np.where(velocities > 0, _UPPER - positions, positions - _LOWER), 0)
        return np.asarray(np.clip(HEADROOM * (np.sqrt(_GAINS * room) - _OFFSETS), 0, self.velocity))

    def slowed(self, trajectory: Trajectory) -> Trajectory:
        """The same path, taking as much longer as these limits demand."""
        times = np.concatenate([trajectory.times, np.arange(0, trajectory.duration, 0.005)])
        positions, velocities, accelerations = (trajectory.at(times, derivative) for derivative in range(3))
        excess = (np.abs(velocities) / np.maximum(self.speeds(positions, velocities), 1e-3)).max(axis=0)
        if excess.max() > MOST_SLOWING:
            raise TrajectoryRefusedError(f"{trajectory.joints[excess.argmax()]} comes too near its limit for its speed")
        stretch = max(excess.max(), math.sqrt((np.abs(accelerations) / self.acceleration).max()), 1.0)
        return Trajectory(
            trajectory.joints, trajectory.times * stretch, trajectory.positions, trajectory.velocities / stretch
        )
