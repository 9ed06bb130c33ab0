"""Fitting a mesh to a depth image by rendering it: surfaces fix what faces the camera, and outlines fix the rest.

Every pixel counts, and each is compared along its own ray, so a millimetre of noise averages out to a tenth.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints, Transform
from labhand.geometry.camera import Intrinsics, strided
from labhand.geometry.kernels import Lens, Vector, cross, dot, kernel, minus, read, scaled, subkernel, unprojected
from labhand.geometry.mesh import Mesh, face_normals_and_areas, surface_centre
from labhand.geometry.raster import render_patch
from labhand.geometry.transforms import apply, from_xyz_rotvec, transform

DEPTH_NOISE = 0.001
OUTLINE_NOISE = 0.8
"""In pixels."""
STEP = 0.005
"""A change of depth this large between neighbouring pixels is an outline."""
AGREEMENT = 0.003


class Pass(NamedTuple):
    stride: int
    """Uses one pixel in this many, each way."""
    tolerance: float
    """How far a measured surface may be from the rendered one, in metres."""
    reach: int
    """How far a measured outline may be, in pixels of this stride."""
    iterations: int


class Registration:
    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self._normals, self._centre = mesh, face_normals_and_areas(mesh)[0], surface_centre(mesh)
        self._radius = float(np.linalg.norm(mesh.vertices - self._centre, axis=1).max())

    def fit(
        self, depth: Depth, lens: Intrinsics, X_camera_part: Transform, passes: Sequence[Pass], up: Floats | None = None
    ) -> Transform:
        """With `up`, in the camera's frame, the part only slides on the plane across it and turns about it."""
        freedoms = np.eye(6)
        if up is not None:
            freedoms = np.zeros((6, 3))
            freedoms[:3, :2], freedoms[3:, 2] = np.linalg.svd(up[None])[2][1:].T, up
        scale = np.repeat([1.0, self._radius**2], 3)
        for stride, tolerance, reach, iterations in passes:
            measured, coarse = strided(depth, lens, stride)
            for _ in range(iterations):
                patch, centre = render_patch(self.mesh, X_camera_part, coarse), apply(X_camera_part, self._centre)
                normals = self._normals @ X_camera_part[:3, :3].T
                system = _equations(*patch, normals, measured, coarse.lens, tuple(centre), tolerance, reach)
                # What the image does not show, such as a round peg's turn, stays as it was.
                damped = system[:, :6] + (1e-3 * np.trace(system[:3, :3]) + 1.0) * np.diag(scale)
                step = freedoms @ np.linalg.solve(freedoms.T @ damped @ freedoms, freedoms.T @ system[:, 6])
                X_camera_part = from_xyz_rotvec(centre + step[:3], step[3:]) @ transform(None, -centre) @ X_camera_part
                if step**2 @ scale < (0.01 * tolerance) ** 2:
                    break
        return X_camera_part

    def compare(self, depth: Depth, lens: Intrinsics, X_camera_part: Transform) -> tuple[Floats, Floats]:
        """For each pixel: how well it agrees with the part, and how surely the camera sees through the part."""
        patch = render_patch(self.mesh, X_camera_part, lens)
        both = (patch.depth > 0) & (depth[patch.window] > 0)
        beyond = depth[patch.window] - patch.depth
        likeness = np.exp(-np.square(beyond / AGREEMENT) / 2)
        agreeing, refuting = np.zeros((2, *depth.shape), np.float32)
        agreeing[patch.window], refuting[patch.window] = both * likeness, both * (beyond > 0) * (1 - likeness)
        return agreeing, refuting


@kernel
def _equations(
    left: int,
    top: int,
    rendered: Depth,
    faces: Ints,
    normals: Floats,
    measured: Depth,
    lens: Lens,
    centre: Vector,
    tolerance: float,
    reach: int,
) -> Floats:
    """The normal equations of a shift and a turn about `centre`, with their right-hand side as a seventh column."""
    system = np.zeros((6, 7))
    rows, columns = rendered.shape
    for row in range(2, rows - 2):
        for column in range(2, columns - 2):
            z = rendered[row, column]
            if z == 0:
                continue
            ray = unprojected(lens, column + left, row + top, 1.0)
            arm, seen = minus(scaled(ray, z), centre), measured[row + top, column + left]
            normal = read(normals, faces[row, column], 0)
            facing = dot(normal, ray)
            if seen > 0 and abs(seen - z) < tolerance:
                trust = (1 - ((seen - z) / tolerance) ** 2) / (DEPTH_NOISE * max(abs(facing), 0.4))
                _add(system, arm, normal, (seen - z) * facing, trust**2)
            for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                if not _is_behind(rendered[row + down, column + right], z):
                    continue
                offset = _outline_offset(measured, row + top, column + left, down, right, z, tolerance, reach)
                across, along = _outward(rendered, row, column)
                share = across * right + along * down
                if abs(offset) <= reach and share > 0.5:
                    # The plane through the camera's centre and the outline, and the size of a pixel there.
                    plane, pixel = (across, along, -across * ray[0] - along * ray[1]), z / lens[0]
                    trust = (1 - (offset / (reach + 1)) ** 2) / (OUTLINE_NOISE * pixel)
                    _add(system, arm, plane, offset * share * pixel, trust**2)
    return system


@subkernel
def _is_behind(other: float, z: float) -> bool:
    return other == 0 or other > z + STEP


@subkernel
def _outward(rendered: Depth, row: int, column: int) -> tuple[float, float]:
    """The direction, in columns and rows, that leaves the rendered surface at this pixel."""
    across = along = 0.0
    for down in range(-2, 3):
        for right in range(-2, 3):
            if _is_behind(rendered[row + down, column + right], rendered[row, column]):
                across, along = across + right, along + down
    length = math.hypot(across, along) + 1e-9
    return across / length, along / length


@subkernel
def _outline_offset(
    measured: Depth, row: int, column: int, down: int, right: int, z: float, tolerance: float, reach: int
) -> float:
    """How many pixels further out the nearest step down from a surface at about `z` is; infinite if there is none."""
    best, last, last_depth = np.inf, -99, 0.0
    for i in range(-reach, reach + 2):
        v, u = row + i * down, column + i * right
        if not (0 <= v < measured.shape[0] and 0 <= u < measured.shape[1]) or measured[v, u] == 0:
            continue
        # Sensors drop a pixel or two at a step, which then lies in the middle of the gap.
        if i - last <= 3 and abs(last_depth - z) < tolerance + STEP and measured[v, u] > last_depth + 2 * STEP:
            best = (i + last - 1) / 2 if abs(i + last - 1) / 2 < abs(best) else best
        last, last_depth = i, measured[v, u]
    return best


@subkernel
def _add(system: Floats, arm: Vector, normal: Vector, residual: float, weight: float) -> None:
    turn = cross(arm, normal)
    row = (normal[0], normal[1], normal[2], turn[0], turn[1], turn[2], residual)
    for i in range(6):
        for j in range(7):
            system[i, j] += weight * row[i] * row[j]
