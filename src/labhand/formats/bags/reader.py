"""A bag as a stream of messages: rosbag2's folders, lone MCAP and SQLite files, and ROS 1."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from labhand.errors import InputError, LabhandError
from labhand.formats.bags import METADATA, PACKED, SUFFIXES
from labhand.formats.bags.compression import unpack_file
from labhand.formats.bags.decoding import decode
from labhand.formats.bags.storage import Entry, McapFile, Ros1File, SqliteFile, Storage, Topic
from labhand.formats.documents import read_document

LARGEST_METADATA_BYTES = 20_000_000


@dataclass(frozen=True, eq=False)
class Message:
    topic: str
    received: float
    content: Any


class Source(Protocol):
    """A bag, or the topics that one is being played on."""

    @property
    def name(self) -> str: ...

    @property
    def types(self) -> Mapping[str, str]:
        """By topic."""

    def first_messages(self, topics: Collection[str]) -> dict[str, Any]:
        """Of those that have one."""

    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == METADATA else path
        self.name = str(self.path)
        if not self.path.exists():
            raise InputError(f"there is no bag at {path}")
        self.notes: set[str] = set()
        """What was amiss in the part read so far."""

    @cached_property
    def custom_data(self) -> Mapping[str, str]:
        """rosbag2's free entries. labhand also puts them into its MCAP file, which may be all that is left."""
        if (found := self._metadata.get("custom_data")) and isinstance(found, dict):
            return found
        with self._naming_damage():
            first = self._files[0]
            return McapFile(first, self.notes).custom_data() if first.suffix.lower() == ".mcap" else {}

    @cached_property
    def types(self) -> dict[str, str]:
        return {name: topic.type for name, topic in self._topics.items()}

    def first_messages(self, topics: Collection[str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for entry in self._entries(topics) if topics else ():
            if entry.topic not in found:
                found[entry.topic] = self._decoded(entry)
            if len(found) == len(set(topics)):
                break
        return found

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """In the order in which they were recorded."""
        for entry in self._entries(topics):
            yield Message(entry.topic, entry.nanoseconds * 1e-9, self._decoded(entry))

    @cached_property
    def _metadata(self) -> dict[str, Any]:
        """A killed recorder leaves none, or half of one, and the files say all that is needed of them."""
        content = None
        with suppress(InputError):
            content = read_document(self.path / METADATA, LARGEST_METADATA_BYTES)
        found = content.get("rosbag2_bagfile_information") if isinstance(content, dict) else None
        return found if isinstance(found, dict) else {}

    @cached_property
    def _storages(self) -> list[Storage]:
        return [self._storage(file) for file in self._files]

    def _storage(self, file: Path) -> Storage:
        if file.suffix == PACKED:
            folder = tempfile.mkdtemp(prefix="labhand-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            unpack_file(file, file := Path(folder, file.stem))
        if file.suffix.lower() == ".mcap":
            return McapFile(file, self.notes)
        return SqliteFile(file) if file.suffix.lower() == ".db3" else Ros1File(file)

    @cached_property
    def _files(self) -> list[Path]:
        files = self._files_in_folder() if self.path.is_dir() else [self.path]
        if self.path.suffix == ".active":
            raise InputError(f"{self.path} is an unfinished ROS 1 bag: run `rosbag reindex`, and end its name in .bag")
        if not files or _plain(files[0]).suffix.lower() not in SUFFIXES:
            raise InputError(f"{self.path} is no bag: give rosbag2's folder, or an .mcap, .db3 or .bag file")
        return files

    def _files_in_folder(self) -> list[Path]:
        # Of a file and its compressed copy, only the first is sure to be whole.
        every = sorted(self.path.iterdir(), key=lambda file: file.suffix != PACKED)
        files = {_plain(f): f for f in every if _plain(f).suffix.lower() in SUFFIXES and f.name[0] != "."}
        listed = self._metadata.get("relative_file_paths")
        named = [_plain(self.path / Path(str(name)).name) for name in listed] if isinstance(listed, list) else []
        if named and all(file in files for file in named):
            return [files[file] for file in named]
        if len(named) > len(files):
            raise InputError(f"{self.path} lacks {next(file.name for file in named if file not in files)}")
        if len({(re.sub(r"_\d+$", "", file.stem), file.suffix) for file in files}) > 1:
            names = sorted(file.name for file in files.values())
            raise InputError(f"{self.path} holds several bags; name one: {', '.join(names)}")
        return [files[file] for file in sorted(files, key=lambda file: (len(file.name), file.name))]

    @cached_property
    def _topics(self) -> dict[str, Topic]:
        with self._naming_damage():
            return {name: topic for storage in self._storages for name, topic in storage.topics.items()}

    def _entries(self, topics: Collection[str]) -> Iterator[Entry]:
        with self._naming_damage():
            for storage in self._storages:
                if present := storage.topics.keys() & set(topics):
                    with closing(storage.entries(present)) as entries:
                        yield from entries

    def _decoded(self, entry: Entry) -> Any:
        topic = self._topics[entry.topic]
        with self._naming_damage(f"a message on {entry.topic} in "):
            return decode(entry, topic)

    @contextmanager
    def _naming_damage(self, what: str = "") -> Iterator[None]:
        try:
            yield
        except LabhandError:
            raise
        except Exception as error:  # The libraries raise whatever a wrong byte happens to cause.
            cause = " ".join(str(error).split())[:300] or type(error).__name__
            raise InputError(f"cannot read {what}{self.path}: {cause}") from error


def _plain(file: Path) -> Path:
    return file.with_suffix("") if file.suffix == PACKED else file
