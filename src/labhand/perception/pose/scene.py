"""A depth image, prepared at the scale of the part that is sought."""

from dataclasses import dataclass

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Mask
from labhand.geometry.camera import Intrinsics
from labhand.perception.pose.surfaces import binned, depth_noise, fit_planes

PIXELS_ACROSS = 56
"""An image is binned as far as leaves the part this wide."""
NORMAL_NOISE = 0.07
"""Radians. Normals are fitted over a window wide enough to bring their noise down to this."""


@dataclass(frozen=True, eq=False)
class Scene:
    factor: int
    """How many of the camera's pixels make one of these, each way."""
    intrinsics: Intrinsics
    depth: Depth
    smooth: Depth
    normals: Floats
    """By flat pixel index; zero where unknown."""
    noise: float
    """The standard deviation of depth, at the typical depth."""
    typical_depth: float

    @staticmethod
    def of(depth: Depth, intrinsics: Intrinsics, diameter: float, distance: float) -> "Scene":
        """For a part of that `diameter` at about that `distance`."""
        across = diameter * intrinsics.fx / distance
        factor = int(np.clip(across / PIXELS_ACROSS, 1, max(1, min(depth.shape) // 16)))
        if factor > 1:
            depth = binned(depth, factor, float(intrinsics.fx), depth_noise(depth, factor)[0])
            intrinsics = intrinsics.binned(factor)
        noise, typical_depth = depth_noise(depth, 5)
        slope_noise = noise * intrinsics.fx / typical_depth
        radius = 2 if slope_noise < 7 * NORMAL_NOISE else 3
        smooth, normals = fit_planes(np.pad(depth, radius), radius, intrinsics.lens, noise)
        return Scene(factor, intrinsics, depth, smooth, normals, noise, typical_depth)

    def tolerance(self, diameter: float, distance: float) -> float:
        """How far measured depth may lie from a part's true surface."""
        noise = self.noise * float(np.clip(distance / self.typical_depth, 0.7, 1.5)) ** 2
        return float(np.hypot(2.5 * noise, 0.025 * diameter))

    def shrink(self, mask: Mask) -> Mask:
        """A mask of the camera's pixels, in this scene's."""
        middle = self.factor // 2
        return mask[middle :: self.factor, middle :: self.factor][: self.intrinsics.height, : self.intrinsics.width]

    def oriented_points(self, mask: Mask) -> Floats:
        pixels = np.flatnonzero(mask)
        pixels = pixels[self.normals[pixels, 2] != 0]
        rows, columns = np.divmod(pixels, self.intrinsics.width)
        fx, fy, cx, cy = self.intrinsics.lens
        points = np.empty((len(pixels), 6), np.float32)
        points[:, 2] = z = self.smooth.ravel()[pixels]
        points[:, 0], points[:, 1], points[:, 3:] = (columns - cx) / fx * z, (rows - cy) / fy * z, self.normals[pixels]
        return points
