"""Compressed chunks, messages and files, unpacked within limits whatever size they claim."""

import bz2
import io
from pathlib import Path
from typing import IO

import lz4.frame  # type: ignore[import-untyped]
import zstandard

from labhand.errors import InputError
from labhand.formats.files import writing_to

LARGEST_RECORD_BYTES = 2**28
"""Of a chunk or a message. A cloud of 3840×2160 points of 32 bytes fits."""
MOST_GROWTH = 1000
"""How many times larger a file may become, once it is past the size of one record."""
_STEP = 2**22


def unpacked(data: bytes, codec: str) -> bytes:
    readers = {"zstd": _zstd_reader, "lz4": lz4.frame.open, "bz2": bz2.open}
    if codec not in readers:
        raise ValueError(f"its compression {codec!r} is unknown")
    target = io.BytesIO()
    with readers[codec](io.BytesIO(data)) as stream:
        _copy(stream, target, LARGEST_RECORD_BYTES)
    return target.getvalue()


def unpacked_message(data: bytes) -> bytes:
    """Only metadata.yaml says that rosbag2 compressed each message, and a killed recorder leaves none."""
    return unpacked(data, "zstd") if data[:4] == zstandard.FRAME_HEADER else data


def unpack_file(path: Path, into: Path) -> None:
    try:
        source = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with source, writing_to(into), into.open("wb") as target:
        _copy(_zstd_reader(source), target, max(LARGEST_RECORD_BYTES, MOST_GROWTH * path.stat().st_size))


def _zstd_reader(source: IO[bytes]) -> IO[bytes]:
    return zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)


def _copy(source: IO[bytes], target: IO[bytes], largest: int) -> None:
    while block := source.read(_STEP):
        if target.tell() + len(block) > largest:
            raise ValueError(f"a part of it unpacks to over {largest // 2**20} MB")
        target.write(block)
