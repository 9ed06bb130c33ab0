"""The topics of a simulator that is not labhand's own."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from labhand.cell.drivers import SimulatorTopics
from labhand.geometry.arrays import Floats, Transform
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert
from labhand.sim.foreign.scene import Scene

PAUSE_LIMIT = 600.0
"""Seconds for which a simulator may stand still before it counts as hung."""


class Inbox:
    """A subscription that is read when its owner wishes. An executor could not keep up with a message a step."""

    def __init__(self, node: Any, kind: Any, topic: str, depth: int | QoSProfile = 1) -> None:
        """With a plain depth it is best effort, which suits any publisher."""
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT) if isinstance(depth, int) else depth
        self._subscription = node.create_subscription(kind, topic, lambda _: None, qos)

    def take(self) -> list[Any]:
        subscription, messages = self._subscription, []
        with subscription.handle:
            while taken := subscription.handle.take_message(subscription.msg_type, False):
                messages.append(taken[0])
        return messages


class SimulatorLink(ABC):
    """Has a ROS context of its own, since the simulator need not be on the graph's domain."""

    title: str

    def __init__(self, host: Host, domain: int, topics: SimulatorTopics) -> None:
        self.topics, self._context = topics, rclpy.Context()
        self._context.init(args=[], initialize_logging=False, domain_id=domain)
        self.node = rclpy.create_node(
            "simulator_link",
            namespace=host.node.get_namespace(),
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._clock, self._time = Inbox(self.node, Clock, topics.clock), 0.0
        self._joints = Inbox(self.node, JointState, topics.joint_states)
        self._poses = Inbox(self.node, TFMessage, topics.poses, 200)
        self._wrenches = {arm: Inbox(self.node, WrenchStamped, topic, 20) for arm, topic in topics.wrenches.items()}

    def read_joints(self) -> tuple[float, dict[str, float], dict[str, float]] | None:
        """The simulator's time, the positions and the velocities, if there is news of them."""
        if not (messages := self._joints.take()):
            return None
        message = messages[-1]
        # Isaac Sim's publisher leaves the stamp at zero unless it is wired to the simulation time.
        if not (stamp := convert.from_stamp(message.header.stamp)):
            self._time = next((convert.from_stamp(tick.clock) for tick in self._clock.take()), self._time)
        velocities = dict(zip(message.name, message.velocity or [0.0] * len(message.name), strict=False))
        return stamp or self._time, convert.from_joint_state(message), velocities

    def read_wrenches(self) -> dict[str, Floats]:
        """For each arm, the mean since the last call of what acts on its hand, in the frame of its flange."""
        readings = {arm: [convert.from_wrench(m.wrench) for m in inbox.take()] for arm, inbox in self._wrenches.items()}
        return {arm: np.mean(wrenches, axis=0) for arm, wrenches in readings.items() if wrenches}

    def read_poses(self) -> dict[str, Transform]:
        latest = {pose.child_frame_id: pose.transform for message in self._poses.take() for pose in message.transforms}
        return {name: convert.from_transform(pose) for name, pose in latest.items()}

    def close(self) -> None:
        self.node.destroy_node()
        self._context.shutdown()

    def _discard(self) -> None:
        """Whatever an earlier scene has sent."""
        time.sleep(0.1)
        for inbox in (self._clock, self._joints, self._poses, *self._wrenches.values()):
            inbox.take()

    @abstractmethod
    def stage(self, scene: Scene) -> bool:
        """Have the simulator build the scene. False if it shows one of the user's own instead."""

    @abstractmethod
    def command(self, set_points: Mapping[str, tuple[float, float]]) -> None:
        """A position and a velocity for each joint."""

    @abstractmethod
    def trigger(self, camera: str) -> None: ...

    @abstractmethod
    def require_alive(self) -> None: ...
