"""Flat regions too wide to belong to the part: tables, floors and bin walls."""

from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints, Mask
from labhand.geometry.kernels import Lens, dot, kernel, minus, plus, read, scaled, unit, unprojected

SAME_PLANE = 0.94
FITTED_PIXELS = 1500
MOST_PLANES = 8


class Background(NamedTuple):
    mask: Mask
    frames: Floats
    """N×3×4: camera coordinates to two along each of the largest planes and the height above it."""
    extents: Floats
    """N×2×2: the lowest and highest coordinates along each plane that were seen."""

    def penetration(self, seen: Floats, body: Floats) -> float:
        """How deep the points of a `body` reach through a plane that the point `seen` of it is in front of."""
        places = self.frames[:, :, :3] @ body.T + self.frames[:, :, 3:]
        within = (places[:, :2] > self.extents[:, 0, :, None]) & (places[:, :2] < self.extents[:, 1, :, None])
        in_front = self.frames[:, 2, :3] @ seen + self.frames[:, 2, 3] > 0
        return float(-(places[:, 2] * within.all(axis=1) * in_front[:, None]).min(initial=0))


def find_background(depth: Depth, normals: Floats, lens: Lens, tolerance: float, widest: float) -> Background:
    pixels, bounds = _wide_regions(depth, normals, lens, tolerance, widest)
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
        # A strip, such as the rim of a bin, fixes no plane and hides no part.
        if spreads[1] < (0.1 * widest) ** 2:
            continue
        axes = axes.T[::-1] * -np.sign(axes[:, 0] @ points.mean(axis=0))
        frames.append(np.column_stack([axes, -axes @ points.mean(axis=0)]))
        along = points @ axes[:2].T + frames[-1][:2, 3]
        extents.append([along.min(axis=0), along.max(axis=0)])
        _release_raised(mask, region, depth, lens, *_fit_bowed_plane(x, y, z))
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
def _wide_regions(depth: Depth, normals: Floats, lens: Lens, tolerance: float, widest: float) -> tuple[Ints, Ints]:
    """The flat pixel indices of all connected flat regions wider than `widest`, and where each region's begin."""
    height, width = depth.shape
    taken = np.zeros(height * width, np.uint8)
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
            queue[head], taken[seed], tail = seed, 1, head + 1
            while head < tail:
                from_v, from_u = divmod(np.uint32(queue[head]), np.uint32(width))
                head += 1
                if head - first < 64 or head % 32 == 0:
                    normal, centre = unit(normal_sum), scaled(point_sum, 1.0 / (tail - first))
                for du, dv in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                    u, v = np.int64(from_u) + du, np.int64(from_v) + dv
                    if not (0 <= u < width and 0 <= v < height) or taken[v * width + u]:
                        continue
                    facing = read(normals, v * width + u, 0)
                    point = unprojected(lens, float(u), float(v), float(depth[v, u]))
                    if dot(facing, normal) < SAME_PLANE or abs(dot(minus(point, centre), normal)) > tolerance:
                        continue
                    queue[tail], taken[v * width + u] = v * width + u, 1
                    tail += 1
                    normal_sum, point_sum = plus(normal_sum, facing), plus(point_sum, point)
                    low = min(low[0], point[0]), min(low[1], point[1]), min(low[2], point[2])
                    high = max(high[0], point[0]), max(high[1], point[1]), max(high[2], point[2])
            if max(minus(high, low)) > widest and tail - first > 16:
                regions += 1
                bounds[regions] = tail
    return queue[: bounds[regions]], bounds[: regions + 1]
