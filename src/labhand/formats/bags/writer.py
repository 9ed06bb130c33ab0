"""A rosbag2 folder with one MCAP file, which is whole after every flush however the writer ends."""

import io
import struct
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import MCAP0_MAGIC, Writer

from labhand.formats.bags import METADATA
from labhand.formats.bags.storage import CUSTOM_DATA
from labhand.formats.files import write_whole, writing_to

JAZZY_METADATA_VERSION = 9
_UNINDEXED_END = struct.pack("<BQI", 0x0F, 4, 0) + struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + MCAP0_MAGIC
"""A DataEnd record, and a Footer that points to no summary."""
_FOREVER = {"sec": 9223372036, "nsec": 854775807}


class _Batches(io.BytesIO):
    """Holds what the MCAP writer has made since the last batch, and counts its position in the whole file."""

    start = 0

    def tell(self) -> int:
        return self.start + super().tell()

    def take(self) -> bytes:
        batch, self.start = self.getvalue(), self.tell()
        self.seek(0)
        self.truncate()
        return batch


class BagWriter:
    def __init__(self, folder: Path, custom_data: Mapping[str, str]) -> None:
        self._folder, self._path, self._custom_data = folder, folder / f"{folder.name}_0.mcap", dict(custom_data)
        with writing_to(folder):
            folder.mkdir(parents=True)
            self._file = self._path.open("xb", buffering=0)
        self._batches = _Batches()
        self._writer = Writer(self._batches)
        self._writer.start(profile="ros2", library="labhand")
        self._writer.add_metadata(CUSTOM_DATA, self._custom_data)
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._topics: list[dict[str, Any]] = []
        self._counts: Counter[str] = Counter()
        self._first = self._last = 0
        self.flush()

    def __contains__(self, topic: str) -> bool:
        return topic in self._channels

    def add_topic(self, topic: str, kind: str, definition: str, latched: bool = False) -> None:
        if kind not in self._schemas:
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition.encode())
        profiles = [_qos(latched)]
        details = {"offered_qos_profiles": yaml.safe_dump(profiles), "topic_type_hash": ""}
        self._channels[topic] = self._writer.register_channel(topic, "cdr", self._schemas[kind], details)
        described = {"name": topic, "type": kind, "serialization_format": "cdr", "type_description_hash": ""}
        self._topics.append(described | {"offered_qos_profiles": profiles})

    def write(self, topic: str, nanoseconds: int, data: bytes) -> None:
        """Times never fall, so that a file with no index yet is in order."""
        self._first, self._last = self._first or nanoseconds, max(self._last, nanoseconds)
        self._writer.add_message(self._channels[topic], self._last, data, publish_time=nanoseconds)
        self._counts[topic] += 1

    def flush(self) -> None:
        """Each batch ends as a finished file does, and the next is written over that end."""
        self._writer.flush()  # type: ignore[no-untyped-call]
        self._store(_UNINDEXED_END)

    def close(self) -> None:
        with self._file:
            # An index must not point to a batch that failed to be written.
            if self._intact:
                self._writer.finish()  # type: ignore[no-untyped-call]
                self._store(b"")

    def _store(self, end: bytes) -> None:
        start, self._intact = self._batches.start, False
        with writing_to(self._path):
            try:
                self._put(start, self._batches.take() + end)
            except OSError:
                # The old end takes no new room, and makes the file whole again for any reader.
                with suppress(OSError):
                    self._file.truncate(start + len(_UNINDEXED_END))
                    self._put(start, _UNINDEXED_END)
                raise
        self._intact = True
        described = {"rosbag2_bagfile_information": self._metadata()}
        write_whole(self._folder / METADATA, yaml.dump(described, Dumper=yaml.CSafeDumper).encode())

    def _put(self, start: int, data: bytes) -> None:
        self._file.seek(start)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]

    def _metadata(self) -> dict[str, Any]:
        def span() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": self._first},
                "duration": {"nanoseconds": self._last - self._first},
                "message_count": self._counts.total(),
            }

        return {
            "version": JAZZY_METADATA_VERSION,
            "ros_distro": "jazzy",
            "storage_identifier": "mcap",
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **span()}],
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": self._counts[topic["name"]]}
                for topic in self._topics
                if self._counts[topic["name"]]
            ],
            "custom_data": self._custom_data,
            **span(),
        }


def _qos(latched: bool) -> dict[str, Any]:
    return {
        "history": "keep_last",
        "depth": 10,
        "reliability": "reliable",
        "durability": "transient_local" if latched else "volatile",
        "liveliness": "automatic",
        "avoid_ros_namespace_conventions": False,
        **{period: dict(_FOREVER) for period in ("deadline", "lifespan", "liveliness_lease_duration")},
    }
