"""Quick guesses, from the true state, at what a grasp takes and how far the cloth then spreads."""

from typing import NamedTuple

import numba
import numpy as np
from scipy.spatial.distance import cdist

from labhand.geometry.arrays import Floats, Ints, Mask
from labhand.sim.cloth_unfolding.garments import SPACING, Garment

PAD_WIDTH, PAD_LENGTH, OPENING, FINGER, OPEN_TIP, PALM = 0.011, 0.019, 0.0425, 0.016, 0.008, -0.055
"""The 2F-85 about its TCP: the pad's half sizes, half the stroke, and the open fingers' thickness, tip and root."""
YIELDINGS = (0.3, 0.8)
"""Two guesses at the share of a fingertip's push by which the cloth between the fingers gives way."""
AREAS, COUNTS, PUSHES, SLICE, ABOVE, CUES = 0, 3, 6, 8, 108, 133
"""Where each kind of cue begins in a row, and the row's length."""


class Truth(NamedTuple):
    samples: Ints
    from_holder: Floats
    to_marks: Floats
    """Distances over the cloth from each vertex to a few, which include every hem and seam."""
    marks_from_holder: Floats
    flat_area: float


def distances_along(garment: Garment) -> Floats:
    flat, panel = cdist(garment.pattern[:, :2], garment.pattern[:, :2]), garment.pattern[:, 2]
    direct = (flat < 3.3 * SPACING) & (panel[:, None] * panel >= 0)
    return _shortest_paths(np.where(direct, flat, 9).astype(np.float32))


def truth_of(garment: Garment, distances: Floats, held: Mask) -> Truth:
    vertices, from_holder = np.arange(len(held)), distances[held].min(axis=0)
    marks = np.isin(vertices, garment.hems) | (garment.pattern[:, 2] == 0) | (vertices % 7 == 0)
    flat_area = garment.fabric_area / len(garment.panels)
    return Truth(garment.samples, from_holder, distances[:, marks].copy(order="C"), from_holder[marks], flat_area)


@numba.njit(cache=True, fastmath=True)
def _shortest_paths(distances: Floats) -> Floats:
    for via in range(len(distances)):
        onward = distances[via].copy()
        for i in range(len(distances)):
            first = distances[i, via]
            for j in range(len(distances)):
                distances[i, j] = min(distances[i, j], first + onward[j])
    return distances


@numba.njit(cache=True, fastmath=True)
def spread(truth: Truth, taken: Ints) -> float:
    """The share of the flat area if the holds are pulled apart, and each vertex hangs as low as both allow."""
    to_marks, from_grasp, gap = truth.to_marks, truth.to_marks[taken[0]].copy(), np.float32(9)
    for vertex in taken:
        gap = min(gap, truth.from_holder[vertex])
        for mark in range(len(from_grasp)):
            from_grasp[mark] = min(from_grasp[mark], to_marks[vertex, mark])
    gap, lowest = max(gap, 0.03), np.zeros(10)
    for mark in range(len(from_grasp)):
        a, b = truth.marks_from_holder[mark], from_grasp[mark]
        x = min(max((a * a - b * b + gap * gap) / (2 * gap), 0.0), gap)
        column = min(int(10 * x / gap), 9)
        lowest[column] = max(lowest[column], min(a * a - x * x, b * b - (gap - x) ** 2))
    total = 0.0
    for column in range(10):
        depth = np.sqrt(lowest[column])
        # A column's lowest vertex lies below its mean by half the outline's slope.
        total += depth - 0.5 * abs(depth - np.sqrt(lowest[max(column - 1, 0)]))
    return total / 10 * gap / truth.flat_area


@numba.njit(cache=True, fastmath=True)
def cues(truth: Truth, points: Floats, X_world_tcps: Floats) -> Floats:
    """For rows of level grasps at one height: what each might take, and where cloth lies about its fingers."""
    result = np.zeros((*X_world_tcps.shape[:2], CUES), np.float32)
    taken, local, last = (
        np.empty(2 * len(points), np.int64),
        np.empty((len(points), 2)),
        np.empty(len(points), np.int64),
    )
    for row in range(len(X_world_tcps)):
        heights = points[:, 2] - X_world_tcps[row, 0, 2, 3]
        near = np.flatnonzero((heights > -PAD_WIDTH) & (heights < 3 * PAD_WIDTH))
        for way in range(X_world_tcps.shape[1]):
            X, out, level = X_world_tcps[row, way], result[row, way], 0
            for sample in near:
                dx, dy = points[sample, 0] - X[0, 3], points[sample, 1] - X[1, 3]
                y, z = dx * X[0, 1] + dy * X[1, 1], dx * X[0, 2] + dy * X[1, 2]
                if abs(y) >= 0.075 or not -0.09 < z < 0.04:
                    continue
                column, line = int((y + 0.075) / 0.015), int((z + 0.09) / 0.013)
                if heights[sample] > PAD_WIDTH:
                    out[ABOVE + line // 2 * 5 + column // 2] = 1
                    continue
                out[SLICE + line * 10 + column] = 1
                if abs(y) < OPENING + FINGER:
                    side = PUSHES + int(y > 0)
                    out[side] = max(out[side], ((PALM if abs(y) < OPENING else OPEN_TIP) - z) / 0.05)
                local[level, 0], local[level, 1], last[level] = y, z, sample
                level += 1
            push = 0.05 * max(out[PUSHES], out[PUSHES + 1])
            for guess in range(3):
                # The last guess is generous: all that the fingers pass on their way in.
                give, count = YIELDINGS[guess] * push if guess < 2 else 0.0, 0
                for k in range(level):
                    z = local[k, 1] + give
                    if abs(local[k, 0]) < OPENING and z < PAD_LENGTH and (guess == 2 or z > -PAD_LENGTH):
                        taken[count], taken[count + 1] = truth.samples[last[k], 0], truth.samples[last[k], 1]
                        count += 2
                out[COUNTS + guess] = np.sqrt(count / 32)
                if guess == 1 and push == 0:
                    out[AREAS + 1] = out[AREAS]
                elif count:
                    out[AREAS + guess] = spread(truth, taken[: count : 1 + 2 * (count // 24)])
    return result
