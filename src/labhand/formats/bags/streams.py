"""Which of a bag's topics belong together as one depth camera."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from labhand.errors import InputError
from labhand.formats import sensor_messages as sensors
from labhand.formats.bags.reader import Source
from labhand.formats.sensor_messages import Lens
from labhand.validation import suggest

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CLOUD, INFO = "sensor_msgs/msg/PointCloud2", "sensor_msgs/msg/CameraInfo"
_NOT_DEPTH = re.compile(r"confidence|disparity|infra|/ir(/|_|$)", re.IGNORECASE)
_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_DISPLAY = re.compile(r"/display/(cloud|masks)$")
_UNIT = ("/option/Depth_Units/value", "/option/Depth Units/value")
"""Where librealsense's own recorder puts a sensor's unit, which is not a millimetre on a D405."""


@dataclass(frozen=True, eq=False)
class Stream:
    depth: str
    """The topic of its depth images or organised clouds."""
    frame: str
    lens: Lens | None = None
    """At the start of the bag. A cloud needs none."""
    info: str | None = None
    colour: str | None = None
    depth_scale: float | None = None
    """Metres in one unit, where the bag says."""

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.depth, self.info, self.colour]))

    def beside(self, name: str) -> str:
        return f"{self.depth.rpartition('/')[0]}/{name}"


class Survey:
    """What the first message on each of the cameras' topics tells."""

    def __init__(self, source: Source) -> None:
        self._name, self._types = source.name, source.types
        wanted = [name for name, kind in self._types.items() if kind in (*IMAGES, CLOUD, INFO) or name.endswith(_UNIT)]
        self._first = source.first_messages([name for name in wanted if not _DISPLAY.search(name)])

    @property
    def depth_topics(self) -> list[str]:
        """One for each depth stream: a cloud or a compressed copy counts only where there is nothing plainer."""
        images = [
            name for name in self._of(IMAGES) if _is_depth(name, self._first[name]) and not _NOT_DEPTH.search(name)
        ]
        images = [name for name in images if not _TRANSPORT.search(name) or _TRANSPORT.sub("", name) not in images]
        return images or [name for name in self._of([CLOUD]) if self._first[name].height > 1]

    def only_depth_topic(self, option: str) -> str:
        """`option` is how the user names one."""
        if len(found := self.depth_topics) == 1:
            return found[0]
        if found:
            raise InputError(f"{self._name} has several depth topics; choose with {option}{_listed(found)}")
        if clouds := self._of([CLOUD]):
            raise InputError(
                f"{self._name} has no depth image, and the cloud on {clouds[0]} is not organised in rows; "
                "record the depth image and its camera_info"
            )
        every = [f"{name} ({kind})" for name, kind in sorted(self._types.items())]
        raise InputError(
            f"{self._name} has no depth image and no organised cloud; it has{_listed(every or ['nothing'])}"
        )

    def stream(
        self, depth: str, info: str | None = None, colour: str | None = None, lens: Lens | None = None
    ) -> Stream:
        """A `lens` takes the place of the camera_info."""
        depth = self._named(depth, (*IMAGES, CLOUD), "depth")
        frame = self._first[depth].header.frame_id
        if self._types[depth] == CLOUD:
            return Stream(depth, frame)
        if sensors.encoding_of(self._first[depth]) not in sensors.DEPTHS:
            raise InputError(f"{depth} holds {sensors.encoding_of(self._first[depth])} images, not depth")
        if lens is None:
            info = self._named(info, [INFO], "camera_info") if info else self._info_for(depth)
            lens = sensors.lens_of(self._first[info], sensors.is_rectified(depth))
        colour = self._named(colour, IMAGES, "colour") if colour else self._colour_for(depth, lens)
        return Stream(depth, frame, lens, info, colour, self._unit_of(depth))

    def shape(self, topic: str) -> tuple[int, ...]:
        return sensors.shape_of(self._first[self._named(topic, (*IMAGES, CLOUD), "depth")])

    def _of(self, kinds: Collection[str]) -> list[str]:
        return sorted(name for name in self._first if self._types[name] in kinds)

    def _named(self, topic: str, kinds: Collection[str], role: str) -> str:
        for name in self._of(kinds):
            if name.strip("/") == topic.strip("/"):
                return name
        raise InputError(f"{self._name} has no {role} topic {topic}; {suggest(topic, self._of(kinds))}")

    def _lenses(self, image: str) -> Mapping[str, Lens]:
        """Of the camera_info topics that fit this image best: by size and frame, and then by name."""
        lenses, shape = {}, self.shape(image)
        for name in self._of([INFO]):
            with suppress(InputError):
                lens = sensors.lens_of(self._first[name], sensors.is_rectified(image))
                beside = name == f"{_TRANSPORT.sub('', image).rpartition('/')[0]}/camera_info"
                frames = {self._first[topic].header.frame_id.strip("/") for topic in (name, image)}
                related = beside or len(frames) == 1 or not frames.isdisjoint({""})
                if related and (lens.intrinsics.height, lens.intrinsics.width) == shape:
                    lenses[name] = lens
        kinship = {name: (_shared_levels(name, image), -name.count("/")) for name in lenses}
        return {name: lens for name, lens in lenses.items() if kinship[name] == max(kinship.values())}

    def _info_for(self, depth: str) -> str:
        if len(set((lenses := self._lenses(depth)).values())) == 1:
            return next(iter(lenses))
        if lenses:
            raise InputError(f"several camera_info topics in {self._name} could be that of {depth}{_listed(lenses)}")
        infos = {name: self._first[name] for name in self._of([INFO])}
        if len(infos) == 1:
            sensors.lens_of(*infos.values())
        height, width = self.shape(depth)
        others = [f"{name} ({info.width}×{info.height} in {info.header.frame_id!r})" for name, info in infos.items()]
        raise InputError(
            f"{self._name} has no camera_info for {depth} ({width}×{height} in {self._first[depth].header.frame_id!r})"
            + (f"; it has{_listed(others)}" if others else "; record that too")
        )

    def _unit_of(self, depth: str) -> float | None:
        for name, message in self._first.items():
            if name.endswith(_UNIT) and depth.startswith(name.partition("option/")[0]):
                with suppress(ValueError):
                    return float(message.data)
        return None

    def _colour_for(self, depth: str, lens: Lens) -> str | None:
        """Only colour from the same lens is of use, and none is needed."""
        frame = self._first[depth].header.frame_id
        for name in sorted(self._of(IMAGES), key=lambda name: sensors.is_compressed(self._first[name])):
            image = self._first[name]
            if sensors.encoding_of(image) in sensors.COLOURS and image.header.frame_id == frame:
                with suppress(InputError):
                    if self.shape(name) == self.shape(depth) and set(self._lenses(name).values()) <= {lens}:
                        return name
        return None


def _is_depth(topic: str, image: Any) -> bool:
    encoding = sensors.encoding_of(image)
    return encoding in sensors.DEPTHS and (encoding != "mono16" or "depth" in topic.lower())


def _shared_levels(one: str, other: str) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one.split("/"), other.split("/"), strict=False))))


def _listed(names: Collection[str]) -> str:
    return ":" + "".join(f"\n  {name}" for name in names)
