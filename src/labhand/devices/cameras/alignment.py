"""Depth as the colour camera beside the depth camera would have measured it."""

import math

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.kernels import kernel

OVERLAP = 0.1
"""Pixels by which neighbouring footprints overlap, so that noise opens no cracks between them."""


def aligned(depth: Depth, lens: Intrinsics, X_other_camera: Transform, other: Intrinsics) -> Depth:
    result = np.zeros((other.height, other.width), np.float32)
    _splat(np.ascontiguousarray(depth), np.array(lens.lens), X_other_camera, np.array(other.lens), result)
    return result


@kernel
def _splat(depth: Depth, lens: Floats, X: Transform, other: Floats, result: Depth) -> None:
    """Each pixel covers its footprint in the other image, where the nearest surface wins."""
    across, down = other[0] / lens[0] / 2 + OVERLAP, other[1] / lens[1] / 2 + OVERLAP
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            z = depth[row, column]
            x, y = (column - lens[2]) / lens[0] * z, (row - lens[3]) / lens[1] * z
            distance = X[2, 0] * x + X[2, 1] * y + X[2, 2] * z + X[2, 3]
            if z <= 0 or distance <= 0:
                continue
            u = (X[0, 0] * x + X[0, 1] * y + X[0, 2] * z + X[0, 3]) / distance * other[0] + other[2]
            v = (X[1, 0] * x + X[1, 1] * y + X[1, 2] * z + X[1, 3]) / distance * other[1] + other[3]
            for i in range(max(math.ceil(v - down), 0), min(math.floor(v + down) + 1, result.shape[0])):
                for j in range(max(math.ceil(u - across), 0), min(math.floor(u + across) + 1, result.shape[1])):
                    if result[i, j] == 0 or distance < result[i, j]:
                        result[i, j] = distance
