"""An arm and a gripper in another simulator, which reports its joints and takes a set point for each.

Both run on that simulator's time and have no thread: they take a step whenever it has.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from labhand.cell.model import CellModel
from labhand.devices.arms.admittance import AdmittanceArm
from labhand.devices.arms.arm import ArmState
from labhand.devices.arms.drives import Inertia, drives, pushing_joints
from labhand.devices.arms.gripper import check_grip
from labhand.devices.protocols import DeviceError
from labhand.geometry.arrays import Floats
from labhand.motion.compliance import CompliantTarget
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics

PERIOD = 0.004
SETTLING_TIME = 0.06
STILL = 0.0002
"""Metres of width."""


@dataclass(eq=False)
class JointExchange:
    """What the simulator last reported, and what it is to be told."""

    time: float = 0.0
    positions: dict[str, float] = field(default_factory=dict)
    velocities: dict[str, float] = field(default_factory=dict)
    wrenches: dict[str, Floats] = field(default_factory=dict)
    """By arm, as `Arm.wrench` gives it."""
    set_points: dict[str, tuple[float, float]] = field(default_factory=dict)
    """A position and a velocity."""
    own_drives: bool = True
    """Whether the joints have labhand's drives. Nothing is known of those in a user's own scene."""


class SetPointArm(AdmittanceArm):
    period = PERIOD
    longest_step = 0.04
    max_force = math.inf

    def __init__(self, model: CellModel, name: str, exchange: JointExchange) -> None:
        super().__init__(model, name)
        self._exchange, self._inertia = exchange, Inertia(self._kinematics, self._model)
        self._stiffness = np.array([drives(model)[joint].stiffness for joint in self._model.joints])

    def hold(self, fault: str = "") -> None:
        """Forget any motion and any earlier fault, and stay here."""
        self._attach(recover=False)
        self._fault = fault
        self._servo(self.positions, np.zeros_like(self.positions))

    def step(self) -> None:
        try:
            self._cycle()
        except DeviceError as error:
            self.hold(self.fault or str(error))

    def reset(self) -> None:
        if self.fault and not self.busy:
            self.hold()

    def comply(self, target: CompliantTarget) -> None:
        self.wrench()
        super().comply(target)

    def _read(self) -> ArmState:
        exchange = self._exchange
        positions, velocities = (
            np.array([values[name] for name in self._model.joints])
            for values in (exchange.positions, exchange.velocities)
        )
        return ArmState(exchange.time, positions, velocities, exchange.wrenches.get(self._model.name))

    def _servo(self, positions: Floats, velocities: Floats) -> None:
        if (run := self._run) and self._exchange.own_drives and run.time < run.trajectory.duration:
            # The spring must be stretched by as much as it takes to speed the arm up.
            path = run.trajectory
            accelerations = path.at(run.time, 2) * run.rate**2 - path.at(run.time, 1) * run.braking * (run.rate > 0)
            positions = positions + self._inertia.matrix(self._exchange.positions) @ accelerations / self._stiffness
        pairs = zip(positions.tolist(), velocities.tolist(), strict=True)
        self._exchange.set_points.update(zip(self._model.joints, pairs, strict=True))

    def _come_to_rest(self) -> None:
        rest = self._target if self._mode == "follow" else self.positions
        self._exchange.set_points |= {name: (float(q), 0.0) for name, q in zip(self._model.joints, rest, strict=True)}

    def _connect(self, recover: bool) -> None:
        """The exchange is always there."""

    def _disconnect(self) -> None:
        """The drives hold their last set points."""

    _halt = _disconnect


class SetPointGripper:
    """Moves at the rated speed. The force is the drives' stiffness times how far their set point is ahead."""

    def __init__(self, model: CellModel, name: str, exchange: JointExchange) -> None:
        arm, kinematics = model.arms[name], Kinematics(model)
        self._exchange, self._jaws = exchange, Jaws(kinematics, arm)
        self._pushers = pushing_joints(model, arm)
        linkage = [joint.name for joint in model.joints.values() if joint.driver == arm.finger.name]
        self._followers = [joint for joint in linkage if joint not in self._pushers]
        self._closing = self._jaws.position(0) - self._jaws.position(self._jaws.max_width)
        self._speed = abs(self._closing) * self._jaws.speed / self._jaws.max_width
        poses = kinematics.poses(model.home)
        knuckle = next(link.name for link in model.links.values() if link.joint is model.joints[self._pushers[0]])
        lever = float(poses[arm.tcp][:3, 2] @ (poses[f"{name}_left_pad"] - poses[knuckle])[:3, 3])
        self._lead_per_newton = (1.0 if arm.finger.sliding else lever) / drives(model)[self._pushers[0]].stiffness

    @property
    def position(self) -> float:
        """Of the driven joint, were the fingers coupled. A user's own scene may report only that one."""
        known = self._exchange.positions
        return sum(known.get(name, known[self._pushers[0]]) for name in self._pushers) / 2

    @property
    def width(self) -> float:
        return self._jaws.width(self.position)

    @property
    def busy(self) -> bool:
        return self._still_for < SETTLING_TIME

    def hold(self, aim: float | None) -> None:
        """Keep this set point, or else stay here."""
        self._aim = self._goal = self.position if aim is None else aim
        self._lead, self._still_for, self._last_width = math.inf, SETTLING_TIME, self.width
        self.step(0.0)

    def move(self, width: float, force: float) -> None:
        check_grip(self._jaws, width, force)
        self._lead = force * self._lead_per_newton if self._exchange.own_drives else math.inf
        self._goal = self._jaws.position(width)
        if width <= 0 and self._exchange.own_drives:
            self._goal += math.copysign(self._lead, self._closing)
        self._still_for = 0.0

    def step(self, elapsed: float) -> None:
        position, stride = self.position, self._speed * elapsed
        wanted = min(max(self._goal, self._aim - stride), self._aim + stride)
        self._aim = min(max(wanted, position - self._lead), position + self._lead)
        self._exchange.set_points |= dict.fromkeys(self._pushers, (self._aim, 0.0))
        self._exchange.set_points |= dict.fromkeys(self._followers, (position, 0.0))
        if self.busy:
            ramping = self._aim == wanted != self._goal
            if ramping or abs(self.width - self._last_width) > STILL:
                self._last_width, self._still_for = self.width, 0.0
            self._still_for += elapsed
