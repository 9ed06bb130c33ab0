"""Evenly spaced oriented points."""

import math

import numpy as np

from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.kernels import dot, kernel, read, scaled, unit, write

SAME_SIDE = math.cos(math.radians(30))


@kernel
def thin(points: Floats, spacing: float) -> tuple[Floats, Ints]:
    """The mean of the oriented points in each voxel, one for each way they face, and how many went into it."""
    slots = 16
    while slots < 2 * len(points):
        slots *= 2
    table = np.full(slots, -1, np.int32)
    voxels = np.empty(len(points), np.int64)
    counts = np.zeros(len(points), np.int64)
    sums = np.zeros((len(points), 6), np.float32)
    found = 0
    for i in range(len(points)):
        x, y, z = scaled(read(points, i, 0), 1.0 / spacing)
        voxel = (math.floor(x) * 1_000_003 + math.floor(y)) * 1_000_033 + math.floor(z)
        slot = (voxel * 0x2545F4914F6CDD1D >> 32) & (slots - 1)
        while table[slot] >= 0:
            j = table[slot]
            if voxels[j] == voxel and dot(read(sums, j, 3), read(points, i, 3)) > SAME_SIDE * counts[j]:
                break
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot], voxels[found] = found, voxel
            found += 1
        counts[table[slot]] += 1
        for column in range(6):
            sums[table[slot], column] += points[i, column]
    for i in range(found):
        write(sums, i, 0, scaled(read(sums, i, 0), 1.0 / counts[i]))
        write(sums, i, 3, unit(read(sums, i, 3)))
    return sums[:found], counts[:found]
