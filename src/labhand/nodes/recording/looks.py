"""The frames that a task takes, as against all that its cameras stream."""

import dataclasses
import threading
from functools import partial

from labhand_ros.msg import Look
from rclpy.duration import Duration

from labhand.devices.protocols import Frame
from labhand.nodes.runtime.calls import START_PATIENCE, wait_for
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.mailboxes import latched
from labhand.nodes.wire import convert, messages

TOPIC = "looks"
KEPT = 8
"""For a recorder that falls behind."""


class LookTopic:
    def __init__(self, host: Host) -> None:
        options = host.job.options
        self._awaited = options.record or options.rviz or options.view
        self._publisher = host.node.create_publisher(Look, TOPIC, latched(KEPT))
        host.on_close.append(self._deliver)
        if options.record:
            # The answers about a look are not kept for those who come late.
            listeners = partial(host.node.get_subscriptions_info_by_topic, self._publisher.topic_name)
            wait_for(
                lambda: any(one.node_name == "recorder" for one in listeners()) or None, "recorder", START_PATIENCE
            )

    def publish(self, frame: Frame) -> None:
        if self._awaited or self._publisher.get_subscription_count():
            look = Look(frame=messages.to_frame(frame))
            if frame.rgb is not None:
                look.color = convert.to_image(frame.rgb, "rgb8", look.frame.depth.header)
            self._publisher.publish(look)

    def _deliver(self) -> threading.Event:
        """Beside the other ways of closing, none of which may wait for this one: one of them stops the arm."""
        delivered = threading.Event()

        def wait() -> None:
            self._publisher.wait_for_all_acked(Duration(seconds=0.8))
            delivered.set()

        threading.Thread(target=wait, daemon=True).start()
        return delivered


def from_look(look: Look) -> Frame:
    frame = messages.from_frame(look.frame)
    rgb = convert.from_colour(look.color, frame.intrinsics) if len(look.color.data) else None
    return dataclasses.replace(frame, rgb=rgb)
