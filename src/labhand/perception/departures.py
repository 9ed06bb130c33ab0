"""Whether more than the grasped part has left a pile, from a look before and a look after."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from labhand.geometry.arrays import Depth, Mask
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_patch
from labhand.geometry.simplify import simplified
from labhand.perception.pose import PoseEstimate

CHANGE = 0.004
GLIMPSE = 0.12
"""In silhouettes: this much that is not recognised is a part, mostly hidden."""
LEAST_LOSS = 0.06
"""In silhouettes: how much more of the pile must have sunk than risen, beside the grasped part."""


class Pile(NamedTuple):
    depth: Depth
    objects: Mask
    poses: Sequence[PoseEstimate]


class Departures:
    def __init__(self, parts: Mapping[str, Mesh]) -> None:
        self._meshes = {name: simplified(mesh, 2000) for name, mesh in parts.items()}

    def extra(self, before: Pile, after: Pile, grasped: int, lens: Intrinsics) -> int:
        """How many other parts have gone. One that the first look could not see at all is missed."""
        own = self._covered(before.depth, before.poses[grasped : grasped + 1], lens, np.inf)
        silhouette, both = max(int(own.sum()), 1), (before.depth > 0) & (after.depth > 0)
        sunk = np.count_nonzero(both & before.objects & ~own & (after.depth > before.depth + CHANGE))
        risen = np.count_nonzero(both & after.objects & (after.depth < before.depth - CHANGE))
        if sunk - risen < LEAST_LOSS * silhouette:
            return 0
        then, now = (
            np.count_nonzero(pile.objects & ~self._covered(pile.depth, pile.poses, lens, 0.006)) / silhouette
            for pile in (before, after)
        )
        unrecognised = int(math.copysign(math.ceil(abs(then - now) - GLIMPSE), then - now))
        return max(len(before.poses) - 1 - len(after.poses) + unrecognised, 0)

    def _covered(self, depth: Depth, poses: Sequence[PoseEstimate], lens: Intrinsics, within: float) -> Mask:
        covered = np.zeros(depth.shape, np.uint8)
        for pose in poses:
            patch = render_patch(self._meshes[pose.part], pose.X_camera_part, lens)
            covered[patch.window] |= (patch.depth > 0) & (np.abs(depth[patch.window] - patch.depth) < within)
        return np.asarray(cv2.dilate(covered, np.ones((3, 3), np.uint8)) > 0)
