"""How and where parts are to lie in a tray."""

import itertools
import math
from collections.abc import Mapping

import cv2
import numpy as np
from scipy.spatial import ConvexHull

from labhand.cell.schema import Fixture
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.resting import balance_point, resting_poses
from labhand.geometry.transforms import apply, from_xyz_rpy, transform

GAP = 0.028
"""Between neighbours, for the fingers."""
EDGE = 0.012
STEADY = math.radians(12)
"""A part that can lean this far before it falls is safe to leave."""


def lying(name: str, mesh: Mesh, up: str) -> Transform:
    """`X_table_part`, with the footprint around the origin. `up` is an axis of the mesh such as "+z", or "auto"."""
    poses = resting_poses(mesh.vertices, balance_point(mesh))
    if up == "auto":
        X = max(poses, key=lambda X: min(_steadiness(apply(X, mesh.vertices), apply(X, balance_point(mesh))), STEADY))
    else:
        axis = np.eye(3)["xyz".index(up[1])] * (1 if up[0] == "+" else -1)
        X = max(poses, key=lambda X: float(X[2, :3] @ axis))
        if X[2, :3] @ axis < math.cos(math.radians(25)):
            raise InputError(f"{name} would fall over with its {up} axis up; choose another up:=")
    outline = apply(X, mesh.vertices)[:, :2]
    _, sides, degrees = cv2.minAreaRect((1000 * outline).astype(np.float32))
    if np.prod(sides) < 0.9 * np.ptp(1000 * outline, axis=0).prod():
        X = from_xyz_rpy((0, 0, 0), (0, 0, -math.radians(degrees))) @ X
    points = apply(X, mesh.vertices)
    return transform(translation=(points.min(axis=0) + points.max(axis=0)) * (-0.5, -0.5, 0)) @ X


def spots(tray: Fixture, source: Fixture, parts: Mapping[str, Mesh], rests: Mapping[str, Transform]) -> list[Transform]:
    """`X_world_spot` on a grid that has room for any of the parts, the nearest to the source first."""
    footprint = np.max([np.ptp(apply(rests[name], mesh.vertices), axis=0)[:2] for name, mesh in parts.items()], axis=0)
    counts = ((np.array(tray.size[:2]) - 2 * EDGE + GAP) // (footprint + GAP)).astype(int)
    lines = [(np.arange(count) - (count - 1) / 2) * pitch for count, pitch in zip(counts, footprint + GAP, strict=True)]
    grid = [tray.X_world_floor @ transform(translation=(x, y, 0)) for x, y in itertools.product(*lines)]
    return sorted(grid, key=lambda X: float(np.linalg.norm(X[:3, 3] - source.pose.xyz)))


def _steadiness(points: Floats, centre: Floats) -> float:
    """How far a body on a table can lean."""
    feet = points[points[:, 2] < 0.0002, :2]
    return math.atan2(-ConvexHull(feet - centre[:2], qhull_options="QJ").equations[:, 2].max(), centre[2])
