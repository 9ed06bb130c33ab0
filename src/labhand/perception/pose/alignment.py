"""Projective ICP: a view of the part is drawn onto the depth image, by its surface and by its outline.

The outline fixes what a surface cannot: a plate's place in its own plane, or a tube's along its axis.
The inner loops avoid branches, which wrong poses make unpredictable.
"""

import math
from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints, Mask, Transform
from labhand.geometry.kernels import (
    Lens,
    Vector,
    dot,
    kernel,
    minus,
    moved,
    origin,
    projected,
    read,
    subkernel,
    turned,
    unit,
    unprojected,
)
from labhand.perception.pose.gauss_newton import add_row, step, tukey

OUTLINE_WEIGHT = 0.5
NO_EDGE = 1e3


class Views(NamedTuple):
    """Views of a part, which of them each pose takes, and how many of their points count."""

    nearest: Ints
    surfaces: Floats
    outlines: Floats
    surface_count: int
    outline_count: int


@subkernel
def _look_up(depth: Depth, lens: Lens, point: Vector) -> tuple[int, int, float]:
    """The column, row and measured depth at a point; the depth is 0 outside the image."""
    u, v = projected(lens, point)
    nearest_u, nearest_v = min(max(u, 0.0), depth.shape[1] - 1.0), min(max(v, 0.0), depth.shape[0] - 1.0)
    column, row = np.uint32(nearest_u + 0.5), np.uint32(nearest_v + 0.5)
    return column, row, depth[row, column] * ((u == nearest_u) & (v == nearest_v))  # type: ignore[return-value]


@subkernel
def _edge_offset(
    depth: Depth, lens: Lens, point: Vector, outward: Vector, reach: float, jump: float, size: float
) -> float:
    """How far along `outward` the image falls away from about the depth of `point`."""
    u, v = projected(lens, point)
    pixel = point[2] / lens[0]
    span = int(reach / pixel) + 2
    if not (span <= u < depth.shape[1] - span - 1 and span <= v < depth.shape[0] - span - 1):
        return NO_EDGE
    du, dv, _ = unit(
        (outward[0] * point[2] - point[0] * outward[2], outward[1] * point[2] - point[1] * outward[2], 0.0)
    )
    jump = max(jump, 2 * pixel)
    nearest, farthest = point[2] - 0.12 * size - reach, point[2] + reach + jump
    best = inner_z = 0.0
    inner = before = after = -span
    for s in range(-span, span + 1):
        z = depth[np.uint32(v + s * dv + 0.5), np.uint32(u + s * du + 0.5)]
        fall = z - inner_z if z > 0 else jump * (s - inner) / 2 * (s == span)
        strength = min(fall, 4 * jump) * (1 - 0.7 * abs(inner + 0.5) / span)
        better = (fall > jump) & (nearest < inner_z) & (inner_z < farthest) & (strength > best)
        best, before, after = (strength, inner, s) if better else (best, before, after)
        inner_z, inner = (float(z), s) if z > 0 else (inner_z, inner)
    if best == 0:
        return NO_EDGE
    inside = (int(u + before * du + 0.5) - u) * du + (int(v + before * dv + 0.5) - v) * dv
    outside = (int(u + after * du + 0.5) - u) * du + (int(v + after * dv + 0.5) - v) * dv
    # The edge lies somewhere in a gap of missing depth, and a wide gap is a shadow beyond it.
    return (inside + min((outside - inside) / 2, 1.5)) * pixel


@kernel
def align(
    poses: Floats,
    views: Views,
    depth: Depth,
    normals: Floats,
    lens: Lens,
    reaches: Floats,
    jump: float,
    size: float,
) -> None:
    """Refine each pose in place against the first points of its view, with one step for each of the `reaches`.

    `normals` may be empty, which spares the check that surfaces face the same way.
    """
    rows, system = np.empty((8, views.surface_count + views.outline_count), np.float32), np.empty((6, 7))
    width = depth.shape[1]
    for index in range(len(poses)):
        X: Transform = poses[index]
        surface, outline = views.surfaces[views.nearest[index]], views.outlines[views.nearest[index]]
        for reach in reaches:
            count, pivot = 0, origin(X)
            for i in range(views.surface_count):
                point, normal = moved(X, read(surface, i, 0)), turned(X, read(surface, i, 3))
                column, row, z = _look_up(depth, lens, point)
                residual = dot(minus(unprojected(lens, float(column), float(row), z), point), normal)
                add_row(rows, count, minus(point, pivot), normal, residual, tukey(residual, reach))
                agrees = dot(normal, read(normals, np.uint32(row * width + column), 0)) > 0.6 if len(normals) else True
                count += agrees & (abs(z - point[2]) < 2.5 * reach)
            if count < 6:
                break
            for i in range(views.outline_count):
                point, outward = moved(X, read(outline, i, 0)), turned(X, read(outline, i, 3))
                offset = _edge_offset(depth, lens, point, outward, reach, jump, size)
                if offset != NO_EDGE:
                    weight = OUTLINE_WEIGHT * tukey(offset, reach + 2 * point[2] / lens[0])
                    add_row(rows, count, minus(point, pivot), outward, offset, weight)
                    count += 1
            step(rows, count, system, X, pivot, size)


@kernel
def rate(
    poses: Floats,
    views: Views,
    depth: Depth,
    normals: Floats,
    free: Mask,
    lens: Lens,
    tolerance: float,
    jump: float,
    size: float,
) -> tuple[Floats, Ints]:
    """A quick rating of each pose, and the pixel that each of its points matches (−1 for none) among the `free`."""
    ratings, matches = np.zeros(len(poses)), np.full((len(poses), views.surface_count), -1, np.int32)
    width = depth.shape[1]
    for index in range(len(poses)):
        X: Transform = poses[index]
        surface, outline = views.surfaces[views.nearest[index]], views.outlines[views.nearest[index]]
        fit = edges = 0.0
        for i in range(views.surface_count):
            point, normal = moved(X, read(surface, i, 0)), turned(X, read(surface, i, 3))
            column, row, z = _look_up(depth, lens, point)
            pixel = np.uint32(row * width + column)
            gap = (z - point[2]) * max(-dot(normal, point) / point[2], 0.3) / tolerance
            matched = (abs(gap) < 1) & free[row, column] & (dot(normal, read(normals, pixel, 0)) > 0.75)
            fit += matched * (1 - 0.5 * gap * gap) - min(max(gap - 1, 0.0), 1.5)
            matches[index, i] = matched * (np.int64(pixel) + 1) - 1
        if fit > 0.12 * views.surface_count:
            for i in range(views.outline_count):
                point, outward = moved(X, read(outline, i, 0)), turned(X, read(outline, i, 3))
                offset = _edge_offset(depth, lens, point, outward, tolerance, jump, size)
                edges += math.sqrt(tukey(offset, tolerance + 2 * point[2] / lens[0]))
        ratings[index] = fit / views.surface_count * (0.3 + 0.7 * edges / max(views.outline_count, 1))
    return ratings, matches
