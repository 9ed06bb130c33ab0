"""Every instance of some parts in a depth image."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from labhand.geometry.arrays import Depth, Mask, Picture
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import from_xyz_rpy
from labhand.perception.pose.estimate import PoseEstimate
from labhand.perception.pose.model import PartModel
from labhand.perception.pose.scene import Scene
from labhand.perception.pose.search import search

DEFAULT_MIN_SCORE = 0.45

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right, bottom, in pixels."""


class PoseEstimator:
    def __init__(self, parts: Mapping[str, Mesh]) -> None:
        self.models = {name: PartModel.of(mesh) for name, mesh in parts.items()}

    def warm_up(self) -> None:
        """Load or compile every kernel, so that the first real frame is as fast as the rest."""
        camera = Intrinsics(240, 240, 600.0, 600.0, 120.0, 120.0)
        for model in list(self.models.values())[:1]:
            X = from_xyz_rpy((0, 0, 4 * model.diameter), (0.5, 0.6, 0.7))
            self.estimate(render_depth(model.mesh, X, camera), camera)

    def estimate(
        self,
        depth: Depth,
        intrinsics: Intrinsics,
        *,
        mask: Mask | None = None,
        boxes: Sequence[Box] | None = None,
        rgb: Picture | None = None,
        min_score: float = DEFAULT_MIN_SCORE,
    ) -> list[PoseEstimate]:
        depth = np.ascontiguousarray(np.where(np.isfinite(depth) & (depth > 0), depth, 0), np.float32)
        allowed = depth > 0
        if mask is not None:
            allowed &= mask
        if boxes is not None:
            inside = np.zeros_like(allowed)
            for left, top, right, bottom in np.maximum(np.rint(boxes), 0).astype(int).reshape(-1, 4):
                inside[top:bottom, left:right] = True
            allowed &= inside
        if not allowed.any():
            return []
        distance = float(np.quantile(depth[allowed][::7], 0.6))
        poses = []
        for name, model in self.models.items():
            scene = Scene.of(depth, intrinsics, model.diameter, distance)
            for found in search(model, scene, scene.shrink(allowed)):
                if found.score >= min_score:
                    poses.append(PoseEstimate(found.X_camera_model @ model.X_model_part, found.score, name))
        return sorted(poses, key=lambda pose: -pose.score)
