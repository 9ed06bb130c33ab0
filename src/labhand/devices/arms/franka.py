"""The Franka FR3 and Panda, and their hand, through franky. The 1 kHz loops run in franky's own thread."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from labhand.cell.drivers import FrankaDriver
from labhand.cell.model import CellModel
from labhand.devices.arms.arm import ArmState, wrench_about
from labhand.devices.arms.franka_limits import FrankaLimits
from labhand.devices.arms.gripper import DrivenGripper
from labhand.devices.arms.streaming import StreamedArm
from labhand.devices.protocols import DeviceError
from labhand.devices.sdk import import_sdk
from labhand.geometry.arrays import Floats
from labhand.geometry.transforms import from_xyz_rotvec, invert, transform
from labhand.motion.compliance import CompliantTarget
from labhand.motion.trajectory import Trajectory

POSITION_GAIN = 10.0
"""Velocity for each radian of error."""
_MODES = {
    "UserStopped": "the user stop is pressed, or Desk is not in Execution; release it, then reset",
    "Guiding": "it is being guided by hand; let go, then reset",
    "Other": "the robot is not ready; unlock its joints and activate FCI in Desk, then reset",
}


class FrankaArm(StreamedArm):
    period = 0.005
    longest_step = 0.05

    def __init__(self, model: CellModel, name: str, driver: FrankaDriver) -> None:
        super().__init__(model, name)
        self._driver, self.max_force, self._sdk = driver, driver.max_force, import_sdk("franka")
        self._robot: Any = None
        self._changing_mode = False

    def _connect(self, recover: bool) -> None:
        # This makes the calling thread real-time. franky's 1 kHz thread inherits that by way of our control thread.
        config = self._sdk.RealtimeConfig
        self._robot = self._sdk.Robot(
            self._driver.address,
            default_force_threshold=self.max_force,
            realtime_config=config.Enforce if self._driver.realtime else config.Ignore,
        )
        if recover:
            self._robot.recover_from_errors()
        self._limit_sdk()
        state = self._robot.state
        self._require_same_pose(
            self._X_world_base @ state.O_T_EE.matrix,
            self._solver.forward(np.array(state.q)),
            "choose the Franka Hand as the end effector in Desk, with its default transformation, "
            "to which long fingers add 70 mm along z",
        )

    def _limit_sdk(self) -> None:
        """franky 2.0 gives an FR3 the Panda's limits, which allow up to twice the FR3's acceleration."""
        robot, model = self._robot, self._cell.arms[self._model.name].model
        theirs = (robot.joint_velocity_limit, robot.joint_acceleration_limit, robot.joint_jerk_limit)
        self._allowed = FrankaLimits.within(model, self._model.limits, [limit.max for limit in theirs])
        robot.joint_acceleration_limit.set(self._allowed.acceleration)
        robot.joint_jerk_limit.set(self._allowed.jerk)

    def _disconnect(self) -> None:
        self._robot = None

    def _read(self) -> ArmState:
        # This raises whatever has ended the last motion, such as a reflex.
        self._robot.poll_motion()
        state = self._robot.state
        problem = _MODES.get(state.robot_mode.name, "")
        if state.robot_mode.name == "Reflex":
            errors = [name for name in dir(state.current_errors) if getattr(state.current_errors, name) is True]
            problem = f"reflex: {', '.join(errors)}; remove its cause, then reset"
        self._X_world_ee = self._X_world_base @ state.O_T_EE.matrix
        X_world_k = self._X_world_ee @ state.EE_T_K.matrix
        # Franka counts what the robot exerts, at its stiffness frame.
        wrench = wrench_about(self._X_world_ee[:3, 3], X_world_k, -np.array(state.K_F_ext_hat_K))
        return ArmState(state.time.to_sec(), np.array(state.q), np.array(state.dq), wrench, problem)

    def _begin(self, trajectory: Trajectory) -> None:
        super()._begin(self._allowed.slowed(trajectory))

    def _servo(self, positions: Floats, velocities: Floats) -> None:
        """franky blends each velocity into the last within the jerk limits, and brakes if none follows in time."""
        velocities = velocities + POSITION_GAIN * (positions - self.positions)
        most = np.minimum(1.2 * self._limits.velocity, self._allowed.speeds(self.positions, velocities))
        lifetime = self._sdk.Duration(round(1000 * self.longest_step))
        self._robot.move(self._sdk.JointVelocityMotion(np.clip(velocities, -most, most), lifetime), asynchronous=True)

    def _yield(self, spring: CompliantTarget, elapsed: float, first: bool) -> None:
        sdk, stiffness = self._sdk, np.repeat([spring.stiffness, spring.turn_stiffness], 3)
        settings = (spring.stiffness, spring.turn_stiffness, spring.max_force, spring.max_torque)
        # However far the target leaps, the reference stays as near as the capped pull allows.
        step = spring.pull(self._X_world_ee) / stiffness
        turn = from_xyz_rotvec((0, 0, 0), step[3:])[:3, :3]
        X_world_reference = transform(turn @ self._X_world_ee[:3, :3], self._X_world_ee[:3, 3] + step[:3])
        reference = sdk.CartesianReference(sdk.Affine(invert(self._X_world_base) @ X_world_reference))
        if not first and settings == self._settings:
            self._impedance.set_reference(reference)
            return
        self._settings: tuple[float, ...] = settings
        self._impedance: Any = sdk.CartesianImpedanceTrackingMotion(
            translational_stiffness=spring.stiffness,
            rotational_stiffness=spring.turn_stiffness,
            translational_error_clip=np.full(3, spring.max_force / spring.stiffness),
            rotational_error_clip=np.full(3, spring.max_torque / spring.turn_stiffness),
            posture_task=sdk.PostureTask(self._target, 10.0, 2.0),
            gains_time_constant=0.01,
        )
        self._impedance.set_gains(sdk.CartesianImpedanceGains.diagonal(stiffness, spring.damping))
        self._impedance.set_reference(reference)
        self._robot.move(self._impedance, asynchronous=True)

    def _come_to_rest(self) -> None:
        """A motion must have ended before one of another kind may start."""
        self._changing_mode = True
        try:
            if self._mode == "follow":
                self._robot.move(self._sdk.JointVelocityStopMotion())
            else:
                self._halt()
            self._robot.join_motion()
        finally:
            self._changing_mode = False

    def _halt(self) -> None:
        if self._robot.is_in_control:
            self._robot.stop()
            # The motion reports that it was pre-empted. A reflex still shows in the state.
            with suppress(self._sdk.ControlException):
                self._robot.join_motion()

    @property
    def _patience(self) -> float:
        """No state is read while the robot ends a motion, which it does by itself."""
        return super()._patience + self._changing_mode

    def _explain(self, error: Exception) -> str:
        text = " ".join(str(error).removeprefix("libfranka: ").split())
        remedies = {
            DeviceError: "",
            self._sdk.ControlException: "; remove its cause, then reset",
            self._sdk.CommandException: "; release the user stop, unlock the joints, and put Desk in Execution",
            self._sdk.RealtimeException: "; use a real-time kernel and allow this user real-time priority",
            self._sdk.IncompatibleVersionException: "; install the franky wheel for this robot's system version",
        }
        other = f" (the link to {self._driver.address} failed; check the cable, and that FCI is active in Desk)"
        return text + remedies.get(type(error), other)


class FrankaHand(DrivenGripper):
    def __init__(self, model: CellModel, name: str, address: str) -> None:
        super().__init__(model, name)
        self._address, self._sdk = address, import_sdk("franka")
        self._hand: Any = None
        self._command: Any = None

    def _connect(self) -> None:
        self._hand = self._sdk.Gripper(self._address)

    def _disconnect(self) -> None:
        # Dropping the hand would wait for its command too, but would hold up every other thread meanwhile.
        if self._command is not None:
            self._command.wait()
        self._command = self._hand = None

    def _read_width(self) -> float:
        """Each read waits for the hand's next state, and it sends only about ten a second."""
        self._state = self._hand.state
        return float(self._state.width)

    def _moving(self, width: float, force: float) -> Iterator[None]:
        if self._command is not None and not self._command.wait(0):
            self._hand.stop()
        # A second grasp fails, and a failed grasp lets go.
        elif self._state.is_grasped and width <= self.width + 0.0005:
            return
        # A hand that does not know its stroke has lost its calibration, and holds nothing.
        if self._state.max_width < self.jaws.max_width / 2:
            yield from self._until_done(self._hand.homing_async())
        # A move stops at its width but does not press, and a grasp presses but does not stop.
        if width > 0:
            yield from self._until_done(self._hand.move_async(min(width, self._state.max_width), self._speed))
        if width == 0 or self.width > width + 0.002:
            anywhere = self.jaws.max_width
            if not (yield from self._until_done(self._hand.grasp_async(width, self._speed, force, anywhere, anywhere))):
                raise DeviceError("the hand refused to grasp; home it in Desk")
        elif self.width < width - 0.005 and not self._succeeded():
            raise DeviceError("the hand could not open")

    def _until_done(self, command: Any) -> Generator[None, None, bool]:
        self._command = command
        while not command.wait(0):
            yield
        # Once more, for a state from after the command.
        yield
        return self._succeeded()

    def _succeeded(self) -> bool:
        try:
            return bool(self._command.get())
        except self._sdk.CommandException:
            return False
