"""What a camera sees of a part: points on its visible surface and on its outline."""

from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.kernels import (
    Lens,
    dot,
    kernel,
    minus,
    origin,
    read,
    scaled,
    turned,
    turned_back,
    unit,
    unprojected,
    write,
)
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_patch
from labhand.geometry.transforms import transform

GOLDEN = 0.6180339887498949
OUTLINE_STEP = 8
"""A step in depth of this many pixel widths is an outline within the part."""
STORED_VIEW_PIXELS = 96


class View(NamedTuple):
    """Oriented points in the part's frame, in an order that spreads any first few of them evenly."""

    surface: Floats
    outline: Floats
    """Directions point out of the silhouette, across the line of sight."""
    area: float
    """Of the silhouette, across the line of sight."""


def view_of(
    mesh: Mesh, normals: Floats, X_camera_part: Transform, intrinsics: Intrinsics, surface: int, outline: int
) -> View:
    """At most `surface` and `outline` points."""
    patch = render_patch(mesh, X_camera_part, intrinsics)
    area = np.count_nonzero(patch.depth) * X_camera_part[2, 3] ** 2 / (intrinsics.fx * intrinsics.fy)
    return View(*_sample(*patch, normals, X_camera_part, intrinsics.lens, surface, outline), area)


def view_from(direction: Floats, mesh: Mesh, normals: Floats, surface: int, outline: int) -> View:
    """Exactly `surface` and `outline` points, as seen from far away along `direction`."""
    radius = float(np.sqrt(np.einsum("ij,ij->i", mesh.vertices, mesh.vertices).max()))
    across = np.cross(direction, np.eye(3)[np.argmin(np.abs(direction))])
    across /= np.linalg.norm(across)
    X_camera_part = transform([across, np.cross(across, direction), -direction], (0, 0, 20 * radius))
    size, focal = STORED_VIEW_PIXELS + 12, 10.0 * STORED_VIEW_PIXELS
    camera = Intrinsics(size, size, focal, focal, size / 2, size / 2)
    view = view_of(mesh, normals, X_camera_part, camera, surface, outline)
    return View(np.resize(view.surface, (surface, 6)), np.resize(view.outline, (outline, 6)), view.area)


@kernel
def _sample(
    left: int, top: int, depth: Depth, face: Ints, normals: Floats, X: Transform, lens: Lens, most: int, most_rim: int
) -> tuple[Floats, Floats]:
    rows, columns = depth.shape
    covered, rim = np.empty(rows * columns, np.int64), np.empty(rows * columns, np.int64)
    count = rim_count = 0
    for v in range(1, rows - 1):
        for u in range(1, columns - 1):
            if depth[v, u] > 0:
                covered[count] = v * columns + u
                count += 1
                a, b, c, d = depth[v - 1, u], depth[v + 1, u], depth[v, u - 1], depth[v, u + 1]
                if min(a, b, c, d) == 0 or max(a, b, c, d) > depth[v, u] * (1 + OUTLINE_STEP / lens[0]):
                    rim[rim_count] = v * columns + u
                    rim_count += 1

    surface = np.empty((min(most, count), 6), np.float32)
    for i in range(len(surface)):
        v, u = divmod(covered[int((i * GOLDEN) % 1.0 * count)], columns)
        point = unprojected(lens, float(u + left), float(v + top), float(depth[v, u]))
        normal = read(normals, face[v, u], 0)
        write(surface, i, 0, turned_back(X, minus(point, origin(X))))
        write(surface, i, 3, scaled(normal, -1.0 if dot(turned(X, normal), point) > 0 else 1.0))

    outline = np.empty((min(most_rim, rim_count), 6), np.float32)
    for i in range(len(outline)):
        v, u = divmod(rim[int((i * GOLDEN) % 1.0 * rim_count)], columns)
        du = dv = 0.0
        for row in range(max(v - 2, 0), min(v + 3, rows)):
            for column in range(max(u - 2, 0), min(u + 3, columns)):
                if depth[row, column] == 0 or depth[row, column] > depth[v, u] * (1 + OUTLINE_STEP / lens[0]):
                    du, dv = du + column - u, dv + row - v
        du, dv, _ = unit((du, dv, 0.0))
        point = unprojected(lens, u + left + 0.45 * du, v + top + 0.45 * dv, float(depth[v, u]))
        outward = unit((du, dv, -(du * point[0] + dv * point[1]) / point[2]))
        write(outline, i, 0, turned_back(X, minus(point, origin(X))))
        write(outline, i, 3, turned_back(X, outward))
    return surface, outline
