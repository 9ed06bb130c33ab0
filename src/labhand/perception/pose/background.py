"""Flat regions too wide to belong to the part: tables, floors and bin walls."""

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints
from labhand.geometry.kernels import Lens, dot, kernel, minus, read, scaled, unit, unprojected

SAME_PLANE = 0.94


@kernel
def wide_planes(depth: Depth, normals: Floats, lens: Lens, tolerance: float, widest: float) -> Ints:
    """1 for each pixel of a connected flat region that is wider than `widest`, else 0."""
    height, width = depth.shape
    region = np.zeros(height * width, np.int32)
    wide = np.zeros((height, width), np.uint8)
    queue = np.empty((height * width, 2), np.int32)
    for seed_v in range(2, height - 2, 4):
        for seed_u in range(2, width - 2, 4):
            seed = seed_v * width + seed_u
            normal = normal_sum = read(normals, seed, 0)
            flat = region[seed] == 0
            for other in (seed - 2, seed + 2, seed - 2 * width, seed + 2 * width):
                flat = flat and dot(normal, read(normals, other, 0)) > 0.98
            if not flat:
                continue
            centre = point_sum = low = high = unprojected(
                lens, float(seed_u), float(seed_v), float(depth[seed_v, seed_u])
            )
            queue[0, 0], queue[0, 1], region[seed] = seed_u, seed_v, seed
            head, tail = 0, 1
            while head < tail:
                from_u, from_v = queue[head, 0], queue[head, 1]
                head += 1
                if head < 64 or head % 32 == 0:
                    normal, centre = unit(normal_sum), scaled(point_sum, 1.0 / tail)
                for du, dv in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                    u, v = from_u + du, from_v + dv
                    if not (0 <= u < width and 0 <= v < height) or region[v * width + u] == seed or wide[v, u]:
                        continue
                    facing = read(normals, v * width + u, 0)
                    if region[v * width + u] != 0 or dot(facing, normal) < SAME_PLANE:
                        continue
                    point = unprojected(lens, float(u), float(v), float(depth[v, u]))
                    if abs(dot(minus(point, centre), normal)) > tolerance:
                        continue
                    queue[tail, 0], queue[tail, 1], region[v * width + u] = u, v, seed
                    tail += 1
                    normal_sum, point_sum = (
                        minus(normal_sum, scaled(facing, -1.0)),
                        minus(point_sum, scaled(point, -1.0)),
                    )
                    low = min(low[0], point[0]), min(low[1], point[1]), min(low[2], point[2])
                    high = max(high[0], point[0]), max(high[1], point[1]), max(high[2], point[2])
            if max(minus(high, low)) > widest:
                for i in range(tail):
                    wide[queue[i, 1], queue[i, 0]] = 1
    return wide
