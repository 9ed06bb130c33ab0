"""What `ros2 bag play` is sending, read as a bag is."""

import sys
import time
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState, PointCloud2
from tf2_msgs.msg import TFMessage

from labhand.errors import LabhandError
from labhand.formats.bags.reader import Message
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.mailboxes import Mailbox, fitting_qos
from labhand.nodes.wire.definitions import type_name

PATIENCE = 120.0
"""For the player to start."""
FIRST_WORD = 15.0
"""A topic that is silent for so long, while others speak, is left out."""
_POLL = 0.02
_LARGE = (Image, CompressedImage, PointCloud2)
_KINDS = {type_name(kind): kind for kind in (*_LARGE, CameraInfo, JointState, PoseStamped, TFMessage)}
_LARGE_BACKLOG, _SMALL_BACKLOG = 8, 2000


class PlayedTopics:
    """When frames come faster than they are dealt with, the oldest are dropped."""

    def __init__(self, host: Host) -> None:
        self._host, self.name = host, f"ROS domain {host.domain}"
        self._mailboxes: dict[str, Mailbox] = {}
        self._first: dict[str, Any] = {}
        self._unread: list[Message] = []

    @cached_property
    def types(self) -> dict[str, str]:
        print(f"Waiting for: ROS_DOMAIN_ID={self._host.domain} ros2 bag play BAG --loop", file=sys.stderr)
        deadline = time.monotonic() + PATIENCE
        while not any(_KINDS[kind] in _LARGE for kind in self._offered().values()):
            if time.monotonic() > deadline:
                raise LabhandError(f"no bag was played on {self.name} within {PATIENCE:.0f} s; or give bag:=PATH")
            time.sleep(0.1)
        # The player's other topics are discovered one by one.
        time.sleep(1.0)
        return self._offered()

    def first_messages(self, topics: Collection[str]) -> dict[str, Any]:
        deadline = time.monotonic() + FIRST_WORD
        while (silent := set(topics) - self._first.keys()) and self._is_playing(silent):
            if self._first and time.monotonic() > deadline:
                break
            self._unread += self._take(silent)
            time.sleep(_POLL)
        return {topic: self._first[topic] for topic in topics if topic in self._first}

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """Until the player ends. While it is silent, a message on no topic tells the time."""
        batch, self._unread = [message for message in self._unread if message.topic in topics], []
        images = [topic for topic in topics if _KINDS[self.types[topic]] in _LARGE]
        while (batch := batch + self._take(topics)) or self._is_playing(images):
            yield from sorted(batch, key=lambda message: message.received) or [Message("", time.time(), None)]
            batch = []
            time.sleep(_POLL)

    def _is_playing(self, topics: Collection[str]) -> bool:
        return any(self._host.node.count_publishers(topic) for topic in topics)

    def _offered(self) -> dict[str, str]:
        node, found = self._host.node, {}
        for topic, kinds in node.get_topic_names_and_types():
            own = topic.endswith(("/labels", "/display/cloud", "/display/masks"))
            if kinds[0] in _KINDS and not own and node.count_publishers(topic):
                found[topic] = kinds[0]
        return found

    def _take(self, topics: Collection[str]) -> list[Message]:
        for topic in set(topics) - self._mailboxes.keys():
            kind, offers = _KINDS[self.types[topic]], self._host.node.get_publishers_info_by_topic(topic)
            qos = fitting_qos(offers, _LARGE_BACKLOG if kind in _LARGE else _SMALL_BACKLOG)
            self._mailboxes[topic] = Mailbox(self._host, kind, topic, qos)
        taken = [Message(t, sent * 1e-9, content) for t in topics for sent, content in self._mailboxes[t].take_timed()]
        for message in taken:
            self._first.setdefault(message.topic, message.content)
        return taken
