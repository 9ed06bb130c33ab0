"""Arms that take a new set point in every cycle."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from labhand.devices.arms.arm import DrivenArm
from labhand.devices.protocols import DeviceError
from labhand.geometry.arrays import Floats
from labhand.motion.compliance import CompliantTarget
from labhand.motion.kinematics import LIMIT_MARGIN
from labhand.motion.trajectory import MAX_START_ERROR, Trajectory

MAX_TRACKING_ERROR = 0.05
"""Radians, beyond what the servo's lag explains."""
SERVO_LAG = 0.1
ARRIVED, AT_REST = 0.001, 0.02
"""In rad and rad/s."""
SETTLING_TIME = 1.0
LEAD_IN = 0.3
"""Seconds over which the small gap between the arm and a trajectory's start is closed."""


@dataclass(eq=False)
class _Run:
    trajectory: Trajectory
    gap: Floats | float = 0.0
    time: float = 0.0
    rate: float = 1.0
    """Of the trajectory's time. Braking takes it to zero, which keeps the arm on the checked path."""
    braking: float = 0.0
    settling: float = 0.0

    def advance(self, elapsed: float, pace: float) -> tuple[Floats, Floats]:
        """The next positions and velocities."""
        self.time += elapsed * pace * self.rate
        self.rate = max(self.rate - elapsed * self.braking, 0.0)
        if self.rate == 0 or self.time >= self.trajectory.duration:
            self.settling += elapsed
        positions = self.trajectory.at(self.time) + self.gap * max(1 - self.time / LEAD_IN, 0)
        return positions, self.trajectory.at(self.time, 1) * pace * self.rate


class StreamedArm(DrivenArm):
    longest_step: float
    """A late cycle advances the motion no further than this, so that the arm never leaps to catch up."""
    max_force: float

    _run: _Run | None = None
    _spring: CompliantTarget | None = None
    _mode = "rest"
    """What the robot was last told: rest, follow or comply."""
    _force_before: Floats

    @property
    def busy(self) -> bool:
        return self._run is not None

    @property
    def compliant(self) -> bool:
        return self._spring is not None

    def comply(self, target: CompliantTarget) -> None:
        with self._lock:
            self._require_idle()
            self._spring = target

    @abstractmethod
    def _servo(self, positions: Floats, velocities: Floats) -> None: ...

    @abstractmethod
    def _yield(self, spring: CompliantTarget, elapsed: float, first: bool) -> None: ...

    @abstractmethod
    def _come_to_rest(self) -> None:
        """Leave the present mode, and have the robot hold its place."""

    def _rest(self) -> None:
        """One cycle with nothing to do."""

    def _begin(self, trajectory: Trajectory) -> None:
        self._spring, self._run = None, _Run(trajectory)

    def _brake(self) -> None:
        self._spring = None
        if (run := self._run) and not run.braking:
            run.braking = 1 / (run.trajectory.braking_time(run.time, self._model.limits) + self.period)

    def _forget_motion(self) -> None:
        self._run, self._spring, self._mode = None, None, "rest"

    def _step(self, elapsed: float) -> None:
        run, spring, elapsed = self._run, self._spring, min(elapsed, self.longest_step)
        mode = "follow" if run else "comply" if spring else "rest"
        first = mode != self._mode
        if first and self._mode != "rest":
            self._come_to_rest()
            self._mode = "rest"
            return
        self._mode = mode
        felt = np.zeros(3) if self.state.wrench is None else self.state.wrench[:3]
        if first or mode == "rest":
            self._target, self._force_before = self.positions, felt
        if (force := np.linalg.norm(felt - self._force_before)) > self.max_force:
            raise DeviceError(f"it pressed on something with {force:.0f} N, past max_force; free it, then reset")
        if run:
            self._step_run(run, elapsed, first)
        elif spring:
            room = np.minimum(self.positions - self._limits.lower, self._limits.upper - self.positions)
            if (room < LIMIT_MARGIN / 2).any():
                raise DeviceError("a compliant target pulled it to a joint limit")
            self._yield(spring, elapsed, first)
        else:
            self._rest()

    def _step_run(self, run: _Run, elapsed: float, first: bool) -> None:
        if first:
            # Not sooner: an arm that was compliant has moved on since the trajectory was checked.
            run.gap = self.positions - run.trajectory.positions[0]
            if np.abs(run.gap).max() > MAX_TRACKING_ERROR:
                raise DeviceError("it came to rest too far from the start of its trajectory")
        self._target, velocities = run.advance(elapsed, self.state.pace)
        errors = np.abs(self._target - self.positions)
        speeds = np.maximum(np.abs(velocities), np.abs(self.state.velocities))
        late = run.settling > SETTLING_TIME
        if (errors > MAX_TRACKING_ERROR + SERVO_LAG * speeds).any() or (late and errors.max() > MAX_START_ERROR):
            raise DeviceError("it was held back from its path, so it has hit something")
        if late or (run.settling and errors.max() < ARRIVED and speeds.max() < AT_REST):
            self._come_to_rest()
            self._run, self._mode = None, "rest"
        else:
            self._servo(self._target, velocities)
