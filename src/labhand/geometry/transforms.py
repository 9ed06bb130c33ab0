"""Rigid transforms as 4×4 arrays."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from labhand.geometry.arrays import Floats, Transform


def transform(rotation: ArrayLike | None = None, translation: ArrayLike = (0.0, 0.0, 0.0)) -> Transform:
    X = np.eye(4)
    if rotation is not None:
        X[:3, :3] = rotation
    X[:3, 3] = translation
    return X


def from_xyz_rpy(xyz: ArrayLike, rpy: ArrayLike = (0.0, 0.0, 0.0)) -> Transform:
    """Roll, pitch and yaw turn about the fixed x, y and z axes, as in URDF."""
    return transform(Rotation.from_euler("xyz", rpy).as_matrix(), xyz)


def from_xyz_quaternion(xyz: ArrayLike, xyzw: ArrayLike) -> Transform:
    return transform(Rotation.from_quat(xyzw).as_matrix(), xyz)


def from_xyz_rotvec(xyz: ArrayLike, rotvec: ArrayLike) -> Transform:
    return transform(Rotation.from_rotvec(rotvec).as_matrix(), xyz)


def quaternion(X: Transform) -> Floats:
    return np.asarray(Rotation.from_matrix(X[:3, :3]).as_quat())


def invert(X: Transform) -> Transform:
    return transform(X[:3, :3].T, -X[:3, :3].T @ X[:3, 3])


def apply(X_a_b: Transform, points_b: Floats) -> Floats:
    return points_b @ X_a_b[:3, :3].T + X_a_b[:3, 3]


def raised(X_world_a: Transform, height: float) -> Transform:
    return transform(translation=(0, 0, height)) @ X_world_a


def backed_off(X_world_tcp: Transform, distance: float) -> Transform:
    """Against the direction of approach."""
    return X_world_tcp @ transform(translation=(0, 0, -distance))


def angle_between(X_a: Transform, X_b: Transform) -> float:
    return float(Rotation.from_matrix(X_a[:3, :3].T @ X_b[:3, :3]).magnitude())
