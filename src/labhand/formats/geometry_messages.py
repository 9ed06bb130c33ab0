"""Poses from `geometry_msgs`, whether rclpy's or a bag reader's."""

from typing import Any

import numpy as np

from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.transforms import from_xyz_quaternion


def from_xyz(message: Any) -> Floats:
    return np.array([message.x, message.y, message.z])


def from_pose(pose: Any) -> Transform:
    return _rigid(pose.position, pose.orientation)


def from_transform(message: Any) -> Transform:
    return _rigid(message.translation, message.rotation)


def _rigid(position: Any, orientation: Any) -> Transform:
    xyzw = np.append(from_xyz(orientation), orientation.w)
    if not (np.isfinite(from_xyz(position)).all() and abs(np.linalg.norm(xyzw) - 1) < 0.01):
        raise InputError("a pose needs a finite position and a unit quaternion")
    # Rounded, a pose has the same last bits however often it is sent on. Those decide between a part's symmetric poses.
    return from_xyz_quaternion(from_xyz(position), np.round(xyzw / xyzw[np.abs(xyzw).argmax()], 13))
