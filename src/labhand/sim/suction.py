"""A simulated suction cup. It pulls only while its lip seals, with a bounded force, and friction does the rest."""

import math
from typing import TYPE_CHECKING

import numpy as np

from labhand.geometry.transforms import apply
from labhand.motion.jaws import CUP_RADIUS, CUP_TRAVEL
from labhand.sim.engine import mujoco
from labhand.sim.servos import GripperServo

if TYPE_CHECKING:
    from labhand.sim.world import World

VACUUM = 55e3
"""Pascals below the air around."""
PULL = VACUUM * math.pi * CUP_RADIUS**2
RISE_TIME = 0.15
LIP_GIVE = 0.0012
"""How far from one plane the lip can follow a surface."""
MAX_LEAN = math.radians(25)
TEST_PERIOD = 0.01
_ANGLES = np.arange(12) * math.tau / 12
_LIP = np.column_stack([CUP_RADIUS * np.cos(_ANGLES), CUP_RADIUS * np.sin(_ANGLES), np.ones(12)])
_RAYS = np.vstack([_LIP, _LIP[::3] / 2, (0, 0, 0)]) * (1, 1, 0) - (0, 0, CUP_TRAVEL + 0.002)
_VISIBLE = np.array([1, 0, 0, 0, 0, 0], np.uint8)


class CupServo(GripperServo):
    """The piston stalls halfway while the cup seals."""

    def __init__(self, world: "World", name: str) -> None:
        super().__init__(world, name)
        self._tcp, self._cup = f"{name}_tcp", f"{name}_cup_pad"

    def hold(self) -> None:
        self._wanted, self._held, self._pull, self._due = self.jaws.max_width, -1, 0.0, 0.0
        self._state.qpos[self._address] = self.jaws.position(self._wanted)
        super().hold()

    def move(self, width: float, force: float) -> None:
        super().move(width, force)
        self._wanted, self._due = self._goal, 0.0

    def step(self) -> None:
        sucking, state = self._wanted < self.jaws.max_width / 2, self._state
        if self._world.time >= self._due:
            self._due = self._world.time + TEST_PERIOD
            held = self._sealed_on() if sucking else -1
            if held != self._held:
                state.xfrc_applied[:], self._held, self._pull = 0, held, 0.0
            self._goal = self.jaws.max_width / 2 if held >= 0 else self._wanted
        if self._held >= 0:
            self._pull = min(self._pull + PULL * self._world.period / RISE_TIME, PULL)
            self._still_for *= self._pull > PULL / 2
            X = self._world.pose(self._tcp)
            for body, force in ((self._held, -self._pull), (self._physics.body(self._cup).id, self._pull)):
                state.xfrc_applied[body, :3] = force * X[:3, 2]
                state.xfrc_applied[body, 3:] = np.cross(X[:3, 3] - state.xipos[body], force * X[:3, 2])
        super().step()

    def _sealed_on(self) -> int:
        """The loose body that closes the whole cup, or -1."""
        physics, X = self._physics, self._world.pose(self._tcp)
        cup, geom, axis = physics.body(self._cup).id, np.zeros(1, np.int32), np.ascontiguousarray(X[:3, 2])
        bodies, depths = set(), []
        for start in apply(X, _RAYS):
            depths.append(mujoco.mj_ray(physics, self._state, start, axis, _VISIBLE, False, cup, geom))
            bodies.add(int(physics.geom_bodyid[geom[0]]))
            if not 0 <= depths[-1] < 2 * CUP_TRAVEL + 0.002 or len(bodies) > 1:
                return -1
        plane = np.linalg.lstsq(_LIP, depths[: len(_LIP)])[0]
        flat = np.abs(_LIP @ plane - depths[: len(_LIP)]).max() < LIP_GIVE
        return bodies.pop() if flat and math.hypot(*plane[:2]) < math.tan(MAX_LEAN) else -1
