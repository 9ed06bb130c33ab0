"""Wilson's run-length and variable-length depth coding (2017), one of the two codecs of compressedDepth."""

import numpy as np
from numpy.typing import NDArray

from labhand.errors import InputError
from labhand.geometry.arrays import Ints

_MORE = 8
"""In a nibble, beside three bits of a number."""


def decode_rvl(data: bytes, pixel_count: int) -> NDArray[np.uint16]:
    """The numbers repeat: a count of holes, a count of depths, and each depth's difference from the one before."""
    numbers = _numbers(data)
    starts, runs, at, covered = [], [], 0, 0
    while covered < pixel_count and at + 1 < len(numbers):
        holes, depths = numbers.item(at), numbers.item(at + 1)
        starts.append(at)
        runs += [holes, depths]
        at, covered = at + 2 + depths, covered + holes + depths
    if covered != pixel_count or at > len(numbers):
        raise InputError("a compressedDepth image is damaged")
    zigzag = np.delete(numbers[:at], np.add.outer(starts, (0, 1)))
    pixels = np.zeros(pixel_count, np.uint16)
    pixels[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return pixels


def _numbers(data: bytes) -> Ints:
    """Nibbles fill little-endian words from the top, and a number's lowest bits come first."""
    octets = np.frombuffer(data, "<u4", len(data) // 4).byteswap().view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < _MORE)
    lengths, numbers = np.diff(ends, prepend=-1), nibbles[ends].astype(np.int64)
    longer = np.flatnonzero(lengths > 1)
    for back in range(1, 11):
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
        longer = longer[lengths[longer] > back + 1]
    return numbers
