"""One arm and its gripper on the ROS graph, with the watchdog that stops it when its commander falls silent."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import Vector3, WrenchStamped
from labhand_ros import msg
from std_msgs.msg import String

from labhand.cell.model import ArmModel
from labhand.devices.protocols import ArmController, DeviceError, GripperController
from labhand.errors import LabhandError
from labhand.motion.compliance import policy_target
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.nodes.devices.commander import Claim, signer
from labhand.nodes.devices.health import HealthReport
from labhand.nodes.devices.tolerances import Tolerances
from labhand.nodes.runtime.host import Host, Pursuit
from labhand.nodes.wire import convert, messages

HEARTBEAT_PERIOD = 0.05
SIMULATED_WATCHDOG = 0.5
"""A simulation shares its cores with the task, and may hurry to catch up."""
TARGET_TIMEOUT = 0.25
FEEDBACK_PERIOD = 0.1
DEFAULT_GRIP_FORCE = 20.0
POLICY_GRIP_FORCE = 70.0


def command_name(backend: str, arm: str, name: str) -> str:
    """A simulated arm listens under other names than a real one, so no command for one can reach the other."""
    return f"{arm}/{name}" if backend == "real" else f"sim/{arm}/{name}"


class ArmServer:
    """The devices are used only on the host's main thread, which must call `tick` at 50 Hz or more."""

    def __init__(
        self, host: Host, model: ArmModel, arm: ArmController, gripper: GripperController, now: Callable[[], float]
    ) -> None:
        self._model, self._arm, self._gripper, self._now = model, arm, gripper, now
        kinematics, node = Kinematics(host.job.model), host.node
        self._solver, self._jaws, self._log = kinematics.solver(model), Jaws(kinematics, model), node.get_logger()
        self._X_world_base = host.job.model.cell.arms[model.name].pose.matrix
        backend = host.job.options.backend
        self._claim = Claim(now, host.job.model.cell.watchdog if backend == "real" else SIMULATED_WATCHDOG)
        self._last_target = 0.0
        self._policy_closes: bool | None = None
        self._streamed: deque[msg.CompliantTarget | msg.PolicyAction] = deque(maxlen=1)
        command = partial(command_name, backend, model.name)
        node.create_subscription(String, command("heartbeat"), lambda message: self._claim.hear(message.data), 10)
        node.create_subscription(msg.CompliantTarget, command("compliant_target"), self._on_streamed, 1)
        node.create_subscription(msg.PolicyAction, command("policy_action"), self._on_streamed, 1)
        self._wrench = node.create_publisher(WrenchStamped, f"{model.name}/wrench", 10)
        self._health = HealthReport(host, model.name)
        host.offer(command("stop"), self._stop)
        host.offer(command("reset"), self._reset)
        host.pursue(FollowJointTrajectory, command("follow_joint_trajectory"), self._follow)
        host.pursue(GripperCommand, command("gripper_command"), self._grip)

    def tick(self) -> None:
        now = self._now()
        if self._streamed:
            try:
                self._obey(self._streamed.pop())
                self._last_target = now
            except LabhandError as error:
                self._log.warning(f"{self._model.name} refuses a command: {error}", throttle_duration_sec=1.0)
        if self._arm.compliant and now - self._last_target > TARGET_TIMEOUT:
            self._arm.stop()
        if self._claim.lapse() and (self._arm.busy or self._arm.compliant):
            self._arm.stop("its commander fell silent")
        self._publish(now)

    def _stop(self) -> str:
        self._arm.stop("it was asked to stop; reset it to go on")
        return self._arm.fault

    def _reset(self) -> str:
        self._arm.reset()
        # A reset may take seconds, and what was sent meanwhile is stale.
        self._streamed.clear()
        self._require_sound()
        return "ready"

    def _require_sound(self) -> None:
        if self._arm.fault:
            raise DeviceError(f"the arm has stopped: {self._arm.fault}")

    def _obey(self, message: msg.CompliantTarget | msg.PolicyAction) -> None:
        self._claim.admit(message.commander)
        if isinstance(message, msg.PolicyAction):
            twist = np.concatenate([convert.from_xyz(message.twist.linear), convert.from_xyz(message.twist.angular)])
            self._arm.comply(policy_target(self._X_world_base, self._solver.forward(self._arm.positions), twist))
            if (closes := message.gripper > 0.5) != self._policy_closes:
                self._gripper.move(0.0 if closes else self._jaws.max_width, POLICY_GRIP_FORCE)
                self._policy_closes = closes
        elif target := messages.from_compliant_target(message):
            self._arm.comply(target)
        elif self._arm.compliant:
            self._arm.stop()

    def _publish(self, now: float) -> None:
        with suppress(DeviceError):
            halves, message = self._arm.wrench().reshape(2, 3), WrenchStamped(header=convert.to_header(now, "world"))
            message.wrench.force, message.wrench.torque = (convert.to_xyz(half, Vector3) for half in halves)
            self._wrench.publish(message)
        activity = "moving" if self._arm.busy else "compliant" if self._arm.compliant else "at rest"
        holder = {} if self._claim.holder is None else {"commander": self._claim.holder}
        self._health.update(now, self._arm.fault, activity, **holder)

    def _on_streamed(self, message: msg.CompliantTarget | msg.PolicyAction) -> None:
        # A stranger's message must not displace the commander's.
        if self._claim.holder in (None, message.commander):
            self._streamed.append(message)

    def _follow(self, handle: Any) -> Pursuit:
        Result, message, joints = FollowJointTrajectory.Result, handle.request.trajectory, self._model.joints
        try:
            self._claim.admit(signer(bytes(handle.goal_id.uuid)))
            if convert.from_stamp(message.header.stamp) > self._now() + FEEDBACK_PERIOD:
                raise DeviceError("a trajectory starts at once; leave its header's stamp at zero")
            tolerances = Tolerances(handle.request, joints)
            trajectory = convert.from_trajectory(message, dict(zip(joints, self._arm.positions, strict=True)))
            self._arm.follow(trajectory)
        except LabhandError as error:
            code = Result.INVALID_GOAL if sorted(message.joint_names) == sorted(joints) else Result.INVALID_JOINTS
            return Result(error_code=code, error_string=str(error)), False
        due, breach = self._now(), ""
        while self._arm.busy:
            breach = breach or tolerances.off_path(self._arm.target - self._arm.positions)
            if breach or handle.is_cancel_requested:
                self._arm.stop()
            if self._now() < due:
                yield None
                continue
            due = self._now() + FEEDBACK_PERIOD
            feedback = FollowJointTrajectory.Feedback(header=convert.to_header(self._now()), joint_names=list(joints))
            feedback.desired.positions, feedback.actual.positions = (
                self._arm.target.tolist(),
                self._arm.positions.tolist(),
            )
            feedback.error.positions = (self._arm.target - self._arm.positions).tolist()
            yield feedback
        if cause := self._arm.fault or breach:
            return Result(
                error_code=Result.PATH_TOLERANCE_VIOLATED, error_string=f"the arm has stopped: {cause}"
            ), False
        end, due = np.array([trajectory.end[joint] for joint in joints]), self._now() + tolerances.settling
        while not handle.is_cancel_requested and (breach := tolerances.off_goal(end - self._arm.positions)):
            if self._now() > due:
                return Result(error_code=Result.GOAL_TOLERANCE_VIOLATED, error_string=breach), False
            yield None
        return Result(), True

    def _grip(self, handle: Any) -> Pursuit:
        """Cancelling ends the wait and not the grip: a stop must not drop what is held."""
        command = handle.request.command
        try:
            self._claim.admit(signer(bytes(handle.goal_id.uuid)))
            self._require_sound()
            self._gripper.move(command.position, command.max_effort or DEFAULT_GRIP_FORCE)
            self._policy_closes = None
            while self._gripper.busy and not handle.is_cancel_requested:
                yield None
        except LabhandError as error:
            self._log.error(str(error))
            return GripperCommand.Result(position=self._gripper.width), False
        reached = abs(self._gripper.width - command.position) < 0.001
        stalled = not (reached or self._gripper.busy)
        return GripperCommand.Result(position=self._gripper.width, reached_goal=reached, stalled=stalled), True
