"""A depth image, prepared at the scale of the part that is sought."""

from dataclasses import dataclass

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Mask
from labhand.geometry.camera import Intrinsics
from labhand.perception.pose.background import Background, find_background
from labhand.perception.pose.model import PartModel
from labhand.perception.pose.surfaces import binned, depth_noise, fit_planes

PIXELS_ACROSS = 48
"""An image is binned as far as leaves the part this wide."""
NORMAL_NOISE = 0.07
"""Radians. Where the smallest window would leave normals noisier than this, they are fitted over a larger one."""
NOISE_SPAN = 4
WIDEST_FACE = 1.2
"""In diameters."""


@dataclass(frozen=True, eq=False)
class Scene:
    factor: int
    """How many of the camera's pixels make one of these, each way."""
    intrinsics: Intrinsics
    depth: Depth
    """For alignment. Under a part so thin that its edge is lost in noise, the background is lowered to show it."""
    smooth: Depth
    normals: Floats
    """By flat pixel index; zero where unknown."""
    noise: float
    """The standard deviation of depth, at the typical depth."""
    typical_depth: float
    diameter: float
    background: Background

    @staticmethod
    def of(depth: Depth, intrinsics: Intrinsics, model: PartModel, distance: float) -> "Scene":
        """For that part at about that `distance`."""
        diameter, across = model.diameter, model.breadth * intrinsics.fx / distance
        factor = int(np.clip(across / PIXELS_ACROSS, 1, max(1, min(depth.shape) // 16)))
        if factor > 1:
            depth = binned(depth, factor, float(intrinsics.fx), depth_noise(depth, factor)[0])
            intrinsics = intrinsics.binned(factor)
        noise, typical_depth = depth_noise(depth, NOISE_SPAN)
        slope_noise = noise * intrinsics.fx / typical_depth
        radius = 2 if slope_noise < 7 * NORMAL_NOISE else 3
        smooth, normals = fit_planes(np.pad(depth, radius), radius, intrinsics.lens, noise)
        background = find_background(
            smooth,
            normals,
            intrinsics.lens,
            _tolerance(noise, diameter),
            slope_noise / (2 * radius + 1),
            WIDEST_FACE * diameter,
        )
        if model.thickness < 2 * _tolerance(noise, diameter):
            depth = np.asarray(depth + background.mask * 4 * _tolerance(noise, diameter), np.float32)
        return Scene(factor, intrinsics, depth, smooth, normals, noise, typical_depth, diameter, background)

    def noise_at(self, distance: float) -> float:
        """Noise grows with the square of distance."""
        return self.noise * min(max(distance / self.typical_depth, 0.7), 3.0) ** 2

    def tolerance(self, distance: float) -> float:
        """How far measured depth may lie from the part's true surface."""
        return _tolerance(self.noise_at(min(distance, 1.3 * self.typical_depth)), self.diameter)

    def shrink(self, mask: Mask) -> Mask:
        """A mask of the camera's pixels, in this scene's."""
        middle = self.factor // 2
        return mask[middle :: self.factor, middle :: self.factor][: self.intrinsics.height, : self.intrinsics.width]


def _tolerance(noise: float, diameter: float) -> float:
    return float(np.hypot(2 * noise, 0.025 * diameter))
