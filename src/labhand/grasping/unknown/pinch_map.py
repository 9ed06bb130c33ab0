"""How well parallel jaws from straight above would hold at each cell of a height map.

The map is cut at many heights, along many directions. Each stretch that stands above a cut is a possible pinch.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from labhand.geometry.arrays import Floats
from labhand.geometry.kernels import kernel, subkernel
from labhand.grasping.fingers import FINGER_CLEARANCES
from labhand.grasping.grasp import REFUSALS
from labhand.grasping.unknown.height_map import CELL, HeightMap, QualityMap

DIRECTIONS = 16
LEVEL_STEP = 0.004
LEAST_PURCHASE = 0.003
DEEPEST = 0.045
_NEIGHBOUR, _TOO_WIDE, _SLIPPERY = map(list(REFUSALS).index, ("neighbour", "too_wide", "slippery"))


class Fingers(NamedTuple):
    half_breadth: float
    thickness: float
    widest: float
    """Of the objects that they can take."""


class _Turned(NamedTuple):
    """A height map whose rows run along the closing direction."""

    pad: Floats
    """The greatest height across a pad's breadth."""
    finger: Floats
    """The same with a margin."""
    along: Floats
    """How squarely the slope of the map follows the row."""
    objects: Floats
    promise: Floats


def pinch_map(relief: HeightMap, fingers: Fingers, lowest: float) -> QualityMap:
    """The fingertips go no deeper than `lowest`."""
    result = QualityMap.empty(relief.heights.shape)
    heights = relief.heights.astype(np.float32)
    smooth = cv2.GaussianBlur(heights, (0, 0), 1.3)
    slope_y, slope_x = np.gradient(smooth)
    layers = np.dstack([heights, np.arctan2(slope_y, slope_x), relief.objects, relief.promise]).astype(np.float32)
    levels = np.arange(lowest, heights[relief.loose].max(initial=lowest) - LEAST_PURCHASE, LEVEL_STEP)
    half = np.array(heights.shape[::-1]) / 2
    breadth = math.ceil(fingers.half_breadth / CELL)
    for angle in np.arange(DIRECTIONS) * math.pi / DIRECTIONS:
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        size = np.ceil(2 * np.abs(turn.T) @ half).astype(int)
        to_map = np.column_stack([turn, half - turn @ size / 2])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(layers, to_map, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        z, bearing, objects, promise = cv2.split(warped)
        pad, finger = (cv2.dilate(z, np.ones((2 * rows + 1, 1), np.uint8)) for rows in (breadth - 1, breadth + 1))
        along = np.abs(np.cos(bearing - np.float32(angle)))
        _cut(_Turned._make((pad, finger, along, objects, promise)), levels, fingers, to_map, result)
    return result


@kernel
def _cut(turned: _Turned, levels: Floats, fingers: Fingers, to_map: Floats, result: QualityMap) -> None:
    rows, columns = turned.pad.shape
    for row in range(rows):
        pad = turned.pad[row]
        for level in levels:
            first, top = -1, level
            for column in range(columns):
                if pad[column] > level + LEAST_PURCHASE:
                    first, top = (column, pad[column] * 1.0) if first < 0 else (first, max(top, pad[column]))
                    continue
                middle = (first + column - 1) / 2
                if (
                    first > 1
                    and column < columns - 1
                    and top - level < DEEPEST
                    and turned.promise[row, int(middle)] > 0
                ):
                    quality, refusal = _rate(turned, row, first, column - 1, level, top, fingers)
                    u = round(to_map[0, 0] * middle + to_map[0, 1] * row + to_map[0, 2])
                    v = round(to_map[1, 0] * middle + to_map[1, 1] * row + to_map[1, 2])
                    inside = 0 <= v < result.z.shape[0] and 0 <= u < result.z.shape[1]
                    if inside and (quality > result.quality[v, u] or result.width[v, u] == 0):
                        result.quality[v, u], result.refusal[v, u] = quality, refusal
                        result.z[v, u], result.width[v, u] = level, (column - first) * CELL
                        result.axis[v, u, 0], result.axis[v, u, 1] = to_map[0, 0], to_map[1, 0]
                first = -1


@subkernel
def _rate(
    turned: _Turned, row: int, first: int, last: int, level: float, top: float, fingers: Fingers
) -> tuple[float, int]:
    if (last - first + 1) * CELL > fingers.widest:
        return 0.0, _TOO_WIDE
    pad, finger, middle = turned.pad[row], turned.finger[row], (first + last) // 2
    quality = turned.promise[row, middle] * min((top - level) / 0.016, 1.0)
    tight, needed = round(FINGER_CLEARANCES[-1] / CELL), round(fingers.thickness / CELL) + 1
    for edge, outward in ((first, -1), (last, 1)):
        inner = min(max(edge - outward, first), last)
        side = pad[inner] - max(pad[edge + outward], level)
        if pad[inner] - pad[edge + 2 * outward] < min(0.007, 0.8 * (top - level)) or turned.along[row, edge] < 0.9:
            return 0.0, _SLIPPERY
        free = 0
        while free < needed + 3:
            column = edge + outward * (tight + free)
            if not 0 <= column < len(finger) or finger[column] > level - 0.0005:
                break
            free += 1
        if free < needed:
            return 0.0, _NEIGHBOUR
        quality *= turned.along[row, edge] ** 6 * min(0.3 + side / 0.012, 1.0) * (0.55 + 0.15 * (free - needed))
        # Pads on two different objects would take both, or neither.
        within = (3 * edge + middle) // 4
        quality *= 1.0 if turned.objects[row, within] == turned.objects[row, middle] else 0.4
    return quality, -1
