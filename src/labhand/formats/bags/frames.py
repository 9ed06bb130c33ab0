"""Every depth frame of a bag, with what was recorded around it. Only a few are in memory at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from labhand.errors import InputError
from labhand.formats import sensor_messages as sensors
from labhand.formats.bags.history import JointHistory, TransformHistory
from labhand.formats.bags.reader import Message, Source
from labhand.formats.bags.streams import Stream
from labhand.formats.clouds import image_of
from labhand.formats.geometry_messages import from_pose
from labhand.geometry.arrays import Depth, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import transform

WORLD = "world"
POSE, JOINTS = "pose", "joints"
"""Beside a camera's depth topic in labhand's own bags: where it and the robots were, as the task had it."""
WAIT, MOST_WAITING = 0.5, 8
"""A frame waits for its colour, joints and transforms: so many seconds of the bag, behind so many frames."""
SAME_EXPOSURE = 0.04
_TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")


@dataclass(frozen=True, eq=False)
class BagFrame:
    stream: Stream
    stamp: float
    depth: Depth
    intrinsics: Intrinsics
    depth_scale: float
    rgb: Picture | None
    X_world_camera: Transform | None
    joints: dict[str, float]


@dataclass(eq=False)
class _Waiting:
    stream: Stream
    message: Message
    companions: dict[str, Message] = field(default_factory=dict)

    def offer(self, other: Message) -> None:
        """Keep, from each topic, the message that is nearest to the frame. A lens holds until the next one comes."""
        if other.topic == self.stream.info or self._gap(other)[0] <= SAME_EXPOSURE:
            self.companions[other.topic] = min(self.companions.get(other.topic, other), other, key=self._gap)

    def companion(self, topic: str | None) -> Any:
        return self.companions[topic].content if topic in self.companions else None

    def _gap(self, other: Message) -> tuple[float, float]:
        own = self.message
        return abs(sensors.stamp_of(other.content) - sensors.stamp_of(own.content)), abs(other.received - own.received)


def read_frames(
    source: Source, streams: Sequence[Stream], *, placed: bool = False, depth_scale: float | None = None
) -> Iterator[BagFrame]:
    """In the order of recording. With `placed`, frames also get what the bag knows of the camera and the joints."""
    return _Assembler(source, streams, placed, depth_scale).frames()


class _Assembler:
    def __init__(self, source: Source, streams: Sequence[Stream], placed: bool, depth_scale: float | None) -> None:
        self._source, self._depth_scale = source, depth_scale
        self._streams = {stream.depth: stream for stream in streams}
        types = source.types if placed else {}
        companions = {topic for stream in streams for topic in (stream.colour, stream.info) if topic}
        companions |= {stream.beside(name) for stream in streams for name in (POSE, JOINTS)} & types.keys()
        self._recent = {topic: deque[Message](maxlen=MOST_WAITING) for topic in companions}
        self._joints, self._transforms, self._count = JointHistory(), TransformHistory(), 0
        if all(stream.beside(POSE) in types and stream.beside(JOINTS) in types for stream in streams):
            types = {}
        self._tf = {topic for topic, kind in types.items() if kind in _TRANSFORMS}
        self._joint_topics = {topic for topic, kind in types.items() if kind == "sensor_msgs/msg/JointState"}

    def frames(self) -> Iterator[BagFrame]:
        for static in self._source.first_messages([topic for topic in self._tf if _is_static(topic)]).values():
            self._transforms.add(static, static=True)
        waiting: deque[_Waiting] = deque()
        topics = {*self._streams, *self._recent, *self._tf, *self._joint_topics}
        for message in self._source.messages(topics):
            self._take(message, waiting)
            while waiting and (len(waiting) > MOST_WAITING or message.received > waiting[0].message.received + WAIT):
                yield self._finished(waiting.popleft())
        while waiting:
            yield self._finished(waiting.popleft())

    def _take(self, message: Message, waiting: deque[_Waiting]) -> None:
        topic = message.topic
        if stream := self._streams.get(topic):
            waiting.append(_Waiting(stream, message))
            for recent in self._recent.values():
                for other in reversed(recent):
                    waiting[-1].offer(other)
        elif topic in self._recent:
            self._recent[topic].append(message)
            for frame in waiting:
                frame.offer(message)
        elif topic in self._tf:
            self._transforms.add(message.content, _is_static(topic))
        elif topic in self._joint_topics:
            self._joints.add(message.content)

    def _finished(self, waiting: _Waiting) -> BagFrame:
        self._count += 1
        try:
            return self._decoded(waiting)
        except InputError as error:
            raise InputError(f"frame {self._count} of {self._source.name}, {waiting.stream.depth}: {error}") from None

    def _decoded(self, waiting: _Waiting) -> BagFrame:
        stream, content = waiting.stream, waiting.message.content
        stamp, X_frame_camera = sensors.stamp_of(content), transform()
        if stream.lens is None:
            image, scale = image_of(content), self._depth_scale or 1.0
            depth, intrinsics, rgb = image.depth * np.float32(scale), image.intrinsics, image.rgb
            X_frame_camera = image.X_cloud_camera
        else:
            info, colour = waiting.companion(stream.info), waiting.companion(stream.colour)
            lens = sensors.lens_of(info, sensors.is_rectified(stream.depth)) if info else stream.lens
            intrinsics, scale = (
                lens.intrinsics,
                self._depth_scale or stream.depth_scale or sensors.depth_scale_of(content),
            )
            depth = lens.undo(sensors.depth_of(content, intrinsics, scale))
            rgb = lens.undo(sensors.colour_of(colour, intrinsics)) if colour else None
        if pose := waiting.companion(stream.beside(POSE)):
            X_world_camera: Transform | None = from_pose(pose.pose)
        else:
            X_world_frame = self._transforms.between(WORLD, content.header.frame_id, stamp)
            X_world_camera = None if X_world_frame is None else X_world_frame @ X_frame_camera
        if state := waiting.companion(stream.beside(JOINTS)):
            joints = dict(zip(state.name, map(float, state.position), strict=False))
        else:
            joints = self._joints.at(stamp)
        return BagFrame(stream, stamp, depth, intrinsics, scale, rgb, X_world_camera, joints)


def _is_static(topic: str) -> bool:
    return topic.endswith("tf_static")
