"""The simulated controllers. A command returns at once, and `step` runs before each physics step."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from labhand.devices.arms.gripper import check_grip
from labhand.devices.protocols import DeviceError
from labhand.geometry.arrays import Floats
from labhand.motion.compliance import CompliantTarget, admittance_velocities, impedance_torques
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import LIMIT_MARGIN
from labhand.motion.trajectory import Trajectory, check_trajectory
from labhand.sim.engine import mujoco
from labhand.sim.force_sensor import ForceSensor
from labhand.sim.scene import FINGER_MASS

if TYPE_CHECKING:
    from labhand.sim.world import World

MAX_TRACKING_ERROR = 0.05
"""Radians. An arm held back this far has hit something, and stops as a real one's reflex would."""
LEAD = 0.025
"""The servos' damping over their stiffness, in seconds."""


def _set_gains(physics: Any, actuators: Any, stiffness: Any, damping: Any) -> None:
    physics.actuator_gainprm[actuators, 0] = stiffness
    physics.actuator_biasprm[actuators, 1], physics.actuator_biasprm[actuators, 2] = -stiffness, -damping


class ArmServo:
    """Position control with feed-forward, within the joints' torque limits; impedance or admittance on request."""

    def __init__(self, world: "World", name: str) -> None:
        self._world, self._arm = world, world.model.arms[name]
        self._limits, self._takes_torques = self._arm.limits, world.model.cell.arms[name].model != "ur5e"
        self.sensor = ForceSensor(world, name)

    def attach(self) -> None:
        """Take up the world's present model."""
        self._physics = physics = self._world.physics
        self._state, self._period = self._world.state, self._world.period
        self._actuators = np.array([physics.actuator(name).id for name in self._arm.joints])
        self._addresses = np.array([physics.joint(name).qposadr[0] for name in self._arm.joints])
        self._dofs = np.array([physics.joint(name).dofadr[0] for name in self._arm.joints])
        self._stiffness = np.where(physics.actuator_forcerange[self._actuators, 1] > 50, 12000.0, 3000.0)
        self._acceleration, self._torque = np.zeros(physics.nv), np.zeros(physics.nv)
        self._jacobian = np.zeros((6, physics.nv))
        self.sensor.attach()

    @property
    def positions(self) -> Floats:
        return np.asarray(self._state.qpos[self._addresses])

    @property
    def busy(self) -> bool:
        return self._tick < len(self._times)

    @property
    def compliant(self) -> bool:
        return self._spring is not None

    def wrench(self) -> Floats:
        return self.sensor.read(self.positions)

    def hold(self, fault: str = "") -> None:
        """Forget any motion and any earlier fault, and stay here."""
        self.fault = fault
        self._times: Floats = np.empty(0)
        self._tick, self._braking = 0, False
        self._spring: CompliantTarget | None = None
        self.target = self.positions
        _set_gains(self._physics, self._actuators, self._stiffness, LEAD * self._stiffness)
        self._state.ctrl[self._actuators] = self.target

    def follow(self, trajectory: Trajectory) -> None:
        self._require_idle()
        trajectory = trajectory.ordered(self._limits.names)
        check_trajectory(trajectory, self._limits, self.positions)
        self.hold()
        self._trajectory = trajectory
        self._play(np.arange(0, trajectory.duration + 0.02, self._period))

    def comply(self, target: CompliantTarget) -> None:
        self._require_idle()
        if self._spring is None and self._takes_torques:
            _set_gains(self._physics, self._actuators, 0.0, 0.0)
            self._physics.actuator_gainprm[self._actuators, 0] = 1
        elif self._spring is None:
            self._tare, self._felt = np.mean([self.wrench() for _ in range(25)], axis=0), np.zeros(6)
        self._spring = target

    def stop(self, fault: str = "") -> None:
        """On a trajectory, brakes along the checked path."""
        self.fault = self.fault or fault
        if self.compliant:
            self.hold(self.fault)
        elif self.busy and not self._braking:
            now = self._times[self._tick]
            span = self._trajectory.braking_time(now, self._limits) + self._period
            elapsed = np.minimum(np.arange(0, span + 0.02, self._period), span)
            self._play(now + elapsed - elapsed**2 / (2 * span))
            self._braking = True

    def reset(self) -> None:
        if self.fault and not self.busy:
            self.hold()

    def step(self) -> None:
        if self._spring is not None:
            self._step_spring(self._spring)
        elif self.busy:
            self._step_trajectory()

    def _require_idle(self) -> None:
        if self.fault:
            raise DeviceError(f"the arm has stopped: {self.fault}")
        if self.busy:
            raise DeviceError("the arm is still moving; cancel that motion first")

    def _step_trajectory(self) -> None:
        self.target, velocity, self._acceleration[self._dofs] = self._motion[:, self._tick]
        self._tick += 1
        if np.abs(self.target - self.positions).max() > MAX_TRACKING_ERROR:
            self.hold("it was held back from its path, so it has hit something")
            return
        mujoco.mj_mulM(self._physics, self._state, self._torque, self._acceleration)
        self._state.ctrl[self._actuators] = self.target + LEAD * velocity + self._torque[self._dofs] / self._stiffness

    def _step_spring(self, spring: CompliantTarget) -> None:
        positions, X_world_tcp = self.positions, self._world.pose(self._arm.tcp)
        if (np.minimum(positions - self._limits.lower, self._limits.upper - positions) < LIMIT_MARGIN / 2).any():
            self.hold("a compliant target pulled it to a joint limit")
            return
        tcp = self._physics.body(self._arm.tcp).id
        mujoco.mj_jacBody(self._physics, self._state, self._jacobian[:3], self._jacobian[3:], tcp)
        jacobian = self._jacobian[:, self._dofs]
        if self._takes_torques:
            velocities = self._state.qvel[self._dofs]
            command = impedance_torques(spring, X_world_tcp, jacobian, velocities, self.target - positions)
        else:
            self._felt += 0.5 * (self.wrench() - self._tare - self._felt)
            velocities = admittance_velocities(spring, X_world_tcp, jacobian, self._felt)
            self.target = self.target + velocities * self._period
            command = self.target + LEAD * velocities
        self._state.ctrl[self._actuators] = command

    def _play(self, times: Floats) -> None:
        """`times` says where on the trajectory each step is."""
        positions = self._trajectory.at(times)
        velocities = np.diff(positions, axis=0, append=positions[-1:]) / self._period
        accelerations = np.diff(velocities, axis=0, prepend=velocities[:1]) / self._period
        self._times, self._tick, self._braking = times, 0, False
        self._motion = np.array([positions, velocities, accelerations])


class GripperServo:
    """Moves at the gripper's rated speed, and presses with at most the commanded force."""

    _FULL_FORCE_AT = 0.001
    _SETTLING_TIME = 0.04

    def __init__(self, world: "World", name: str) -> None:
        self._world, self._finger = world, world.model.arms[name].finger
        self.jaws = Jaws(world.kinematics, world.model.arms[name])
        self._width_per_unit = self.jaws.max_width / (self._finger.limits["upper"] - self._finger.limits["lower"])

    def attach(self) -> None:
        self._physics, self._state = self._world.physics, self._world.state
        self._actuator = self._physics.actuator(self._finger.name).id
        self._address = self._physics.joint(self._finger.name).qposadr[0]
        self._physics.joint(self._finger.name).damping = 30 * self._width_per_unit**2

    @property
    def width(self) -> float:
        return self.jaws.width(self._state.qpos[self._address])

    @property
    def busy(self) -> bool:
        return self._still_for < self._SETTLING_TIME

    def hold(self) -> None:
        self.move(self.width, self.jaws.max_force / 2)
        self._still_for = self._SETTLING_TIME

    def move(self, width: float, force: float) -> None:
        check_grip(self.jaws, width, force)
        self._goal = min(max(width, 0.0), self.jaws.max_width)
        self._target = self._last_width = self.width
        self._still_for = 0.0
        stiffness = force / self._FULL_FORCE_AT * self._width_per_unit**2
        damping = 1.4 * math.sqrt(force / self._FULL_FORCE_AT * FINGER_MASS) * self._width_per_unit**2
        _set_gains(self._physics, self._actuator, stiffness, damping)
        self._physics.actuator_forcerange[self._actuator] = np.array([-force, force]) * self._width_per_unit
        self._state.ctrl[self._actuator] = self.jaws.position(self._target)

    def step(self) -> None:
        if self._target != self._goal:
            stride = self.jaws.speed * self._world.period
            self._target = min(max(self._goal, self._target - stride), self._target + stride)
            self._state.ctrl[self._actuator] = self.jaws.position(self._target)
        if self.busy:
            width = self.width
            if abs(width - self._last_width) > 0.0002:
                self._last_width, self._still_for = width, 0.0
            self._still_for += self._world.period
