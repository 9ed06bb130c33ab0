"""Whether more than the grasped part has left a pile, from a look before and a look after."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints, Mask
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh, surface_centre
from labhand.geometry.raster import render_patch
from labhand.geometry.simplify import simplified
from labhand.geometry.transforms import apply
from labhand.perception.pose import PoseEstimate

CHANGE = 0.004
STILL = 0.004


class Pile(NamedTuple):
    depth: Depth
    objects: Mask
    poses: Sequence[PoseEstimate]


class Departures:
    def __init__(self, parts: Mapping[str, Mesh]) -> None:
        self._meshes = {name: simplified(mesh, 2000) for name, mesh in parts.items()}
        self._centres = {name: surface_centre(mesh) for name, mesh in parts.items()}

    def extra(self, before: Pile, after: Pile, grasped: int, lens: Intrinsics) -> int:
        """How many other parts have gone. One that was dislodged has turned up somewhere else, and does not count."""
        then, now = before.depth.ravel(), after.depth.ravel()
        gone = []
        for index, pose in enumerate(before.poses):
            if index != grasped and not self._among(pose, after.poses):
                pixels, depths = self._pixels(pose, lens)
                visible = pixels[(np.abs(then[pixels] - depths) < CHANGE) & (now[pixels] > 0)]
                if len(visible) > 0.15 * len(pixels) and np.mean(now[visible] > then[visible] + CHANGE) > 0.6:
                    gone.append((pose, len(pixels)))
        if not gone:
            return 0
        risen = after.objects.ravel() & (now > 0) & (now < then - CHANGE)
        arrivals = 0
        for pose in after.poses:
            if not self._among(pose, before.poses, 4 * STILL):
                pixels, depths = self._pixels(pose, lens)
                # What was there all along, though hidden, lies behind all that the first look saw.
                arrivals += np.mean(then[pixels] > depths + CHANGE) > 0.08
                risen[pixels] = False
        settled = sum(self._among(pose, after.poses, 4 * STILL) for pose, _ in gone)
        unrecognised = int(np.count_nonzero(risen) / np.mean([area for _, area in gone]) + 0.75)
        return max(len(gone) - settled - int(arrivals) - unrecognised, 0)

    def _centre(self, pose: PoseEstimate) -> Floats:
        return apply(pose.X_camera_part, self._centres[pose.part])

    def _among(self, pose: PoseEstimate, poses: Sequence[PoseEstimate], within: float = STILL) -> bool:
        centre = self._centre(pose)
        return any(other.part == pose.part and np.linalg.norm(self._centre(other) - centre) < within for other in poses)

    def _pixels(self, pose: PoseEstimate, lens: Intrinsics) -> tuple[Ints, Floats]:
        patch = render_patch(self._meshes[pose.part], pose.X_camera_part, lens)
        rows, columns = np.nonzero(patch.depth)
        return (rows + patch.top) * lens.width + columns + patch.left, patch.depth[rows, columns]
