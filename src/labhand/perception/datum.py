"""The last millimetres of a fixed camera's calibration, from a bin whose place is known exactly."""

import math

import numpy as np

from labhand.cell.schema import Fixture
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Mask, Transform
from labhand.geometry.transforms import angle_between, apply, from_xyz_rotvec, invert
from labhand.perception.segmentation import world_points

LARGEST_SHIFT = 0.006
LARGEST_TURN = math.radians(1)
FEWEST_POINTS = 40
"""On the walls across each axis."""


def correction(frame: Frame, datum: Fixture) -> Transform:
    """`X_world_camera` times this is the camera's true pose. The identity if the bin is hidden or further off."""
    X_bin_world, half = invert(datum.pose.matrix), np.array(datum.size[:2]) / 2
    measured = apply(X_bin_world, world_points(frame, frame.depth > 0))
    measured = measured[(np.abs(measured[:, :2]) < half + datum.wall + LARGEST_SHIFT).all(axis=1)]
    eye = apply(X_bin_world, frame.X_world_camera[:3, 3])
    X = np.eye(4)
    for reach in (LARGEST_SHIFT, 0.004, 0.002, 0.0015, 0.001, 0.001):
        points = apply(X, measured)
        faces = _faces(points, datum, eye, reach)
        if not faces:
            return np.eye(4)
        rows, residuals = [], []
        for on, axis, offsets in faces:
            normals = np.tile(np.eye(3)[axis], (on.sum(), 1))
            weights = 1 / np.hypot(1, 3 * offsets[on] / reach)
            rows.append(np.hstack([normals, np.cross(points[on], normals)]) * weights[:, None])
            residuals.append(-offsets[on] * weights)
        step = np.linalg.lstsq(np.vstack(rows), np.concatenate(residuals))[0]
        X = from_xyz_rotvec(step[:3], step[3:]) @ X
    if np.linalg.norm(X[:3, 3]) > LARGEST_SHIFT or angle_between(X, np.eye(4)) > LARGEST_TURN:
        return np.eye(4)
    X_bin_camera = X_bin_world @ frame.X_world_camera
    return invert(X_bin_camera) @ X @ X_bin_camera


def _faces(points: Floats, datum: Fixture, eye: Floats, reach: float) -> list[tuple[Mask, int, Floats]]:
    """For the floor, the rim and the walls across each axis: the points on it, its normal's axis, and their offsets.

    None at all if a wall is hidden.
    """
    half = np.array(datum.size) * (0.5, 0.5, 1)
    beyond = np.abs(points[:, :2]) - half[:2]
    outermost, z = beyond.max(axis=1), points[:, 2]
    on_floor = (outermost < -2 * reach) & (np.abs(z) < 2 * reach)
    on_rim = (np.abs(outermost - datum.wall / 2) < datum.wall / 2) & (np.abs(z - half[2]) < 2 * reach)
    faces = [(on_floor & (np.arange(len(z)) % 5 == 0), 2, z), (on_rim, 2, z - half[2])]
    for axis in (0, 1):
        on_wall = (np.abs(beyond[:, axis]) < reach) & (beyond[:, 1 - axis] < -reach) & (z > 0.01) & (z < half[2] - 0.01)
        on_wall &= (points[:, axis] - eye[axis]) * points[:, axis] > 0
        if on_wall.sum() < FEWEST_POINTS:
            return []
        faces.append((on_wall, axis, beyond[:, axis] * np.sign(points[:, axis])))
    return faces
