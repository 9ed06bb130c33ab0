"""An arm and its gripper, by their actions and topics."""

from functools import partial

from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import WrenchStamped
from labhand_ros import msg
from std_msgs.msg import String

from labhand.cell.model import JointPositions
from labhand.devices.protocols import DeviceError, SimulatorResetError
from labhand.geometry.arrays import Floats
from labhand.motion.compliance import CompliantTarget
from labhand.motion.trajectory import Trajectory
from labhand.nodes.clients.cell_state import STALE, CellState
from labhand.nodes.devices.arm_server import HEARTBEAT_PERIOD, command_name
from labhand.nodes.devices.commander import TAKEN
from labhand.nodes.runtime.calls import PATIENCE, Call
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages


def _stopped(message: str) -> DeviceError:
    return (SimulatorResetError if message.endswith(SimulatorResetError.CAUSE) else DeviceError)(message)


class RosArm:
    def __init__(self, host: Host, state: CellState, name: str) -> None:
        node, self._state, self._name = host.node, state, name
        command = partial(command_name, host.job.options.backend, name)
        if state.commander:
            heartbeat = node.create_publisher(String, command("heartbeat"), 1)
            node.create_timer(HEARTBEAT_PERIOD, lambda: heartbeat.publish(String(data=state.commander)))
        self._targets = node.create_publisher(msg.CompliantTarget, command("compliant_target"), 1)
        self._wrench: WrenchStamped | None = None
        node.create_subscription(WrenchStamped, f"{name}/wrench", self._on_wrench, 1)
        self._follow = Call(host, FollowJointTrajectory, command("follow_joint_trajectory"), sender=state.commander)
        if state.commander:
            # Until the arm hears the heartbeat, a goal would pass for one whose commander has died.
            state.wait_for(lambda: state.health.value(name, "commander"), f"answer from {name} to the heartbeat")
            self._require_obedient()

    def joint_positions(self) -> JointPositions:
        return self._state.joint_positions()

    def wrench(self) -> Floats:
        def fresh() -> WrenchStamped | None:
            last = self._wrench
            return last if last and self._state.now() - convert.from_stamp(last.header.stamp) < STALE else None

        return convert.from_wrench(self._state.wait_for(fresh, f"wrench of {self._name}").wrench)

    def start(self, trajectory: Trajectory) -> None:
        # A simulator may run far slower than real time.
        self._patience = PATIENCE + 20 * trajectory.duration
        self._follow.send(FollowJointTrajectory.Goal(trajectory=convert.to_trajectory(trajectory)))

    def wait(self) -> None:
        succeeded, result = self._follow.result(self._patience)
        self._state.forget()
        if not succeeded:
            raise _stopped(result.error_string or "the arm's motion was cancelled")

    def comply(self, target: CompliantTarget | None) -> None:
        if target is not None:
            self._require_obedient()
        message = messages.to_compliant_target(target)
        message.commander = self._state.commander
        self._targets.publish(message)
        if target is None:
            self._state.sleep(0.05)

    def _on_wrench(self, message: WrenchStamped) -> None:
        self._wrench = message

    def _require_obedient(self) -> None:
        if fault := self._state.health.fault(self._name):
            raise _stopped(f"the arm has stopped: {fault}")
        if self._state.health.value(self._name, "commander") not in (None, self._state.commander):
            raise DeviceError(TAKEN)


class RosGripper:
    def __init__(self, host: Host, state: CellState, name: str) -> None:
        self._state, self._name = state, name
        action = command_name(host.job.options.backend, name, "gripper_command")
        self._command = Call(host, GripperCommand, action, sender=state.commander)

    def start(self, width: float, force: float) -> None:
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = float(width), float(force)
        self._command.send(goal)

    def wait(self) -> float:
        succeeded, result = self._command.result()
        self._state.forget()
        if not succeeded:
            cause = self._state.health.fault(self._name) or "its node's log says why"
            raise _stopped(f"the gripper did not complete its move: {cause}")
        return float(result.position)
