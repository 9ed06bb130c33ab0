"""How well a depth image bears a pose out, judged pixel by pixel against a rendering."""

from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints, Transform
from labhand.geometry.kernels import Lens, dot, kernel, minus, read, turned, unprojected
from labhand.geometry.raster import render_patch
from labhand.perception.pose.model import PartModel
from labhand.perception.pose.scene import Scene

EMPTY, UNKNOWN, HIDDEN, MATCHED, CONTRADICTED = range(5)
STRIDE = 3
"""Pixels beyond the matched region at which the measured surface must have ended."""


class Evidence(NamedTuple):
    pixels: Ints
    """Flat indices of the scene's pixels that lie on the part."""
    visible: float
    """The share of the part's image that was measured where the part would be."""
    fit: float
    """How closely those pixels agree, in depth and in normal."""
    contradicted: float
    """Pixels where the camera saw through the part, for each that matches."""
    leaking: float
    """The share of the matched region's border where the measured surface carries on, as the part's does not."""
    outlined: float
    """The share of the part's outline where the measured surface ends too."""

    @property
    def score(self) -> float:
        seen = self.visible**0.5 * self.outlined**0.3
        return float(seen * self.fit * np.exp(-5 * self.contradicted - 2 * self.leaking))


def verify(model: PartModel, scene: Scene, X: Transform) -> Evidence:
    patch = render_patch(model.mesh, X, scene.intrinsics)
    tolerance = scene.tolerance(model.diameter, X[2, 3])
    return Evidence(*_compare(*patch, model.normals, X, scene.smooth, scene.normals, scene.intrinsics.lens, tolerance))


@kernel
def _compare(
    left: int,
    top: int,
    rendered: Depth,
    face: Ints,
    face_normals: Floats,
    X: Transform,
    depth: Depth,
    normals: Floats,
    lens: Lens,
    tolerance: float,
) -> tuple[Ints, float, float, float, float, float]:
    rows, columns = rendered.shape
    height, width = depth.shape
    state = np.zeros((rows + 2 * STRIDE, columns + 2 * STRIDE), np.uint8)
    pixels = np.empty(rows * columns, np.int32)
    matched = 0
    expected = fit = contradicted = 0.0
    for v in range(1, rows - 1):
        for u in range(1, columns - 1):
            z = rendered[v, u]
            if z == 0:
                continue
            ray = unprojected(lens, float(u + left), float(v + top), 1.0)
            normal = turned(X, read(face_normals, face[v, u], 0))
            facing = dot(normal, ray)
            measured, pixel = depth[v + top, u + left], (v + top) * width + u + left
            a, b, c, d = rendered[v - 1, u], rendered[v + 1, u], rendered[v, u - 1], rendered[v, u + 1]
            at_edge = min(a, b, c, d) == 0 or max(a, b, c, d) > z + 2 * tolerance
            gap = (measured - z) * max(abs(facing), 0.3) / tolerance
            kind = UNKNOWN
            if measured == 0:
                expected += 0.0 if at_edge or abs(facing) < 0.35 else 0.5
            elif gap < -1:
                kind, expected = HIDDEN, expected + 1
            elif gap > 1:
                if not at_edge:
                    kind, expected, contradicted = CONTRADICTED, expected + 1, contradicted + min(gap - 0.75, 1.0)
            else:
                agreement = dot(normal, read(normals, pixel, 0)) * (-1.0 if facing > 0 else 1.0)
                kind, expected, pixels[matched] = MATCHED, expected + 1, pixel
                matched += 1
                fit += (1 - gap * gap) * (1.0 if at_edge else min(max((agreement - 0.5) / 0.35, 0.0), 1.0))
            state[v + STRIDE, u + STRIDE] = kind

    border = leaks = outline = outlined = 0.0
    for v in range(1, rows - 1):
        for u in range(1, columns - 1):
            if rendered[v, u] == 0:
                continue
            for du, dv in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                ends = rendered[v + dv, u + du] == 0
                inner_u, inner_v = u, v
                if ends:
                    outline += 1
                    # Sensors lose or blur the last pixels of a surface.
                    for _ in range(2):
                        if state[inner_v + STRIDE, inner_u + STRIDE] == UNKNOWN:
                            inner_u, inner_v = inner_u - du, inner_v - dv
                elif state[v + dv + STRIDE, u + du + STRIDE] == MATCHED:
                    continue
                if state[inner_v + STRIDE, inner_u + STRIDE] != MATCHED:
                    continue
                outer_u, outer_v = u + STRIDE * du, v + STRIDE * dv
                beyond = state[outer_v + STRIDE, outer_u + STRIDE]
                if not ends and (beyond == MATCHED or beyond == UNKNOWN or beyond == EMPTY):
                    continue
                inner_u, inner_v, outer_u, outer_v = inner_u + left, inner_v + top, outer_u + left, outer_v + top
                if not (0 <= outer_u < width and 0 <= outer_v < height):
                    continue
                border += 1
                inner = unprojected(lens, float(inner_u), float(inner_v), float(depth[inner_v, inner_u]))
                outer = unprojected(lens, float(outer_u), float(outer_v), float(depth[outer_v, outer_u]))
                normal, outer_normal = (
                    read(normals, inner_v * width + inner_u, 0),
                    read(normals, outer_v * width + outer_u, 0),
                )
                offset = minus(outer, inner)
                level = abs(dot(offset, normal)) + abs(dot(offset, outer_normal)) < tolerance
                if beyond != MATCHED and level and dot(normal, outer_normal) > 0.87:
                    leaks += 1
                elif ends:
                    outlined += 1.0 if outer[2] == 0 or offset[2] > -tolerance else 0.3
    some = max(float(matched), 1.0)
    return (
        pixels[:matched],
        matched / max(expected, 1.0),
        fit / some,
        contradicted / some,
        leaks / max(border, 1.0),
        outlined / max(outline, 1.0),
    )
