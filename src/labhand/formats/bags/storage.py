"""The files of a bag, as undecoded messages."""

import sqlite3
import struct
import weakref
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from mcap import records
from mcap.exceptions import EndOfFile
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.summary import Summary
from mcap.writer import MCAP0_MAGIC

from labhand.errors import InputError

if TYPE_CHECKING:
    from rosbags import rosbag1, rosbag2

LARGEST_CHUNK_BYTES = 2**30
CUSTOM_DATA = "custom_data"
_RECORD_HEADER = struct.Struct("<BQ")


@dataclass(frozen=True)
class Topic:
    type: str
    definition: str
    ros1: bool


class Entry(NamedTuple):
    topic: str
    nanoseconds: int
    data: bytes


class Storage(Protocol):
    @property
    def topics(self) -> dict[str, Topic]:
        """Those that have messages."""

    def entries(self, topics: Collection[str]) -> Generator[Entry, None, None]: ...


class McapFile:
    """By its index where it has one. Otherwise from the start, as far as it was written."""

    def __init__(self, path: Path, notes: set[str]) -> None:
        self._path, self._notes = path, notes

    def custom_data(self) -> dict[str, str]:
        with closing(self._records()) as stream:
            for record in takewhile(lambda record: not isinstance(record, records.Message), stream):
                if isinstance(record, records.Metadata) and record.name == CUSTOM_DATA:
                    return record.metadata
        return {}

    @cached_property
    def topics(self) -> dict[str, Topic]:
        found = {}
        for channel in self._channels.values():
            if (schema := self._schemas.get(channel.schema_id)) and channel.message_encoding in ("cdr", "ros1"):
                name = "/msg/".join([schema.name.split("/")[0], schema.name.split("/")[-1]])
                found[channel.topic] = Topic(name, schema.data.decode(), channel.message_encoding == "ros1")
        return found

    def entries(self, topics: Collection[str]) -> Generator[Entry, None, None]:
        names = {key: channel.topic for key, channel in self._channels.items() if channel.topic in topics}
        for record in self._records() if self._index is None else self._indexed(topics):
            if isinstance(record, records.Message) and record.channel_id in names:
                yield Entry(names[record.channel_id], record.log_time, record.data)

    @property
    def _schemas(self) -> dict[int, records.Schema]:
        return self._contents[0]

    @property
    def _channels(self) -> dict[int, records.Channel]:
        return self._contents[1]

    @cached_property
    def _contents(self) -> tuple[dict[int, records.Schema], dict[int, records.Channel]]:
        if (index := self._index) and index.statistics:
            schemas, channels = index.schemas, index.channels
            used = {key for key, count in index.statistics.channel_message_counts.items() if count}
        else:
            schemas, channels, used = {}, {}, set()
            for record in self._records():
                if isinstance(record, records.Message):
                    used.add(record.channel_id)
                elif isinstance(record, records.Schema):
                    schemas[record.id] = record
                elif isinstance(record, records.Channel):
                    channels[record.id] = record
        return schemas, {key: channel for key, channel in channels.items() if key in used}

    @cached_property
    def _index(self) -> Summary | None:
        with self._path.open("rb") as file:
            if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                raise InputError(f"{self._path} is empty or is not an MCAP file")
            file.seek(-len(MCAP0_MAGIC), 2)
            if file.read() != MCAP0_MAGIC:
                return None
            file.seek(0)
            summary = SeekingReader(file, record_size_limit=LARGEST_CHUNK_BYTES).get_summary()
        if not (summary and summary.chunk_indexes and summary.channels and summary.schemas):
            return None
        self._check_size(max(chunk.uncompressed_size for chunk in summary.chunk_indexes))
        return summary

    def _indexed(self, topics: Collection[str]) -> Iterator[records.Message]:
        with self._path.open("rb") as file:
            for _, _, message in SeekingReader(file, validate_crcs=True).iter_messages(topics):
                yield message

    def _records(self) -> Generator[records.McapRecord, None, None]:
        size = self._path.stat().st_size
        with self._path.open("rb") as file:
            stream = StreamReader(file, emit_chunks=True, record_size_limit=LARGEST_CHUNK_BYTES)
            try:
                for record in stream.records:
                    if isinstance(record, records.Chunk):
                        self._check_size(record.uncompressed_size)
                        yield from breakup_chunk(record, validate_crc=True)
                    else:
                        yield record
                    if isinstance(record, records.DataEnd):
                        return
                    # The library would hand over a record that is cut short.
                    start, header = file.tell(), file.read(_RECORD_HEADER.size)
                    if len(header) < _RECORD_HEADER.size or _RECORD_HEADER.unpack(header)[1] > size - file.tell():
                        raise EndOfFile
                    file.seek(start)
            except EndOfFile:
                self._notes.add(f"{self._path} is cut off; it was read as far as it goes")

    def _check_size(self, chunk_bytes: int) -> None:
        if chunk_bytes > LARGEST_CHUNK_BYTES:
            raise InputError(f"{self._path} has a chunk of over {LARGEST_CHUNK_BYTES // 2**20} MB")


class SqliteFile:
    """rosbags would overlook the write-ahead log in which a killed recorder leaves its last messages."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def topics(self) -> dict[str, Topic]:
        with closing(self._connect()) as database:
            texts = {}
            if database.execute("PRAGMA table_info(message_definitions)").fetchone():
                texts = dict(database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions"))
            used = "SELECT name, type FROM topics WHERE id IN (SELECT topic_id FROM messages)"
            return {name: Topic(kind, texts.get(kind, ""), ros1=False) for name, kind in database.execute(used)}

    def entries(self, topics: Collection[str]) -> Generator[Entry, None, None]:
        with closing(self._connect()) as database:
            names = {key: name for key, name in database.execute("SELECT id, name FROM topics") if name in topics}
            for row, key, time in database.execute(
                "SELECT id, topic_id, timestamp FROM messages ORDER BY timestamp, id"
            ):
                if key in names:
                    [data] = database.execute("SELECT data FROM messages WHERE id = ?", [row]).fetchone()
                    yield Entry(names[key], time, data)

    def _connect(self) -> sqlite3.Connection:
        logged = self._path.with_name(f"{self._path.name}-wal").exists()
        return sqlite3.connect(f"{self._path.absolute().as_uri()}?{'mode=ro' if logged else 'immutable=1'}", uri=True)


class RosbagsStorage:
    """ROS 1, and folders that rosbag2 has compressed."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def topics(self) -> dict[str, Topic]:
        connections = self._reader.connections
        return {c.topic: Topic(c.msgtype, c.msgdef.data, self._ros1) for c in connections if c.msgcount}

    def entries(self, topics: Collection[str]) -> Generator[Entry, None, None]:
        wanted = [connection for connection in self._reader.connections if connection.topic in topics]
        for connection, nanoseconds, data in self._reader.messages(wanted):
            yield Entry(connection.topic, nanoseconds, data)

    @property
    def _ros1(self) -> bool:
        return self._path.is_file() and self._path.suffix.lower() == ".bag"

    @cached_property
    def _reader(self) -> "rosbag1.Reader | rosbag2.Reader":
        """It stays open, since opening counts every message or unpacks every file."""
        from rosbags import rosbag1, rosbag2

        reader = rosbag1.Reader(self._path) if self._ros1 else rosbag2.Reader(self._path)
        reader.open()
        weakref.finalize(self, reader.close)
        return reader
