"""Depth images of a mesh, rendered on the CPU."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labhand.geometry.arrays import Depth, Floats, Ints, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.kernels import Lens, kernel, moved, projected, read, write
from labhand.geometry.mesh import Mesh

NEAR = 1e-3
"""Triangles that come closer to the camera than this are left out."""
MARGIN = 2
"""Empty pixels around a patch, where the image has room for them."""


class Patch(NamedTuple):
    """The rectangle of an image that a mesh covers."""

    left: int
    top: int
    depth: Depth
    face: NDArray[np.int32]
    """The triangle seen at each pixel; −1 where there is none."""

    @property
    def window(self) -> tuple[slice, slice]:
        rows, columns = self.depth.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)


def render_patch(mesh: Mesh, X_camera_mesh: Transform, intrinsics: Intrinsics) -> Patch:
    """Both sides of each triangle are drawn, so winding and holes do not matter."""
    vertices, faces = np.ascontiguousarray(mesh.vertices, np.float64), np.ascontiguousarray(mesh.faces, np.int64)
    X = np.ascontiguousarray(X_camera_mesh, np.float64)
    return Patch(*_rasterise(vertices, faces, X, intrinsics.lens, intrinsics.width, intrinsics.height))


def render_depth(mesh: Mesh, X_camera_mesh: Transform, intrinsics: Intrinsics) -> Depth:
    depth = np.zeros((intrinsics.height, intrinsics.width), np.float32)
    patch = render_patch(mesh, X_camera_mesh, intrinsics)
    depth[patch.window] = patch.depth
    return depth


@kernel
def _rasterise(
    vertices: Floats, faces: Ints, X: Transform, lens: Lens, width: int, height: int
) -> tuple[int, int, Depth, NDArray[np.int32]]:
    screen = np.empty((len(vertices), 3))
    u_min, v_min, u_max, v_max = float(width), float(height), 0.0, 0.0
    for i in range(len(vertices)):
        point = moved(X, read(vertices, i, 0))
        u, v = projected(lens, point)
        write(screen, i, 0, (u, v, 1.0 / point[2] if point[2] > NEAR else -1.0))
        if point[2] > NEAR:
            u_min, v_min, u_max, v_max = min(u_min, u), min(v_min, v), max(u_max, u), max(v_max, v)
    left, top = int(max(u_min - MARGIN, 0.0)), int(max(v_min - MARGIN, 0.0))
    columns = max(int(min(u_max + MARGIN + 1, float(width))) - left, 0)
    rows = max(int(min(v_max + MARGIN + 1, float(height))) - top, 0)

    # Inverse depth is linear across a triangle's image, and larger is nearer.
    depth = np.zeros((rows, columns), np.float32)
    face = np.full((rows, columns), -1, np.int32)
    for f in range(len(faces)):
        a, b, c = read(screen, faces[f, 0], 0), read(screen, faces[f, 1], 0), read(screen, faces[f, 2], 0)
        first = max(math.ceil(min(a[1], b[1], c[1])), top)
        last = min(math.floor(max(a[1], b[1], c[1])), top + rows - 1)
        if first > last or math.ceil(min(a[0], b[0], c[0])) > max(a[0], b[0], c[0]) or min(a[2], b[2], c[2]) < 0:
            continue
        if a[1] > b[1]:
            a, b = b, a
        if b[1] > c[1]:
            b, c = c, b
        if a[1] > b[1]:
            a, b = b, a
        area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
        if abs(area) < 1e-9:
            continue
        per_u = ((b[2] - a[2]) * (c[1] - a[1]) - (c[2] - a[2]) * (b[1] - a[1])) / area
        per_v = ((c[2] - a[2]) * (b[0] - a[0]) - (b[2] - a[2]) * (c[0] - a[0])) / area
        long_slope = (c[0] - a[0]) / (c[1] - a[1])
        upper_slope = (b[0] - a[0]) / max(b[1] - a[1], 1e-12)
        lower_slope = (c[0] - b[0]) / max(c[1] - b[1], 1e-12)
        for row in range(first, last + 1):
            long_side = a[0] + (row - a[1]) * long_slope
            short_side = b[0] + (row - b[1]) * (upper_slope if row < b[1] else lower_slope)
            start = max(math.ceil(min(long_side, short_side) - 1e-7), left)
            stop = min(math.floor(max(long_side, short_side) + 1e-7), left + columns - 1)
            for column in range(start, stop + 1):
                inverse = a[2] + (column - a[0]) * per_u + (row - a[1]) * per_v
                if inverse > depth[row - top, column - left]:
                    depth[row - top, column - left] = inverse
                    face[row - top, column - left] = f
    for row in range(rows):
        for column in range(columns):
            if depth[row, column] > 0:
                depth[row, column] = 1.0 / depth[row, column]
    return left, top, depth, face
