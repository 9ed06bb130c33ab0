"""The files of a bag, as undecoded messages."""

import heapq
import sqlite3
import struct
import weakref
from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.summary import Summary
from mcap.writer import MCAP0_MAGIC

from labhand.errors import InputError
from labhand.formats.bags.compression import LARGEST_RECORD_BYTES, unpacked

if TYPE_CHECKING:
    from rosbags import rosbag1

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
        for record in self._records() if self._index is None else self._indexed(self._index, names):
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
            summary = SeekingReader(file, record_size_limit=LARGEST_RECORD_BYTES).get_summary()
        return summary if summary and summary.chunk_indexes and summary.channels and summary.schemas else None

    def _indexed(self, index: Summary, channels: Collection[int]) -> Iterator[records.Message]:
        """By time, across chunks that overlap. The library's own reader unpacks a chunk with no limit."""
        waiting: list[tuple[int, int, int, records.Message]] = []
        with self._path.open("rb") as file:
            for chunk in sorted(index.chunk_indexes, key=lambda chunk: chunk.message_start_time):
                if chunk.message_index_offsets and chunk.message_index_offsets.keys().isdisjoint(channels):
                    continue
                while waiting and waiting[0][0] < chunk.message_start_time:
                    yield heapq.heappop(waiting)[-1]
                _check_size(max(chunk.chunk_length, chunk.uncompressed_size))
                file.seek(chunk.chunk_start_offset + _RECORD_HEADER.size)
                for number, record in enumerate(_records_in(records.Chunk.read(ReadDataStream(file)))):
                    if isinstance(record, records.Message) and record.channel_id in channels:
                        heapq.heappush(waiting, (record.log_time, chunk.chunk_start_offset, number, record))
        while waiting:
            yield heapq.heappop(waiting)[-1]

    def _records(self) -> Generator[records.McapRecord, None, None]:
        size = self._path.stat().st_size
        with self._path.open("rb") as file:
            stream = StreamReader(file, emit_chunks=True, record_size_limit=LARGEST_RECORD_BYTES)
            try:
                for record in stream.records:
                    if isinstance(record, records.Chunk):
                        yield from _records_in(record)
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


def _records_in(chunk: records.Chunk) -> list[records.McapRecord]:
    _check_size(chunk.uncompressed_size)
    data = unpacked(chunk.data, chunk.compression) if chunk.compression else chunk.data
    if len(data) != chunk.uncompressed_size:
        raise ValueError("a chunk is damaged")
    return breakup_chunk(replace(chunk, compression="", data=data), validate_crc=True)


def _check_size(chunk_bytes: int) -> None:
    if chunk_bytes > LARGEST_RECORD_BYTES:
        raise ValueError(f"it has a chunk of over {LARGEST_RECORD_BYTES // 2**20} MB")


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


class Ros1File:
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def topics(self) -> dict[str, Topic]:
        connections = self._reader.connections
        return {c.topic: Topic(c.msgtype, c.msgdef.data, ros1=True) for c in connections if c.msgcount}

    def entries(self, topics: Collection[str]) -> Generator[Entry, None, None]:
        wanted = [connection for connection in self._reader.connections if connection.topic in topics]
        for connection, nanoseconds, data in self._reader.messages(wanted):
            yield Entry(connection.topic, nanoseconds, data)

    @cached_property
    def _reader(self) -> "rosbag1.Reader":
        """It stays open, since opening counts every message."""
        from rosbags import rosbag1

        reader = rosbag1.Reader(self._path)
        reader.open()
        weakref.finalize(self, reader.close)
        # The library's own decompressors have no limit.
        codecs = {rosbag1.reader.decompressors[codec]: codec for codec in ("bz2", "lz4")}
        for place, chunk in reader.chunks.items():
            _check_size(chunk.datasize)
            if codec := codecs.get(chunk.decompressor):
                reader.chunks[place] = chunk._replace(decompressor=partial(unpacked, codec=codec))
        return reader
