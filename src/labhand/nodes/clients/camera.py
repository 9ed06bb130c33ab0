"""A camera, by its topics."""

from collections import deque

from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Empty

from labhand.cell.drivers import RosCameraDriver
from labhand.devices.protocols import DeviceError, Frame
from labhand.nodes.clients.cell_state import CellState
from labhand.nodes.runtime.calls import START_PATIENCE, wait_for
from labhand.nodes.runtime.host import Host
from labhand.nodes.simulators.simulated_cell import RETRIGGER, trigger_topic
from labhand.nodes.wire import convert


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
