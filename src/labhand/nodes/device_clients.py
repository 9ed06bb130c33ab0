"""The device protocols over ROS topics and actions."""

import time
from collections import deque
from functools import partial

import numpy as np
import tf2_ros
from control_msgs.action import FollowJointTrajectory, GripperCommand
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import WrenchStamped
from labhand_ros import msg
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Empty

from labhand.cell.model import JointPositions
from labhand.devices.protocols import DeviceError, Frame
from labhand.geometry.arrays import Floats, Transform
from labhand.motion.compliance import CompliantTarget
from labhand.motion.trajectory import Trajectory
from labhand.nodes import convert, messages
from labhand.nodes.arm_server import HEARTBEAT_PERIOD, command_name
from labhand.nodes.calls import PATIENCE, Call, wait_for
from labhand.nodes.host import Host

STALE = 0.25
"""Seconds after which a joint state no longer says where the arm is."""


class CellState:
    """The time, the joints and the transforms, as the graph publishes them."""

    def __init__(self, host: Host) -> None:
        self._clock, self._joints = host.node.get_clock(), host.job.model.driven_joints
        self._history: deque[tuple[float, dict[str, float]]] = deque(maxlen=200)
        self._heard: dict[str, float] = {}
        self._fresh_from = 0.0
        self._transforms = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._transforms, host.node)
        host.node.create_subscription(JointState, "joint_states", self._on_joints, 10)

    def now(self) -> float:
        return float(self._clock.now().nanoseconds * 1e-9)

    def sleep(self, seconds: float) -> None:
        until = self.now() + seconds - 1e-6
        wait_for(lambda: self.now() >= until or None, "tick of the clock", PATIENCE + 20 * seconds)

    def forget(self) -> None:
        """Something has just moved, so what has been heard so far will not do."""
        self._fresh_from = time.monotonic()

    def joint_positions(self) -> JointPositions:
        since = max(self._fresh_from, time.monotonic() - STALE)
        wait_for(lambda: all(self._heard.get(name, -1) > since for name in self._joints) or None, "joint_states")
        return self._history[-1][1]

    def joint_positions_at(self, stamp: float) -> JointPositions:
        self.joint_positions()
        return min(list(self._history), key=lambda entry: abs(entry[0] - stamp))[1]

    def X_world(self, frame: str, stamp: Time) -> Transform:
        def look_up() -> Transform | None:
            try:
                return convert.from_transform(self._transforms.lookup_transform("world", frame, stamp).transform)
            except tf2_ros.TransformException:
                return None

        return wait_for(look_up, f"transform from world to {frame}")

    def _on_joints(self, message: JointState) -> None:
        known = self._history[-1][1] if self._history else {}
        self._history.append((convert.from_stamp(message.header.stamp), known | convert.from_joint_state(message)))
        self._heard |= dict.fromkeys(message.name, time.monotonic())


class RosCamera:
    def __init__(self, host: Host, state: CellState, name: str) -> None:
        self._state, self._name = state, name
        self._recent: dict[str, deque[Image]] = {}
        for topic, kind in (("depth", Image), ("color", Image), ("camera_info", CameraInfo)):
            self._recent[topic] = deque(maxlen=3)
            # Reliable: best effort loses nearly half of such large messages, even on one host.
            host.node.create_subscription(kind, f"{name}/{topic}", lambda m, t=topic: self._recent[t].append(m), 2)

    def capture(self) -> Frame:
        self._state.joint_positions()
        asked = self._state.now()
        depth, colour, info = wait_for(lambda: self._matching(asked), f"fresh frame from {self._name}")
        stamp, intrinsics = convert.from_stamp(depth.header.stamp), convert.from_camera_info(info)
        return Frame(
            camera=depth.header.frame_id,
            stamp=stamp,
            depth=convert.from_depth(depth, intrinsics),
            intrinsics=intrinsics,
            X_world_camera=self._state.X_world(depth.header.frame_id, Time.from_msg(depth.header.stamp)),
            joints=self._state.joint_positions_at(stamp),
            rgb=convert.from_colour(colour, intrinsics),
        )

    def _matching(self, since: float) -> list[Image] | None:
        by_stamp = [{convert.from_stamp(m.header.stamp): m for m in list(recent)} for recent in self._recent.values()]
        newest = max(set.intersection(*map(set, by_stamp)), default=since)
        return [messages[newest] for messages in by_stamp] if newest > since else None


class RosArm:
    def __init__(self, host: Host, state: CellState, name: str) -> None:
        node, self._state, self._name = host.node, state, name
        command = partial(command_name, host.job.options.backend, name)
        heartbeat = node.create_publisher(Empty, command("heartbeat"), 1)
        node.create_timer(HEARTBEAT_PERIOD, lambda: heartbeat.publish(Empty()))
        self._targets = node.create_publisher(msg.CompliantTarget, command("compliant_target"), 1)
        self._wrench: WrenchStamped | None = None
        self._fault = ""
        node.create_subscription(WrenchStamped, f"{name}/wrench", self._on_wrench, 1)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self._follow = Call(host, FollowJointTrajectory, command("follow_joint_trajectory"))

    def joint_positions(self) -> JointPositions:
        return self._state.joint_positions()

    def wrench(self) -> Floats:
        def fresh() -> WrenchStamped | None:
            last = self._wrench
            return last if last and self._state.now() - convert.from_stamp(last.header.stamp) < STALE else None

        wrench = wait_for(fresh, f"wrench of {self._name}").wrench
        return np.concatenate([convert.from_xyz(wrench.force), convert.from_xyz(wrench.torque)])

    def start(self, trajectory: Trajectory) -> None:
        # A simulator may run far slower than real time.
        self._patience = PATIENCE + 20 * trajectory.duration
        self._follow.send(FollowJointTrajectory.Goal(trajectory=convert.to_trajectory(trajectory)))

    def wait(self) -> None:
        succeeded, result = self._follow.result(self._patience)
        self._state.forget()
        if not succeeded:
            raise DeviceError(result.error_string or "the arm's motion was cancelled")

    def comply(self, target: CompliantTarget | None) -> None:
        if target is not None and self._fault:
            raise DeviceError(f"the arm has stopped: {self._fault}")
        self._targets.publish(messages.to_compliant_target(target))
        if target is None:
            self._state.sleep(0.05)

    def _on_wrench(self, message: WrenchStamped) -> None:
        self._wrench = message

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in (status for status in message.status if status.name == self._name):
            self._fault = status.message if status.level == DiagnosticStatus.ERROR else ""


class RosGripper:
    def __init__(self, host: Host, state: CellState, name: str) -> None:
        self._state = state
        self._command = Call(host, GripperCommand, command_name(host.job.options.backend, name, "gripper_command"))

    def start(self, width: float, force: float) -> None:
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = float(width), float(force)
        self._command.send(goal)

    def wait(self) -> float:
        succeeded, result = self._command.result()
        self._state.forget()
        if not succeeded:
            raise DeviceError("the gripper did not complete its move; its node's log says why")
        return float(result.position)
