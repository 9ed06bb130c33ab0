"""Projective ICP: a view of the part is drawn onto the depth image, by its surface and by its outline.

The outline fixes what a surface cannot: a plate's place in its own plane, or a tube's along its axis.
"""

import math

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
    best, offset = 0.0, NO_EDGE
    inner_z = inner_place = 0.0
    for s in range(-span, span + 1):
        column, row = np.uint32(u + s * du + 0.5), np.uint32(v + s * dv + 0.5)
        z = float(depth[row, column])
        if z == 0 and s < span:
            continue
        place = (column - u) * du + (row - v) * dv
        fall = z - inner_z if z > 0 else jump * (place - inner_place) / 2
        if fall > jump and -0.12 * size - reach < inner_z - point[2] < reach + jump:
            # The edge lies somewhere in a gap of missing depth, and a wide gap is a shadow beyond it.
            edge = inner_place + min((place - inner_place) / 2, 1.5)
            strength = min(fall, 4 * jump) / (span + abs(edge) * 2)
            if strength > best:
                best, offset = strength, edge * pixel
        inner_z, inner_place = z, place
    return offset


@kernel
def align(
    poses: Floats,
    views: Ints,
    surfaces: Floats,
    outlines: Floats,
    surface_count: int,
    outline_count: int,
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
    rows, system = np.empty((8, surface_count + outline_count), np.float32), np.empty((6, 7))
    height, width = depth.shape
    for index in range(len(poses)):
        X: Transform = poses[index]
        surface, outline = surfaces[views[index]], outlines[views[index]]
        for reach in reaches:
            count, pivot = 0, origin(X)
            for i in range(surface_count):
                point = moved(X, read(surface, i, 0))
                u, v = projected(lens, point)
                if not (0 <= u < width - 1 and 0 <= v < height - 1):
                    continue
                column, row = int(u + 0.5), int(v + 0.5)
                z = float(depth[row, column])
                if abs(z - point[2]) > 2.5 * reach:
                    continue
                normal = turned(X, read(surface, i, 3))
                if len(normals) and dot(normal, read(normals, row * width + column, 0)) < 0.6:
                    continue
                residual = dot(minus(unprojected(lens, float(column), float(row), z), point), normal)
                add_row(rows, count, minus(point, pivot), normal, residual, tukey(residual, reach))
                count += 1
            if count < 6:
                break
            for i in range(outline_count):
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
    views: Ints,
    surfaces: Floats,
    outlines: Floats,
    surface_count: int,
    outline_count: int,
    depth: Depth,
    normals: Floats,
    free: Mask,
    lens: Lens,
    tolerance: float,
    jump: float,
    size: float,
) -> tuple[Floats, Ints]:
    """A quick rating of each pose, and the pixel that each of its points matches (−1 for none) among the `free`."""
    ratings, matches = np.zeros(len(poses)), np.full((len(poses), surface_count), -1, np.int32)
    height, width = depth.shape
    for index in range(len(poses)):
        X: Transform = poses[index]
        surface, outline = surfaces[views[index]], outlines[views[index]]
        fit = edges = 0.0
        for i in range(surface_count):
            point = moved(X, read(surface, i, 0))
            u, v = projected(lens, point)
            if not (0 <= u < width - 1 and 0 <= v < height - 1):
                continue
            column, row = int(u + 0.5), int(v + 0.5)
            if depth[row, column] == 0:
                continue
            normal = turned(X, read(surface, i, 3))
            gap = (depth[row, column] - point[2]) * max(-dot(normal, point) / point[2], 0.3) / tolerance
            if gap > 1:
                fit -= min(gap - 1, 1.5)
            elif gap > -1 and free[row, column] and dot(normal, read(normals, row * width + column, 0)) > 0.75:
                fit += 1 - 0.5 * gap * gap
                matches[index, i] = row * width + column
        if fit > 0:
            for i in range(outline_count):
                point, outward = moved(X, read(outline, i, 0)), turned(X, read(outline, i, 3))
                offset = _edge_offset(depth, lens, point, outward, tolerance, jump, size)
                edges += math.sqrt(tukey(offset, tolerance + 2 * point[2] / lens[0]))
        ratings[index] = fit / surface_count * (0.3 + 0.7 * edges / max(outline_count, 1))
    return ratings, matches
