"""Flat regions too wide to belong to the part: tables, floors and bin walls."""

from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints, Mask, Transform
from labhand.geometry.kernels import Lens, Vector, dot, kernel, minus, moved, plus, read, scaled, unit, unprojected

PARALLEL = np.radians([20, 32])
"""How far a normal may stray from its plane's: with little noise, and with much."""
ATTEMPTS = 3
"""How often a pixel may join a region, since one that began from a poor seed stops short."""
CLUSTER = 3.5
"""Parts that touch can have level tops. Up to this many times the widest face, a raised region may be such parts."""
STRIP = 0.1
CHAIN = 1.6
"""The same for a region narrower than STRIP of the widest face: parts on edge, or if longer, the rim of a bin."""
SOLID = 0.2
"""The share of its extent that a plane must fill to count as one that parts cannot pass through."""
FITTED_PIXELS = 1500
MOST_PLANES = 8


class Background(NamedTuple):
    mask: Mask
    frames: Floats
    """N×3×4: camera coordinates to two along each of the largest planes and the height above it."""
    extents: Floats
    """N×2×2: the lowest and highest coordinates along each plane that were seen."""

    def penetration(self, seen: Vector, X_camera_body: Transform, body: Floats) -> float:
        """How far a body's points reach through a plane that its `seen` point is in front of."""
        return _penetration(self.frames, self.extents, seen, X_camera_body, body)


def find_background(
    depth: Depth, normals: Floats, lens: Lens, tolerance: float, normal_noise: float, widest: float
) -> Background:
    parallel = float(np.cos(np.clip(3 * normal_noise, *PARALLEL)))
    pixels, bounds = _wide_regions(depth, normals, lens, tolerance, parallel, widest)
    mask = np.zeros(depth.shape, bool)
    mask.ravel()[pixels] = True
    frames, extents = [], []
    for index in np.argsort(-np.diff(bounds), kind="stable")[:MOST_PLANES]:
        region = pixels[bounds[index] : bounds[index + 1]]
        rows, columns = np.divmod(region[:: len(region) // FITTED_PIXELS + 1], depth.shape[1])
        z = depth[rows, columns].astype(float)
        x, y = (columns - lens[2]) / lens[0], (rows - lens[3]) / lens[1]
        points = np.column_stack([x * z, y * z, z])
        spreads, axes = np.linalg.eigh(np.cov(points.T))
        # A strip, such as one side of a bin's rim, fixes no plane and hides no part.
        if spreads[1] < (0.1 * widest) ** 2:
            continue
        _release_raised(mask, region, depth, lens, *_fit_bowed_plane(x, y, z))
        axes = axes.T[::-1] * -np.sign(axes[:, 0] @ points.mean(axis=0))
        frame = np.column_stack([axes, -axes @ points.mean(axis=0)])
        along = points @ axes[:2].T + frame[:2, 3]
        area = len(region) * np.mean(z**3) / (lens[0] * lens[1] * max(frame[2, 3], 1e-3))
        # The whole rim of a bin does fix a plane, but parts pass through its middle.
        if area > SOLID * np.prod(np.ptp(along, axis=0)):
            frame[2, 3] += 2 * np.sqrt(max(spreads[0], 0))  # Its underside, where it is rough or bowed.
            frames.append(frame)
            extents.append([along.min(axis=0), along.max(axis=0)])
    return Background(mask, np.reshape(frames, (-1, 3, 4)), np.reshape(extents, (-1, 2, 2)))


def _fit_bowed_plane(x: Floats, y: Floats, z: Floats) -> tuple[Floats, float]:
    """Inverse depth as a quadratic, since sensors bow planes, and how far above that is clear of the noise."""
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    on_it = np.ones(len(z), bool)
    for _ in range(3):
        weights = np.linalg.solve(terms[on_it].T @ terms[on_it] + 1e-9 * np.eye(6), terms[on_it].T @ (1 / z[on_it]))
        above = 1 / z - terms @ weights
        clear = 5 * float(np.median(np.abs(above))) + 1e-5
        on_it = np.abs(above) < clear
    return weights, clear


@kernel
def _release_raised(mask: Mask, region: Ints, depth: Depth, lens: Lens, weights: Floats, clear: float) -> None:
    """A thin part lying flat is within the tolerance that regions grow by, but above the surface that fits them."""
    for pixel in region:
        v, u = divmod(np.uint32(pixel), np.uint32(depth.shape[1]))
        x, y, _ = unprojected(lens, float(u), float(v), 1.0)
        fitted = weights[0] + (weights[1] + weights[3] * x + weights[4] * y) * x + (weights[2] + weights[5] * y) * y
        mask[v, u] = depth[v, u] * (fitted + clear) > 1


@kernel
def _wide_regions(
    depth: Depth, normals: Floats, lens: Lens, tolerance: float, parallel: float, widest: float
) -> tuple[Ints, Ints]:
    """The flat pixel indices of all connected flat regions wider than `widest`, and where each region's begin."""
    height, width = depth.shape
    taken, last_seed = np.zeros(height * width, np.uint8), np.zeros(height * width, np.int32)
    queue, bounds = np.empty(height * width, np.int32), np.zeros(height * width // 16 + 2, np.int64)
    regions = 0
    for seed_v in range(2, height - 2, 4):
        for seed_u in range(2, width - 2, 4):
            seed = seed_v * width + seed_u
            normal = normal_sum = read(normals, seed, 0)
            flat = taken[seed] == 0
            for other in (seed - 2, seed + 2, seed - 2 * width, seed + 2 * width):
                flat = flat and dot(normal, read(normals, other, 0)) > 0.98
            if not flat:
                continue
            centre = point_sum = low = high = unprojected(
                lens, float(seed_u), float(seed_v), float(depth[seed_v, seed_u])
            )
            first = head = bounds[regions]
            falls = rises = 0
            queue[head], taken[seed], last_seed[seed], tail = seed, 1, seed, head + 1
            while head < tail:
                from_v, from_u = divmod(np.uint32(queue[head]), np.uint32(width))
                head += 1
                if head - first < 64 or head % 32 == 0:
                    normal, centre = unit(normal_sum), scaled(point_sum, 1.0 / (tail - first))
                for du, dv in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                    u, v = np.int64(from_u) + du, np.int64(from_v) + dv
                    pixel = np.uint32(v * width + u)
                    if not (0 <= u < width and 0 <= v < height) or last_seed[pixel] == seed or taken[pixel] >= ATTEMPTS:
                        continue
                    facing = read(normals, pixel, 0)
                    point = unprojected(lens, float(u), float(v), float(depth[v, u]))
                    if dot(facing, normal) < parallel or abs(dot(minus(point, centre), normal)) > tolerance:
                        u, v = min(max(u + 3 * du, 0), width - 1), min(max(v + 3 * dv, 0), height - 1)
                        above = dot(minus(unprojected(lens, float(u), float(v), float(depth[v, u])), centre), normal)
                        falls, rises = (
                            falls + (above < -0.7 * tolerance),
                            rises + (above > 0.7 * tolerance and depth[v, u] > 0),
                        )
                        continue
                    queue[tail], last_seed[pixel] = pixel, seed
                    taken[pixel] += 1
                    tail += 1
                    normal_sum, point_sum = plus(normal_sum, facing), plus(point_sum, point)
                    low = min(low[0], point[0]), min(low[1], point[1]), min(low[2], point[2])
                    high = max(high[0], point[0]), max(high[1], point[1]), max(high[2], point[2])
            breadth = 2 * (tail - first) / (falls + rises + 1) * centre[2] / lens[0]
            limit = 1.0 if falls <= 2 * rises + 16 else CLUSTER if breadth > STRIP * widest else CHAIN
            if max(minus(high, low)) > limit * widest and tail - first > 16:
                regions += 1
                bounds[regions] = tail
                for i in range(first, tail):
                    taken[queue[i]] = ATTEMPTS
    return queue[: bounds[regions]], bounds[: regions + 1]


@kernel
def _penetration(frames: Floats, extents: Floats, seen: Vector, X: Transform, body: Floats) -> float:
    least = 0.0
    for plane in range(len(frames)):
        if moved(frames[plane], seen)[2] > 0:
            for i in range(len(body)):
                a, b, height = moved(frames[plane], moved(X, read(body, i, 0)))
                if extents[plane, 0, 0] < a < extents[plane, 1, 0] and extents[plane, 0, 1] < b < extents[plane, 1, 1]:
                    least = min(least, height)
    return -least
