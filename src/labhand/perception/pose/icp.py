"""Point-to-plane ICP of a point cloud onto a part, with nearest neighbours looked up in a grid made once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.kernels import Vector, dot, kernel, minus, moved, read, subkernel
from labhand.perception.pose.gauss_newton import add_row, step, tukey

CELLS = 96
"""Along the grid's longest side."""


class SurfaceGrid(NamedTuple):
    points: Floats
    """Dense oriented points on the surface."""
    nearest: NDArray[np.int32]
    """For each cell, the point nearest to it."""
    frame: Floats
    """The grid's lowest corner, then the size of a cell."""

    def nearest_to(self, points: Floats) -> Ints:
        cells = np.clip(((points - self.frame[:3]) / self.frame[3]).astype(int), 0, np.array(self.nearest.shape) - 1)
        return np.asarray(self.nearest[cells[..., 0], cells[..., 1], cells[..., 2]])


def surface_grid(points: Floats) -> SurfaceGrid:
    from scipy import ndimage

    positions = points[:, :3].astype(np.float64)
    margin = 0.06 * np.ptp(positions, axis=0).max()
    corner, extent = positions.min(axis=0) - margin, np.ptp(positions, axis=0) + 2 * margin
    cell = extent.max() / CELLS
    places = (positions - corner) / cell
    farthest_first = np.argsort(-np.linalg.norm(places % 1 - 0.5, axis=1))
    seeds = np.full(np.ceil(extent / cell).astype(int), -1, np.int32)
    seeds[tuple(places[farthest_first].astype(int).T)] = farthest_first
    nearest = seeds[tuple(ndimage.distance_transform_edt(seeds < 0, return_distances=False, return_indices=True))]
    used, nearest = np.unique(nearest, return_inverse=True)
    return SurfaceGrid(points[used], nearest.reshape(seeds.shape).astype(np.int32), np.append(corner, cell))


def register(grid: SurfaceGrid, points: Floats, starts: Floats, reach: float, iterations: int = 30) -> Floats:
    """From each of the N×4×4 `starts`, the transform that brings `points` onto the surface.

    Points farther from it than `reach` are ignored.
    """
    poses = np.array(starts, np.float64, order="C")
    _register(poses, np.ascontiguousarray(points, np.float32), *grid, float(reach), iterations)
    return poses


@subkernel
def _nearest(nearest: Ints, frame: Floats, point: Vector) -> int:
    i = min(max(int((point[0] - frame[0]) / frame[3]), 0), nearest.shape[0] - 1)
    j = min(max(int((point[1] - frame[1]) / frame[3]), 0), nearest.shape[1] - 1)
    k = min(max(int((point[2] - frame[2]) / frame[3]), 0), nearest.shape[2] - 1)
    return int(nearest[i, j, k])


@kernel
def _register(
    poses: Floats, points: Floats, surface: Floats, nearest: Ints, frame: Floats, reach: float, iterations: int
) -> None:
    rows, system = np.empty((8, len(points)), np.float32), np.empty((6, 7))
    size = CELLS * frame[3]
    for X in poses:
        for _ in range(iterations):
            count = 0
            for i in range(len(points)):
                point = moved(X, read(points, i, 0))
                j = _nearest(nearest, frame, point)
                offset, normal = minus(read(surface, j, 0), point), read(surface, j, 3)
                if dot(offset, offset) < reach * reach:
                    residual = dot(offset, normal)
                    add_row(rows, count, point, normal, residual, tukey(residual, reach))
                    count += 1
            if count < 6 or step(rows, count, system, X, (0.0, 0.0, 0.0), size) < 2e-4 * size:
                break
