"""Alignment of one pose, by the very view that the camera has of it."""

from collections.abc import Sequence

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Transform
from labhand.geometry.camera import Intrinsics
from labhand.perception.pose.alignment import Views, align
from labhand.perception.pose.model import PartModel
from labhand.perception.pose.selection import Candidate
from labhand.perception.pose.views import view_of

NO_NORMALS = np.empty((0, 3), np.float32)
FINAL_POINTS = 1600
JUMP = 4
"""A step in depth of this many standard deviations of noise is an edge."""


def refined(
    model: PartModel,
    X_camera_model: Transform,
    depth: Depth,
    intrinsics: Intrinsics,
    noise: float,
    reaches: Sequence[float] | Floats,
    points: int,
    normals: Floats = NO_NORMALS,
) -> Transform:
    """One step for each of the `reaches`, beyond which a point has no pull."""
    surface, outline, _ = view_of(model.mesh, model.normals, X_camera_model, intrinsics, points, points // 4)
    poses = np.array([X_camera_model])
    view = Views(np.zeros(1, np.int64), surface[None], outline[None], len(surface), len(outline))
    align(poses, view, depth, normals, intrinsics.lens, np.asarray(reaches, float), JUMP * noise, model.diameter)
    return np.asarray(poses[0])


def final_pose(depth: Depth, intrinsics: Intrinsics, noise: float, found: Candidate) -> Transform:
    """Refined on the camera's own pixels, and in the frame of the user's mesh."""
    X = found.X_camera_model
    reach = max(found.scene.tolerance(X[2, 3]), 3 * noise)
    return refined(found.model, X, depth, intrinsics, noise, [reach] * 4, FINAL_POINTS) @ found.model.X_model_part
