"""The simulated controllers. A command returns at once, and `step` runs before each physics step."""

import math
from typing import Any

import numpy as np

from labhand.cell.model import ArmModel
from labhand.devices.protocols import DeviceError
from labhand.devices.trajectory import Trajectory, check_trajectory
from labhand.geometry.arrays import Floats
from labhand.motion.jaws import Jaws
from labhand.sim.scene import FINGER_MASS, TIMESTEP, mujoco

MAX_TRACKING_ERROR = 0.05
"""Radians. An arm held back this far has hit something, and stops as a real one's reflex would."""


def _set_gains(physics: Any, actuators: Any, stiffness: Any, damping: Any) -> None:
    physics.actuator_gainprm[actuators, 0] = stiffness
    physics.actuator_biasprm[actuators, 1], physics.actuator_biasprm[actuators, 2] = -stiffness, -damping


class ArmServo:
    """Position control with feed-forward, within the joints' torque limits."""

    def __init__(self, physics: Any, state: Any, arm: ArmModel) -> None:
        self._physics, self._state, self._limits = physics, state, arm.limits
        self._actuators = np.array([physics.actuator(name).id for name in arm.joints])
        self._addresses = np.array([physics.joint(name).qposadr[0] for name in arm.joints])
        self._dofs = np.array([physics.joint(name).dofadr[0] for name in arm.joints])
        self._stiffness = np.where(physics.actuator_forcerange[self._actuators, 1] > 50, 12000.0, 3000.0)
        self._lead = 0.025
        _set_gains(physics, self._actuators, self._stiffness, self._lead * self._stiffness)
        self._acceleration, self._torque = np.zeros(physics.nv), np.zeros(physics.nv)
        self.hold()

    @property
    def positions(self) -> Floats:
        return np.asarray(self._state.qpos[self._addresses])

    @property
    def busy(self) -> bool:
        return self._tick < len(self._times)

    def hold(self) -> None:
        """Forget any motion and any fault, and stay here."""
        self.fault = ""
        self._times: Floats = np.empty(0)
        self._tick = 0
        self.target = self.positions
        self._state.ctrl[self._actuators] = self.target

    def follow(self, trajectory: Trajectory) -> None:
        if self.fault:
            raise DeviceError(f"the arm has stopped: {self.fault}")
        if self.busy:
            raise DeviceError("the arm is still moving; cancel that motion first")
        trajectory = trajectory.ordered(self._limits.names)
        check_trajectory(trajectory, self._limits, self.positions)
        self._trajectory = trajectory
        self._play(np.arange(0, trajectory.duration + 0.02, TIMESTEP))

    def stop(self, fault: str = "") -> None:
        """Brake along the checked path. After a `fault` the arm takes no further motion."""
        self.fault = self.fault or fault
        if self.busy and not self._braking:
            now = self._times[self._tick]
            span = 1.5 * (np.abs(self._trajectory.at(now, 1)) / self._limits.acceleration).max() + TIMESTEP
            elapsed = np.minimum(np.arange(0, span + 0.02, TIMESTEP), span)
            self._play(now + elapsed - elapsed**2 / (2 * span))
            self._braking = True

    def step(self) -> None:
        if not self.busy:
            return
        self.target, velocity, self._acceleration[self._dofs] = self._motion[:, self._tick]
        self._tick += 1
        if np.abs(self.target - self.positions).max() > MAX_TRACKING_ERROR:
            self.hold()
            self.fault = "it was held back from its path, so it has hit something"
            return
        mujoco.mj_mulM(self._physics, self._state, self._torque, self._acceleration)
        feed_forward = self._lead * velocity + self._torque[self._dofs] / self._stiffness
        self._state.ctrl[self._actuators] = self.target + feed_forward

    def _play(self, times: Floats) -> None:
        """`times` says where on the trajectory each step is."""
        positions = self._trajectory.at(times)
        velocities = np.diff(positions, axis=0, append=positions[-1:]) / TIMESTEP
        accelerations = np.diff(velocities, axis=0, prepend=velocities[:1]) / TIMESTEP
        self._times, self._tick, self._braking = times, 0, False
        self._motion = np.array([positions, velocities, accelerations])


class GripperServo:
    """Moves at the gripper's rated speed, and presses with at most the commanded force."""

    _FULL_FORCE_AT = 0.001
    _SETTLING_STEPS = 20

    def __init__(self, physics: Any, state: Any, arm: ArmModel, jaws: Jaws) -> None:
        self._physics, self._state, self.jaws = physics, state, jaws
        self._actuator = physics.actuator(arm.finger.name).id
        self._address = physics.joint(arm.finger.name).qposadr[0]
        self._width_per_unit = jaws.max_width / (arm.finger.limits["upper"] - arm.finger.limits["lower"])
        physics.joint(arm.finger.name).damping = 30 * self._width_per_unit**2
        self.hold()

    @property
    def width(self) -> float:
        return self.jaws.width(self._state.qpos[self._address])

    @property
    def busy(self) -> bool:
        return self._still_steps < self._SETTLING_STEPS

    def hold(self) -> None:
        self.move(self.width, self.jaws.max_force / 2)
        self._still_steps = self._SETTLING_STEPS

    def move(self, width: float, force: float) -> None:
        if not (math.isfinite(width) and 0 < force <= self.jaws.max_force):
            raise DeviceError(f"a gripper command needs a finite width and a force up to {self.jaws.max_force:g} N")
        self._goal = min(max(width, 0.0), self.jaws.max_width)
        self._target = self._last_width = self.width
        self._still_steps = 0
        stiffness = force / self._FULL_FORCE_AT * self._width_per_unit**2
        damping = 2 * math.sqrt(force / self._FULL_FORCE_AT * FINGER_MASS) * self._width_per_unit**2
        _set_gains(self._physics, self._actuator, stiffness, damping)
        self._physics.actuator_forcerange[self._actuator] = np.array([-force, force]) * self._width_per_unit
        self._state.ctrl[self._actuator] = self.jaws.position(self._target)

    def step(self) -> None:
        if self._target != self._goal:
            stride = self.jaws.speed * TIMESTEP
            self._target = min(max(self._goal, self._target - stride), self._target + stride)
            self._state.ctrl[self._actuator] = self.jaws.position(self._target)
        if self.busy:
            width = self.width
            if abs(width - self._last_width) > 0.0002:
                self._last_width, self._still_steps = width, 0
            self._still_steps += 1
