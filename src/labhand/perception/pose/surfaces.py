"""From raw depth to smooth depth and normals."""

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Mask
from labhand.geometry.kernels import Lens, kernel, read, unit, unprojected, write

STEEPEST = 2.5
"""Neighbours whose depth differs by more than this many times their distance apart are on another surface."""


@kernel
def binned(depth: Depth, factor: int, focal: float, noise: float) -> Depth:
    """The mean of each block, taken on one side of any edge that crosses it."""
    result = np.zeros((depth.shape[0] // factor, depth.shape[1] // factor), np.float32)
    for v in range(result.shape[0]):
        for u in range(result.shape[1]):
            # Alternating the pixel that picks the side keeps edges in place on average.
            middle = (factor - (u + v) % 2) // 2
            side = depth[v * factor + middle, u * factor + middle]
            gate = 5 * noise + STEEPEST * factor * side / focal
            total, count = 0.0, 0
            for row in range(v * factor, (v + 1) * factor):
                for column in range(u * factor, (u + 1) * factor):
                    if depth[row, column] > 0 and abs(depth[row, column] - side) < gate:
                        total, count = total + depth[row, column], count + 1
            if side > 0:
                result[v, u] = total / count
    return result


@kernel
def fit_planes(padded: Depth, radius: int, lens: Lens, noise: float) -> tuple[Depth, Floats]:
    """Smooth depth, and normals by flat pixel index (zero where unknown), of an image padded by `radius`."""
    height, width = padded.shape[0] - 2 * radius, padded.shape[1] - 2 * radius
    smooth, normals = np.zeros((height, width), np.float32), np.zeros((height * width, 3), np.float32)
    # A whole row at a time, a few sums to a loop, so that the loops vectorise.
    sums, row_sums = np.zeros((9, width), np.float32), np.zeros((5, width), np.float32)
    one, zero = np.float32(1), np.float32(0)
    for v in range(height):
        centre = padded[v + radius, radius:]
        sums.fill(0)
        for dv in range(-radius, radius + 1):
            row_sums.fill(0)
            n, su, suu, sz, suz = row_sums[0], row_sums[1], row_sums[2], row_sums[3], row_sums[4]
            for du in range(-radius, radius + 1):
                other, a = padded[v + radius + dv, radius + du :], np.float32(du)
                slope = np.float32(min((du * du + dv * dv) ** 0.5, 1.5) * STEEPEST / lens[0])
                floor = np.float32(2.5 * noise)
                for u in range(width):
                    dz = other[u] - centre[u]
                    weight = one if abs(dz) < floor + slope * centre[u] else zero
                    n[u] += weight
                    su[u] += weight * a
                    suu[u] += weight * a * a
                    sz[u] += weight * dz
                    suz[u] += weight * dz * a
            b = np.float32(dv)
            for target, source, power in (
                (0, 0, 0),
                (1, 1, 0),
                (2, 0, 1),
                (3, 2, 0),
                (4, 1, 1),
                (5, 0, 2),
                (6, 3, 0),
                (7, 4, 0),
                (8, 3, 1),
            ):
                into, part, factor = sums[target], row_sums[source], one if power == 0 else b if power == 1 else b * b
                for u in range(width):
                    into[u] += part[u] * factor
        for u in range(width):
            if centre[u] == 0:
                continue
            count = sums[0, u]
            mean_u, mean_v, mean_z = sums[1, u] / count, sums[2, u] / count, sums[6, u] / count
            uu, vv = sums[3, u] / count - mean_u * mean_u, sums[5, u] / count - mean_v * mean_v
            uv = sums[4, u] / count - mean_u * mean_v
            uz, vz = sums[7, u] / count - mean_u * mean_z, sums[8, u] / count - mean_v * mean_z
            determinant = uu * vv - uv * uv
            smooth[v, u] = centre[u]
            if count >= 6 and determinant > 0.1:
                per_u, per_v = (uz * vv - vz * uv) / determinant, (vz * uu - uz * uv) / determinant
                smooth[v, u] += mean_z - per_u * mean_u - per_v * mean_v
                away = smooth[v, u] + (u - lens[2]) * per_u + (v - lens[3]) * per_v
                write(normals, v * width + u, 0, unit((per_u * lens[0], per_v * lens[1], -away)))
    return smooth, normals


@kernel
def oriented_points(
    depth: Depth, rough: Depth, normals: Floats, mask: Mask, lens: Lens, jump: float
) -> tuple[Floats, Floats]:
    """The masked pixels as oriented points, and those at which a surface ends, facing out across the line of sight.

    A wall that runs along the line of sight goes unmeasured, but the edge above it shows where it is.
    """
    height, width = depth.shape
    points, edges = np.empty((height * width, 6), np.float32), np.empty((height * width, 6), np.float32)
    count = edge_count = 0
    for v in range(3, height - 3):
        for u in range(3, width - 3):
            if not mask[v, u] or depth[v, u] == 0:
                continue
            point = unprojected(lens, float(u), float(v), float(depth[v, u]))
            if normals[v * width + u, 2] != 0:
                write(points, count, 0, point)
                write(points, count, 3, read(normals, v * width + u, 0))
                count += 1
            beyond = point[2] + jump + 2 * point[2] / lens[0]
            a, b, c, d = rough[v - 1, u], rough[v + 1, u], rough[v, u - 1], rough[v, u + 1]
            if min(a, b, c, d) > 0 and max(a, b, c, d) < beyond:
                continue
            du = dv = 0.0
            for row in range(-3, 4):
                for column in range(-3, 4):
                    z = rough[v + row, u + column]
                    if row * row + column * column <= 10 and (z == 0 or z > beyond):
                        du, dv = du + column, dv + row
            if du * du + dv * dv > 15**2:
                write(edges, edge_count, 0, point)
                write(edges, edge_count, 3, unit((du, dv, -(du * point[0] + dv * point[1]) / point[2])))
                edge_count += 1
    return points[:count], edges[:edge_count]


def depth_noise(depth: Depth, span: int) -> tuple[float, float]:
    """The standard deviation of depth about a smooth surface, and the depth at which that holds.

    It compares pixels `span` apart, since stereo noise is smooth over several and neighbours would understate it.
    """
    stride = max(1, int(np.sqrt(depth.size / 20_000)))
    reach = max(depth.shape[1] - 3 * span, 0)
    samples = np.stack([depth[::stride, step * span : step * span + reach : stride].ravel() for step in range(4)])
    samples = samples[:, (samples > 0).all(axis=0)]
    if not samples.size:
        return 0.0, 1.0
    typical = float(np.median(samples[1]))
    # A third difference is blind to slope and to curvature.
    wobbles = np.abs(np.array([1, -3, 3, -1]) @ (1 / samples)) * typical**2 / np.sqrt(20)
    # Edges make the large ones. A trimmed mean, unlike a median, also copes with coarse depth steps.
    sigma = float(np.quantile(wobbles, 0.6)) + 1e-6
    for _ in range(4):
        sigma = 1.1 * float(np.sqrt(np.mean(wobbles[wobbles <= 2.5 * sigma] ** 2))) + 1e-6
    return sigma, typical
