"""Compliance for a stiff arm that measures the wrench on its hand."""

import numpy as np

from labhand.devices.arms.streaming import MAX_TRACKING_ERROR, StreamedArm
from labhand.devices.protocols import DeviceError
from labhand.geometry.arrays import Floats
from labhand.motion.compliance import CompliantTarget, admittance_velocities

TARE_TIME = 0.04
"""Compliance begins by taking this long to measure what counts as no force."""


class AdmittanceArm(StreamedArm):
    def _yield(self, spring: CompliantTarget, elapsed: float, first: bool) -> None:
        if first:
            self._readings: list[Floats] = []
        if len(self._readings) < TARE_TIME / self.period:
            self._readings.append(self.wrench())
            self._tare, self._felt = np.mean(self._readings, axis=0), np.zeros(6)
            self._servo(self._target, np.zeros_like(self._target))
            return
        self._felt += 0.5 * (self.wrench() - self._tare - self._felt)
        # From the set point, not the lagging arm, or the spring would overshoot.
        X_world_tcp, jacobian = self._solver.forward(self._target), self._solver.jacobian(self._target)
        velocities = admittance_velocities(spring, X_world_tcp, jacobian, self._felt)
        velocities *= self.state.pace / max(np.abs(velocities / self._limits.velocity).max(), 1)
        self._target = self._target + velocities * elapsed
        if np.abs(self._target - self.positions).max() > 4 * MAX_TRACKING_ERROR:
            raise DeviceError("it did not follow its compliant target")
        self._servo(self._target, velocities)
