"""The wrench at the TCP, as a Franka estimates it from its joints or a UR5e measures it at its flange."""

from typing import TYPE_CHECKING

import numpy as np

from labhand.geometry.arrays import Floats
from labhand.sim.engine import mujoco

if TYPE_CHECKING:
    from labhand.sim.world import World

_UNITS = np.repeat([1.0, 0.1], 3)
"""Errors in N for forces are a tenth as large in Nm for torques."""
NOISE, BIAS = 0.3, 2.0
DRIFT = {"fr3": 1.5, "panda": 1.5, "ur5e": 0.3}
"""Per radian of joint travel: a model's error, unlike a sensor's, changes with the arm's posture."""


class ForceSensor:
    def __init__(self, world: "World", arm: str) -> None:
        self._world, self._arm = world, world.model.arms[arm]
        self._drift = DRIFT[world.model.cell.arms[arm].model]
        self.reseed(np.random.default_rng(0))
        self.reported: Floats | None = None
        """The true wrench, where another simulator does the physics."""

    def attach(self) -> None:
        physics = self._world.physics
        self._bodies = [physics.body(name).id for name in self._world.model.below(f"{self._arm.name}_tool")]
        self._tcp = physics.body(self._arm.tcp).id
        self._root = physics.body_rootid[self._tcp]

    def reseed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._bias = BIAS * rng.normal(size=6) / 3**0.5
        self._waves = rng.normal(size=(6, len(self._arm.joints))) / len(self._arm.joints) ** 0.5

    def true(self) -> Floats:
        """What the surroundings, a held part's weight included, exert on the gripper."""
        if self.reported is not None:
            return self.reported
        state = self._world.state
        mujoco.mj_rnePostConstraint(self._world.physics, state)
        tx, ty, tz, fx, fy, fz = state.cfrc_ext[self._bodies].sum(axis=0)
        x, y, z = state.subtree_com[self._root] - state.xpos[self._tcp]
        return np.array([fx, fy, fz, tx + y * fz - z * fy, ty + z * fx - x * fz, tz + x * fy - y * fx])

    def read(self, joints: Floats) -> Floats:
        error = self._bias + self._drift * np.sin(self._waves @ joints) + NOISE * self._rng.normal(size=6)
        return np.asarray(self.true() + error * _UNITS)
