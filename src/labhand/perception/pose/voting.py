"""Point-pair voting (Drost et al., 2010): pairs of oriented points in the scene look up like pairs on the part.

A pair is described from its first point: how far the second lies from that point's normal, how far along it, and
which way it faces. That leaves one angle about the normal, which the votes settle.
"""

import math
from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.kernels import Vector, cross, dot, kernel, minus, read, subkernel, unit

ANGLES = 32
RINGS = 16
"""Pairs span at most this many spacings."""
FACINGS = 5
KEYS = RINGS * (2 * RINGS + 1) * FACINGS**3
VOTES_PER_PAIR = 100
"""A kind of pair that is commoner than this on the part says little, so only some pairs of that kind vote."""
PAIRS_PER_ANCHOR = 255
"""So that a count of votes fits in a byte, and the whole tally in the processor's first cache."""
LANES = 64
"""The tally is laid out as block of anchors, angle, anchor within the block, so that maxima over angles vectorise."""
BLOCK = ANGLES * LANES


class PairTable(NamedTuple):
    anchors: Floats
    """The oriented points of the part that can be voted for."""
    starts: Ints
    """Where each key's entries begin."""
    entries: Ints
    """Cells of the tally: each holds an anchor and the negative of a pair's angle."""


def pair_table(anchors: Floats, points: Floats, spacing: float, reach: float) -> PairTable:
    keys, angles = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    cells = (len(anchors) // LANES + 1) * BLOCK
    codes = []
    for index in range(len(anchors)):
        count = _describe_pairs(anchors, index, points, spacing, reach, len(points), keys, angles)
        codes.append(keys[:count] * cells + index // LANES * BLOCK + -angles[:count] % ANGLES * LANES + index % LANES)
    ordered = np.sort(np.concatenate(codes))
    keys, entries = np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], cells)
    starts = np.searchsorted(keys, np.arange(KEYS + 1))
    return PairTable(anchors, starts.astype(np.int32), entries.astype(np.uint32))


def vote(table: PairTable, anchors: Floats, points: Floats, spacing: float, reach: float, peaks: int) -> Floats:
    """The `peaks` likeliest poses of the part for each of the scene's `anchors`, as N×4×4."""
    points = points[np.argsort(points[:, 1], kind="stable")]
    bands = np.searchsorted(points[:, 1], anchors[:, 1:2] + np.array([-reach, reach], np.float32))
    cells, votes = _tally(
        table.starts, table.entries, len(table.anchors), anchors, points, bands, spacing, reach, peaks
    )
    anchor, peak = np.nonzero(votes >= np.maximum(3, 0.5 * votes[:, :1]))
    return _poses(anchors, anchor.copy(), table.anchors, cells[anchor, peak])


@subkernel
def _tangents(normal: Vector) -> tuple[Vector, Vector]:
    first = unit(cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.7 else (0.0, 1.0, 0.0)))
    return first, cross(normal, first)


@kernel
def _describe_pairs(
    anchors: Floats, index: int, points: Floats, spacing: float, reach: float, most: int, keys: Ints, angles: Ints
) -> int:
    anchor, normal = read(anchors, index, 0), read(anchors, index, 3)
    first, second = _tangents(normal)
    reach = min(reach, (RINGS - 0.01) * spacing)
    near = count = 0
    for j in range(len(points)):
        offset = minus(read(points, j, 0), anchor)
        keys[np.uint32(near)] = j
        near += dot(offset, offset) < reach * reach
    stride = max(near / most, 1.0)
    for pick in range(min(near, most)):
        j = keys[int(pick * stride)]
        offset = minus(read(points, j, 0), anchor)
        x, y = dot(offset, first), dot(offset, second)
        radius = math.sqrt(x * x + y * y)
        if radius < spacing:
            continue
        x, y = x / radius, y / radius
        facing = read(points, j, 3)
        along_first, along_second = dot(facing, first), dot(facing, second)
        key = int(radius / spacing) * (2 * RINGS + 1) + int(dot(offset, normal) / spacing + RINGS + 0.5)
        for share in (along_first * x + along_second * y, along_second * x - along_first * y, dot(facing, normal)):
            key = key * FACINGS + int((share + 1) * (FACINGS - 1) / 2 + 0.5)
        sine = min(abs(x), abs(y))
        angle = sine * (1 + 0.22 * sine * sine)  # The arcsine, well within one step.
        angle = angle if abs(y) < abs(x) else math.pi / 2 - angle
        angle = math.copysign(angle if x > 0 else math.pi - angle, y)
        keys[count], angles[count] = key, int((angle / (2 * math.pi) + 1) * ANGLES) % ANGLES
        count += 1
    return count


@kernel
def _tally(
    starts: Ints,
    entries: Ints,
    part_anchors: int,
    anchors: Floats,
    points: Floats,
    bands: Ints,
    spacing: float,
    reach: float,
    peaks: int,
) -> tuple[Ints, Ints]:
    keys, angles = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    cells, votes = np.zeros((len(anchors), peaks), np.int64), np.zeros((len(anchors), peaks), np.int64)
    tally, best = np.zeros((part_anchors // LANES + 1) * BLOCK, np.uint8), np.zeros(LANES, np.uint8)
    for index in range(len(anchors)):
        band = points[bands[index, 0] : bands[index, 1]]
        credit = 0.0
        for pair in range(_describe_pairs(anchors, index, band, spacing, reach, PAIRS_PER_ANCHOR, keys, angles)):
            start, stop = starts[keys[pair]], starts[keys[pair] + 1]
            credit += min(1.0, VOTES_PER_PAIR / (stop - start + 1))
            if credit >= 1:
                credit -= 1
                turn = angles[pair] * LANES
                for place in range(np.uint32(start), np.uint32(stop)):
                    entry = np.int64(entries[place])
                    tally[np.uint32((entry & -BLOCK) | ((entry + turn) & (BLOCK - 1)))] += 1
        for block in range(0, len(tally), BLOCK):
            best.fill(0)
            for row in range(block, block + BLOCK, LANES):
                counts = tally[row:]
                for lane in range(len(best)):
                    best[lane] = max(best[lane], counts[lane])
            for lane in range(LANES):
                if best[lane] > votes[index, peaks - 1]:
                    cell, place = block + lane, peaks - 1
                    while tally[cell] != best[lane]:
                        cell += LANES
                    while place > 0 and best[lane] > votes[index, place - 1]:
                        cells[index, place], votes[index, place] = cells[index, place - 1], votes[index, place - 1]
                        place -= 1
                    cells[index, place], votes[index, place] = cell, best[lane]
        tally.fill(0)
    return cells, votes


@kernel
def _poses(scene: Floats, scene_index: Ints, part: Floats, cells: Ints) -> Floats:
    poses = np.zeros((len(cells), 4, 4))
    for i in range(len(cells)):
        part_index, turn = cells[i] // BLOCK * LANES + cells[i] % LANES, cells[i] % BLOCK // LANES
        cosine, sine = math.cos(turn * 2 * math.pi / ANGLES), math.sin(turn * 2 * math.pi / ANGLES)
        scene_normal, part_normal = read(scene, scene_index[i], 3), read(part, part_index, 3)
        (a, b), (c, d) = _tangents(scene_normal), _tangents(part_normal)
        for row in range(3):
            first, second = cosine * a[row] + sine * b[row], cosine * b[row] - sine * a[row]
            poses[i, row, 3] = scene[scene_index[i], row]
            for column in range(3):
                poses[i, row, column] = first * c[column] + second * d[column] + scene_normal[row] * part_normal[column]
                poses[i, row, 3] -= poses[i, row, column] * part[part_index, column]
        poses[i, 3, 3] = 1.0
    return poses
