"""The device protocols over ROS topics and actions."""

import time
from collections import deque
from functools import partial

import numpy as np
import tf2_ros
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import WrenchStamped
from labhand_ros import msg
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Empty, String

from labhand.cell.drivers import RosCameraDriver
from labhand.cell.model import JointPositions
from labhand.devices.protocols import DeviceError, Frame, SimulatorResetError
from labhand.geometry.arrays import Floats, Transform
from labhand.motion.compliance import CompliantTarget
from labhand.motion.trajectory import Trajectory
from labhand.nodes import convert, messages
from labhand.nodes.arm_server import HEARTBEAT_PERIOD, command_name
from labhand.nodes.calls import PATIENCE, START_PATIENCE, Call, patience_clock, wait_for
from labhand.nodes.commander import TAKEN, new_name
from labhand.nodes.graph import joint_topic
from labhand.nodes.health import CellHealth
from labhand.nodes.host import Host
from labhand.nodes.looks import LookTopic
from labhand.nodes.simulated_cell import RETRIGGER, trigger_topic

STALE = 0.25
"""Seconds after which a joint state no longer says where the arm is."""
REAL_PATIENCE = 15
"""In watchdog times: for a frame, a joint state or a transform from devices that have started."""


def _stopped(message: str) -> DeviceError:
    return (SimulatorResetError if message.endswith(SimulatorResetError.CAUSE) else DeviceError)(message)


class CellState:
    """The time, the joints and the transforms, as the graph publishes them."""

    def __init__(self, host: Host) -> None:
        host.node.set_parameters([Parameter("use_sim_time", value=host.job.options.backend != "real")])
        self._clock, self._joints = host.node.get_clock(), host.job.model.driven_joints
        self._history: deque[tuple[float, dict[str, float]]] = deque(maxlen=200)
        self._heard: dict[str, float] = {}
        self._fresh_from = 0.0
        self.wait_for = partial(wait_for, now=patience_clock(host))
        self._transforms = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._transforms, host.node)
        self.health, self.commander = CellHealth(host), new_name() if host.job.claims_arms else ""
        self.looks = LookTopic(host)
        self.real = host.job.options.backend == "real"
        self.patience = REAL_PATIENCE * host.job.model.cell.watchdog if self.real else PATIENCE
        host.node.create_subscription(JointState, joint_topic(host.job), self._on_joints, 10)
        if self.real:
            wait_for(lambda: set(self._joints) <= set(self._heard) or None, "joint state", START_PATIENCE)
            self.X_world(next(reversed(host.job.model.links)), Time(), START_PATIENCE)

    def now(self) -> float:
        return float(self._clock.now().nanoseconds * 1e-9)

    def sleep(self, seconds: float) -> None:
        until = self.now() + seconds - 1e-6
        self.wait_for(lambda: self.now() >= until or None, "tick of the clock", PATIENCE + 20 * seconds)

    def forget(self) -> None:
        """Something has just moved, so what has been heard so far will not do."""
        self._fresh_from = time.monotonic()

    def joint_positions(self) -> JointPositions:
        since = max(self._fresh_from, time.monotonic() - STALE)

        def fresh() -> bool | None:
            return all(self._heard.get(name, -1) > since for name in self._joints) or None

        self.wait_for(fresh, "joint_states", self.patience)
        return self._history[-1][1]

    def joint_positions_at(self, stamp: float) -> JointPositions:
        self.joint_positions()
        return min(list(self._history), key=lambda entry: abs(entry[0] - stamp))[1]

    def X_world(self, frame: str, stamp: Time, patience: float | None = None) -> Transform:
        def look_up() -> Transform | None:
            try:
                return convert.from_transform(self._transforms.lookup_transform("world", frame, stamp).transform)
            except tf2_ros.TransformException:
                return None

        return self.wait_for(look_up, f"transform from world to {frame}", patience or self.patience)

    def _on_joints(self, message: JointState) -> None:
        known = self._history[-1][1] if self._history else {}
        self._history.append((convert.from_stamp(message.header.stamp), known | convert.from_joint_state(message)))
        self._heard |= dict.fromkeys(message.name, time.monotonic())


class RosCamera:
    def __init__(self, host: Host, state: CellState, name: str) -> None:
        self._state, self._name = state, name
        self._recent: dict[str, deque[Image]] = {}
        driver = host.job.model.cell.cameras[name].driver
        colourless = state.real and isinstance(driver, RosCameraDriver) and not driver.color
        topics = {"depth": Image, "camera_info": CameraInfo} | ({} if colourless else {"color": Image})
        for topic, kind in topics.items():
            self._recent[topic] = deque(maxlen=3)
            # Reliable: best effort loses nearly half of such large messages, even on one host.
            host.node.create_subscription(kind, f"{name}/{topic}", lambda m, t=topic: self._recent[t].append(m), 2)
        if state.real:
            wait_for(lambda: self._matching(0), f"frame from {name}", START_PATIENCE)
        self._trigger = None if state.real else host.node.create_publisher(Empty, trigger_topic(name), 1)

    def capture(self) -> Frame:
        self._state.joint_positions()
        asked = due = self._state.now()

        def find() -> list[Image] | None:
            nonlocal due
            if self._trigger and self._state.now() >= due:
                due = self._state.now() + RETRIGGER
                self._trigger.publish(Empty())
            return self._matching(asked)

        try:
            fresh = self._state.wait_for(find, f"fresh frame from {self._name}", self._state.patience)
        except DeviceError as error:
            fault = self._state.health.fault(self._name)
            raise DeviceError(f"{self._name}: {fault}" if fault else str(error)) from None
        depth, info, *colour = fresh
        stamp, intrinsics = convert.from_stamp(depth.header.stamp), convert.from_camera_info(info)
        frame = Frame(
            camera=depth.header.frame_id,
            stamp=stamp,
            depth=convert.from_depth(depth, intrinsics),
            intrinsics=intrinsics,
            X_world_camera=self._state.X_world(depth.header.frame_id, Time.from_msg(depth.header.stamp)),
            joints=self._state.joint_positions_at(stamp),
            rgb=convert.from_colour(colour[0], intrinsics) if colour else None,
        )
        self._state.looks.publish(frame)
        return frame

    def _matching(self, since: float) -> list[Image] | None:
        by_stamp = [{convert.from_stamp(m.header.stamp): m for m in list(recent)} for recent in self._recent.values()]
        newest = max(set.intersection(*map(set, by_stamp)), default=since)
        return [messages[newest] for messages in by_stamp] if newest > since else None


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

        wrench = self._state.wait_for(fresh, f"wrench of {self._name}").wrench
        return np.concatenate([convert.from_xyz(wrench.force), convert.from_xyz(wrench.torque)])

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
