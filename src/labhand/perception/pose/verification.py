"""What a depth image says for and against a pose, measured pixel by pixel against a rendering."""

from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints, Mask, Transform
from labhand.geometry.kernels import (
    Lens,
    Vector,
    dot,
    kernel,
    minus,
    plus,
    read,
    scaled,
    subkernel,
    turned,
    unprojected,
)
from labhand.geometry.raster import Patch, render_patch
from labhand.perception.pose.model import PartModel, nearest_views
from labhand.perception.pose.scene import Scene

EMPTY, UNKNOWN, MATCHED, HIDDEN, CONTRADICTED = range(5)
STRIDES = (2, 4, 8)
"""Pixels beyond the matched region at which the measured surface is examined. Sensors differ in how they blur."""


class Evidence(NamedTuple):
    visible: float
    """The share of the part's silhouette that was measured where the part would be: the matched pixels."""
    missing: float
    """The share of the silhouette that has no depth, though it faces the camera."""
    barely_hidden: float
    """Pixels a little in front of the part, for each matched one. A real occluder is mostly well in front."""
    hidden_by_background: float
    contradicted: float
    """Pixels at which the camera saw through the part, for each matched one."""
    clearly_contradicted: float
    overhanging: float
    """The share of the outline at which the camera saw through the part."""
    on_background: float
    """The share of matched pixels that belong to a plane too wide for the part."""
    residual: float
    """The root mean square distance of matched pixels from the part, in tolerances."""
    askew: float
    """The mean of one minus the cosine between measured and rendered normals."""
    curved: float
    """One minus the length of the mean matched normal. A flat patch fits anywhere."""
    leak_near: float
    """The share of the matched region's border where the measured surface carries on, as the part's does not."""
    leak_middle: float
    leak_far: float
    drop_near: float
    """The share of the part's outline where the measured surface falls away too."""
    drop_middle: float
    drop_far: float
    sunk: float
    """The share of the border at which the part passes behind a surface with no step in depth."""
    penetration: float
    """How far the part reaches through the background, in diameters."""
    noise: float
    """Of the sensor, in tolerances."""
    coarseness: float
    """The tolerance, in diameters."""
    pixels: float


class _Sight(NamedTuple):
    """A part as rendered at a pose, and what was measured."""

    patch: Patch
    face_normals: Floats
    X: Transform
    depth: Depth
    normals: Floats


def verify(model: PartModel, scene: Scene, X: Transform) -> tuple[Evidence, Ints]:
    """The evidence on a pose, and the flat indices of the scene's pixels that match it."""
    patch = render_patch(model.mesh, X, scene.intrinsics)
    tolerance, lens = scene.tolerance(X[2, 3]), scene.intrinsics.lens
    area = _silhouette_pixels(model, scene, X, patch)
    sight = _Sight(patch, model.normals, X, scene.smooth, scene.normals)
    state, pixels, centre, surface = _compare_surface(sight, scene.background.mask, lens, tolerance, area)
    border = _compare_border(sight, state, lens, tolerance)
    penetration = max(scene.background.penetration(centre, X, model.extremes) - tolerance, 0)
    context = penetration / model.diameter, scene.noise_at(X[2, 3]) / tolerance, tolerance / model.diameter
    return Evidence._make((*surface, *border, *context, len(pixels))), pixels


def _silhouette_pixels(model: PartModel, scene: Scene, X: Transform, patch: Patch) -> float:
    """Counting what lies outside the image, if the part reaches its edge."""
    rows, columns = patch.window
    if 0 < rows.start < rows.stop < scene.depth.shape[0] and 0 < columns.start < columns.stop < scene.depth.shape[1]:
        return 0.0
    return float(model.areas[nearest_views(X[None])[0]] * scene.intrinsics.fx * scene.intrinsics.fy / X[2, 3] ** 2)


@subkernel
def _facing_camera(face_normals: Floats, face: int, X: Transform, ray: Vector) -> Vector:
    normal = turned(X, read(face_normals, face, 0))
    return scaled(normal, -1.0 if dot(normal, ray) > 0 else 1.0)


@kernel
def _compare_surface(
    sight: _Sight,
    background: Mask,
    lens: Lens,
    tolerance: float,
    least_area: float,
) -> tuple[Ints, Ints, Vector, tuple[float, ...]]:
    (left, top, rendered, face), face_normals, X, depth, normals = sight
    rows, columns = rendered.shape
    state, pixels = np.zeros((rows, columns), np.uint8), np.empty(rows * columns, np.int32)
    matched = 0
    area = excused = missing = barely = behind = contradicted = clearly = overhanging = rim = 0.0
    on_background = squares = askew = inner = 0.0
    normal_sum = point_sum = 0.0, 0.0, 0.0
    for v in range(1, rows - 1):
        for u in range(1, columns - 1):
            z, measured, pixel = rendered[v, u], depth[v + top, u + left], (v + top) * depth.shape[1] + u + left
            if z == 0:
                continue
            ray = unprojected(lens, float(u + left), float(v + top), 1.0)
            normal = _facing_camera(face_normals, face[v, u], X, ray)
            facing = -dot(normal, ray)
            a, b, c, d = rendered[v - 1, u], rendered[v + 1, u], rendered[v, u - 1], rendered[v, u + 1]
            at_edge = min(a, b, c, d) == 0 or max(a, b, c, d) > z + 2 * tolerance
            gap = (measured - z) * max(facing, 0.3) / tolerance
            area, rim = area + 1, rim + at_edge
            if measured == 0:
                state[v, u] = UNKNOWN
                if at_edge or facing < 0.35:
                    excused += 1
                else:
                    missing += 1
            elif gap < -1:
                state[v, u] = HIDDEN
                barely, behind = barely + (gap > -2.5), behind + background[v + top, u + left]
            elif gap > 1 and at_edge:
                state[v, u] = UNKNOWN
                overhanging += 1
            elif gap > 1:
                state[v, u] = CONTRADICTED
                contradicted, clearly = contradicted + 1, clearly + (gap > 3)
            else:
                state[v, u], pixels[matched] = MATCHED, pixel
                matched += 1
                on_background, squares = on_background + background[v + top, u + left], squares + gap * gap
                normal_sum, point_sum = plus(normal_sum, normal), plus(point_sum, scaled(ray, float(z)))
                if not at_edge and normals[pixel, 2] != 0:
                    askew, inner = askew + 1 - dot(normal, read(normals, pixel, 0)), inner + 1
    area, some = max(max(area, least_area) - excused, 1.0), max(float(matched), 1.0)
    return state, pixels[:matched], scaled(point_sum, 1 / some), (
        matched / area, missing / area, barely / some, behind / some, contradicted / some, clearly / some,
        overhanging / max(rim, 1.0), on_background / some, (squares / some) ** 0.5, (askew + 0.3) / (inner + 1),
        1 - dot(normal_sum, normal_sum) ** 0.5 / some,
    )  # fmt: skip


@kernel
def _compare_border(
    sight: _Sight,
    state: Ints,
    lens: Lens,
    tolerance: float,
) -> tuple[float, ...]:
    (left, top, rendered, face), face_normals, X, depth, normals = sight
    rows, columns = rendered.shape
    height, width = depth.shape
    leaks, drops = np.zeros(len(STRIDES)), np.zeros(len(STRIDES))
    border = outline = 1.0
    sunk = 0.0
    for v in range(1, rows - 1):
        for u in range(1, columns - 1):
            if rendered[v, u] == 0:
                continue
            for du, dv in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                neighbour = state[v + dv, u + du]
                ends = neighbour == EMPTY or rendered[v + dv, u + du] > rendered[v, u] + 4 * tolerance
                if not ends and (neighbour < HIDDEN or state[v, u] != MATCHED):
                    continue
                outline += ends
                # Sensors lose or blur the last pixels of a surface.
                inner_u, inner_v = u, v
                for _ in range(3):
                    if state[inner_v, inner_u] == UNKNOWN or state[inner_v, inner_u] == CONTRADICTED:
                        inner_u, inner_v = inner_u - du, inner_v - dv
                if state[inner_v, inner_u] != MATCHED:
                    continue
                border += 1
                inner = unprojected(
                    lens, float(inner_u + left), float(inner_v + top), float(rendered[inner_v, inner_u])
                )
                normal = _facing_camera(face_normals, face[inner_v, inner_u], X, inner)
                for index in range(len(STRIDES)):
                    outer_u, outer_v = u + STRIDES[index] * du, v + STRIDES[index] * dv
                    column, row = outer_u + left, outer_v + top
                    if not (0 <= column < width and 0 <= row < height):
                        continue
                    if depth[row, column] == 0:
                        drops[index] += 0.7 * ends
                        continue
                    offset = minus(unprojected(lens, float(column), float(row), float(depth[row, column])), inner)
                    on_part = 0 <= outer_u < columns and 0 <= outer_v < rows and state[outer_v, outer_u] == MATCHED
                    level = abs(dot(offset, normal)) < 0.7 * tolerance
                    if level and not on_part and dot(normal, read(normals, row * width + column, 0)) > 0.85:
                        leaks[index] += 1
                    elif ends:
                        drops[index] += offset[2] > 0.7 * tolerance
                    elif index == 0 and neighbour == HIDDEN and not on_part:
                        sunk += offset[2] > -2.5 * tolerance
    return (
        leaks[0] / border, leaks[1] / border, leaks[2] / border,
        drops[0] / outline, drops[1] / outline, drops[2] / outline, sunk / border,
    )  # fmt: skip
