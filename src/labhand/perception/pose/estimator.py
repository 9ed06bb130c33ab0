"""Every instance of some parts in a depth image."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from labhand.errors import InputError
from labhand.geometry.arrays import Depth, Mask, Picture
from labhand.geometry.boxes import Box, mask_of_boxes
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import from_xyz_rpy, invert
from labhand.perception.pose.estimate import PoseEstimate
from labhand.perception.pose.inputs import check_shape, checked_depth
from labhand.perception.pose.model import PartModel
from labhand.perception.pose.refinement import final_pose
from labhand.perception.pose.scene import Scene
from labhand.perception.pose.search import Search
from labhand.perception.pose.selection import Candidate, in_company, select
from labhand.perception.pose.surfaces import depth_noise
from labhand.perception.pose.threads import Threads

DEFAULT_MIN_SCORE = 0.5


class PoseEstimator:
    def __init__(self, parts: Mapping[str, Mesh | PartModel], *, threads: int | None = None) -> None:
        """Prepare each mesh, or load it from the cache. By default up to four threads share the work."""
        self.models = {
            name: part if isinstance(part, PartModel) else PartModel.of(part) for name, part in parts.items()
        }
        self._threads = Threads(threads)

    @property
    def uses_colour(self) -> bool:
        return any(len(model.colours) for model in self.models.values())

    def warm_up(self) -> None:
        """Load or compile every kernel, so that the first real frame is as fast as the rest."""
        camera = Intrinsics(240, 240, 500.0, 500.0, 120.0, 120.0)
        for name, model in list(self.models.items())[:1]:
            depth = render_depth(model.mesh, from_xyz_rpy((0, 0, 4 * model.diameter), (0.5, 0.6, 0.7)), camera)
            self.estimate(np.where(depth > 0, depth, np.float32(5 * model.diameter)), camera, counts={name: 1})

    def estimate(
        self,
        depth: Depth,
        intrinsics: Intrinsics,
        *,
        mask: Mask | None = None,
        boxes: Sequence[Box] | None = None,
        rgb: Picture | None = None,
        counts: Mapping[str, int] | None = None,
        min_score: float = DEFAULT_MIN_SCORE,
        expected: Sequence[PoseEstimate] = (),
    ) -> list[PoseEstimate]:
        """The poses that score at least `min_score`, best first.

        Parts are sought only on pixels that are in the `mask` and in one of the `boxes`, where these are given; the
        whole image still verifies them. `rgb` is registered to the depth. With `counts`, only the parts it names are
        sought, and at most that many of each are returned. Parts that still lie where they are `expected` are
        confirmed there, which is quicker than a search.
        """
        if unknown := {*(counts or ()), *(pose.part for pose in expected)} - set(self.models):
            raise InputError(f"no part is named {', '.join(sorted(unknown))}; there are {', '.join(self.models)}")
        depth = checked_depth(depth, intrinsics)
        check_shape("mask", mask, depth.shape)
        check_shape("colour image", rgb, (*depth.shape, 3))
        allowed = depth > 0
        if mask is not None:
            allowed &= mask != 0
        if boxes is not None:
            allowed &= mask_of_boxes(boxes, depth.shape)

        names = {self.models[name]: name for name in (self.models if counts is None else counts)}
        if not allowed.any():
            return []
        searches = [self._search(model, depth, intrinsics, allowed, rgb) for model in names]
        known: list[Candidate] = []
        for search in searches:
            X_part_model = invert(search.model.X_model_part)
            known += search.confirm([p.X_camera_part @ X_part_model for p in expected if p.part == names[search.model]])
        candidates = [found for search in searches for found in in_company(search.run(allowed, known))]
        chosen = select(candidates, None if counts is None else {model: counts[name] for model, name in names.items()})
        chosen = sorted((found for found in chosen if found.score >= min_score), key=lambda found: -found.score)
        poses = self._threads.map(partial(final_pose, depth, intrinsics, depth_noise(depth, 2)[0]), chosen)
        return [PoseEstimate(X, found.score, names[found.model]) for X, found in zip(poses, chosen, strict=True)]

    def candidates(
        self, model: PartModel, depth: Depth, intrinsics: Intrinsics, allowed: Mask, rgb: Picture | None = None
    ) -> list[Candidate]:
        """Every pose of one part that was worth verifying, before the choice among them."""
        return self._search(model, depth, intrinsics, allowed, rgb).run(allowed) if allowed.any() else []

    def _search(
        self, model: PartModel, depth: Depth, intrinsics: Intrinsics, allowed: Mask, rgb: Picture | None
    ) -> Search:
        scene = Scene.of(depth, intrinsics, model, float(np.median(depth[allowed][::23])))
        return Search(model, scene, rgb if len(model.colours) else None, self._threads)
