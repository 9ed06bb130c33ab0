"""A camera that has a ROS driver of its own."""

import threading
import time
from collections import deque
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from labhand.cell.drivers import RosCameraDriver
from labhand.devices.cameras.watch import WatchedCamera
from labhand.devices.protocols import DeviceError, Shot
from labhand.formats.sensor_messages import Lens, colour_of, depth_of, is_rectified, lens_of
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.mailboxes import fitting_qos
from labhand.nodes.wire import convert

FRAME_PATIENCE = 10.0
"""For a whole frame, as long as some of its parts keep coming."""


class ForeignCamera(WatchedCamera):
    def __init__(self, host: Host, driver: RosCameraDriver, watchdog: float) -> None:
        super().__init__(driver.fps, watchdog)
        self._node, self._driver = host.node, driver
        self._kinds = {driver.depth: Image, driver.camera_info: CameraInfo}
        self._kinds |= {driver.color: Image} if driver.color else {}
        self._recent: dict[str, deque[Any]] = {topic: deque(maxlen=4) for topic in self._kinds}
        self._subscriptions: dict[str, Any] = {}
        self._news, self._last_stamp = threading.Event(), None
        self._deadline = time.monotonic() + FRAME_PATIENCE

    def close(self) -> None:
        """The subscriptions end with the node."""

    def _subscribe(self) -> None:
        """Images may be raw or compressed."""
        for topic in self._recent.keys() - self._subscriptions.keys():
            if offers := self._node.get_publishers_info_by_topic(topic):
                kind = CompressedImage if offers[0].topic_type.endswith("/CompressedImage") else self._kinds[topic]
                self._subscriptions[topic] = self._node.create_subscription(
                    kind, topic, lambda message, topic=topic: self._on_message(topic, message), fitting_qos(offers, 2)
                )

    def _on_message(self, topic: str, message: Any) -> None:
        self._recent[topic].append(message)
        # On a busy computer large images get lost, which says nothing about the camera.
        if time.monotonic() < self._deadline:
            self._silence.end()
        self._news.set()

    def _receive(self, timeout: float) -> Shot | None:
        if not self.started:
            self._subscribe()
        self._news.wait(timeout)
        self._news.clear()
        silent = [topic for topic, recent in self._recent.items() if not recent]
        shot = None if silent else self._assemble()
        if shot is not None:
            self._deadline = time.monotonic() + FRAME_PATIENCE
        elif not self.started and time.monotonic() > self._deadline:
            if not silent:
                raise DeviceError("its depth and colour images are not taken together; synchronise them in its driver")
            state = "publishes nothing" if silent[0] in self._subscriptions else "has no publisher"
            raise DeviceError(f"{silent[0]} {state}; check its name, its driver and ROS_DOMAIN_ID")
        return shot

    def _assemble(self) -> Shot | None:
        driver = self._driver
        for depth in reversed(list(self._recent[driver.depth])):
            if depth.header.stamp == self._last_stamp:
                break
            stamp = convert.from_stamp(depth.header.stamp)
            colours = list(self._recent[driver.color]) if driver.color else []
            matching = [m for m in colours if abs(convert.from_stamp(m.header.stamp) - stamp) <= 0.6 / driver.fps]
            if matching or not driver.color:
                self._last_stamp = depth.header.stamp
                lens = lens_of(self._recent[driver.camera_info][-1], is_rectified(driver.depth))
                return _shot(stamp, lens, depth, matching[-1] if matching else None)
        return None


def _shot(stamp: float, lens: Lens, depth: Any, colour: Any) -> Shot:
    if colour is not None and colour.header.frame_id != depth.header.frame_id:
        raise DeviceError(
            f"depth is in {depth.header.frame_id} but colour in {colour.header.frame_id}; give the aligned depth topic"
        )
    rgb = None if colour is None else lens.undo(colour_of(colour, lens.intrinsics))
    return Shot(stamp, lens.intrinsics, lens.undo(depth_of(depth, lens.intrinsics)), rgb)
