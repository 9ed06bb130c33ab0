"""A camera in Gazebo or Isaac Sim. Its depth is perfect, and gets the simulated sensor's faults here."""

import dataclasses
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sensor_msgs.msg import CameraInfo, Image

from labhand.devices.protocols import DeviceError, Shot
from labhand.nodes.devices.camera_topics import CameraTopics
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.mailboxes import fitting_qos
from labhand.nodes.simulators.simulated_cell import RETRIGGER, on_trigger
from labhand.nodes.simulators.simulator_link import Inbox, SimulatorLink
from labhand.nodes.wire import convert
from labhand.sim.camera import SimulatedCamera

PATIENCE, PUBLISHER_PATIENCE = 60.0, 10.0
"""Of the simulator's seconds. Gazebo's physics goes on while its renderer starts."""


class TopicCamera:
    """Passes on one frame whenever one is asked for."""

    def __init__(self, host: Host, link: SimulatorLink, name: str, sensor: SimulatedCamera) -> None:
        self._link, self._name, self._sensor = link, name, sensor
        theirs = link.topics.cameras[name]
        self._kinds = {theirs.depth: Image, theirs.color: Image, theirs.camera_info: CameraInfo}
        self._inboxes: dict[str, Inbox] = {}
        self._topics, self._worker = CameraTopics(host, name), ThreadPoolExecutor(1)
        self._passing: Future[None] | None = None
        self._asked: float | None = None
        self.wanted = False
        on_trigger(host, name, self.ask)

    def ask(self) -> None:
        self.wanted = True

    def forget(self) -> None:
        """The simulator's time has begun anew."""
        self._asked = None

    def step(self, now: float, offset: float) -> None:
        """`now` is the graph's time, which is `offset` ahead of the simulator's."""
        if self._passing and self._passing.done():
            self._passing.result()
        if not self.wanted:
            return
        self._subscribe()
        if (asked := self._asked) is None:
            self._asked = asked = now
            self._recent: dict[str, dict[float, Any]] = {topic: {} for topic in self._kinds}
            self._trigger(now)
        elif min(now - self._triggered[0], time.monotonic() - self._triggered[1]) > RETRIGGER:
            self._trigger(now)
        for topic, inbox in self._inboxes.items():
            news = [(convert.from_stamp(message.header.stamp) + offset, message) for message in inbox.take()]
            self._recent[topic] = dict([*self._recent[topic].items(), *news][-4:])
        depths, colours, infos = self._recent.values()
        # A stamp from the future is one from before a reset.
        if infos and (stamps := [stamp for stamp in depths if asked < stamp < now + 0.1 and stamp in colours]):
            self.wanted, self._asked, stamp = False, None, stamps[-1]
            self._passing = self._worker.submit(
                self._pass_on, stamp, [*infos.values()][-1], depths[stamp], colours[stamp]
            )
        elif now - asked > (PATIENCE if len(self._inboxes) == len(self._kinds) else PUBLISHER_PATIENCE):
            silent = " or ".join(topic for topic, recent in self._recent.items() if not recent)
            cause = f"nothing came on {silent}" if silent else "its images are not stamped with the simulation time"
            raise DeviceError(f"{self._link.title} sends no frame of {self._name}: {cause}")

    def _trigger(self, now: float) -> None:
        self._triggered: tuple[float, float] = (now, time.monotonic())
        self._link.trigger(self._name)

    def _subscribe(self) -> None:
        node = self._link.node
        for topic in self._kinds.keys() - self._inboxes.keys():
            if offers := node.get_publishers_info_by_topic(topic):
                self._inboxes[topic] = Inbox(node, self._kinds[topic], topic, fitting_qos(offers, 2))

    def _pass_on(self, stamp: float, info: CameraInfo, depth: Image, colour: Image) -> None:
        """On a thread of its own, or the arm would go without set points meanwhile."""
        lens = convert.from_camera_info(info)
        # Both simulators count from the first pixel's corner, and ROS from its centre.
        lens = dataclasses.replace(lens, cx=lens.cx - 0.5, cy=lens.cy - 0.5)
        metres = self._sensor.spoil(convert.from_depth(depth, lens), lens)
        self._topics.publish(Shot(stamp, lens, metres, convert.from_colour(colour, lens)))
