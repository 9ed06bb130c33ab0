"""The cell in an Isaac Sim that the user has started. Only this node joins its ROS domain."""

import array
import os
import sys
import time
from collections.abc import Mapping

from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from labhand.devices.protocols import DeviceError
from labhand.nodes.runtime.host import Host
from labhand.nodes.simulators.foreign_cell import run_cell
from labhand.nodes.simulators.foreign_simulators import isaac_topics
from labhand.nodes.simulators.simulator_link import PAUSE_LIMIT, Inbox, SimulatorLink
from labhand.sim.foreign.scene import Scene, to_json

FORMAT = 1
"""Of what isaac/build_cell.py is sent."""
DISCOVERY = 3.0
"""Seconds between finding one of a program's topics and finding all."""
RESEND = 1.0
ABSENCE_LIMIT = 30.0


def run(host: Host) -> None:
    run_cell(host, _IsaacLink(host))


class _IsaacLink(SimulatorLink):
    title = "Isaac Sim"

    def __init__(self, host: Host) -> None:
        self._domain = int(host.parameter("isaac_domain", 0, "The ROS domain of Isaac Sim"))
        topics = isaac_topics(host.job)
        super().__init__(host, self._domain, topics)
        self._commands = self.node.create_publisher(JointState, topics.joint_commands, 1)
        self._scenes = self.node.create_publisher(String, topics.scene, 1)
        self._built_topic = f"{topics.scene}_built"
        self._built = Inbox(self.node, String, self._built_topic, QoSProfile(depth=5))
        self._builds: bool | None = None
        self._seen = time.monotonic()

    def stage(self, scene: Scene) -> bool:
        if self._builds is None:
            self._builds = self._find_script()
        if self._builds:
            self._build(scene)
        self._discard()
        return self._builds

    def command(self, set_points: Mapping[str, tuple[float, float]]) -> None:
        positions, velocities = (array.array("d", column) for column in zip(*set_points.values(), strict=True))
        self._commands.publish(JointState(name=list(set_points), position=positions, velocity=velocities))

    def trigger(self, camera: str) -> None:
        """Its cameras stream."""

    def require_alive(self) -> None:
        """While Isaac Sim is stopped its bridge has no topics, but the script has."""
        if self.node.count_publishers(self.topics.joint_commands) > 1:
            raise DeviceError(f"another program already commands Isaac Sim on {self.topics.joint_commands}; end it")
        topic = self._built_topic if self._builds else self.topics.joint_states
        if self.node.count_publishers(topic):
            self._seen = time.monotonic()
        elif self._builds or time.monotonic() - self._seen > ABSENCE_LIMIT:
            raise DeviceError(f"Isaac Sim has gone: nothing publishes {topic} any more")

    def _find_script(self) -> bool:
        """False for a scene that the user has built."""
        began = found = time.monotonic()
        while not self.node.count_publishers(self._built_topic):
            time.sleep(0.02)
            if not self.node.count_publishers(self.topics.joint_states):
                found = time.monotonic()
            if time.monotonic() - found > DISCOVERY:
                print("Isaac Sim shows a scene of its own, so there is no referee", file=sys.stderr)
                return False
            if found - began > ABSENCE_LIMIT:
                raise DeviceError(
                    f"no Isaac Sim is on this computer's ROS domain {self._domain}: start isaac/build_cell.py there, "
                    f"or play a scene that publishes {self.topics.joint_states}"
                )
        return True

    def _build(self, scene: Scene) -> None:
        name, began = os.urandom(8).hex(), time.monotonic()
        order = String(
            data=to_json({"format": FORMAT, "name": name, "topics": self.topics.model_dump(), "scene": scene})
        )
        due = began
        while True:
            for answer in self._built.take():
                if answer.data == name:
                    return
                if answer.data.startswith(name):
                    raise DeviceError(f"Isaac Sim could not build the cell: {answer.data.removeprefix(name).strip()}")
            self.require_alive()
            if time.monotonic() - began > PAUSE_LIMIT:
                raise DeviceError(f"Isaac Sim has not built the cell within {PAUSE_LIMIT:g} s")
            # The first may be sent before the topics are matched. The script builds each name once.
            if time.monotonic() > due:
                due = time.monotonic() + RESEND
                self._scenes.publish(order)
            time.sleep(0.02)
