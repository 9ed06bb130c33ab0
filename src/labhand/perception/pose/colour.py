"""How far a picture differs from the colours that a pose predicts."""

import numpy as np

from labhand.geometry.arrays import Floats, Picture
from labhand.perception.pose.model import PartModel, nearest_views
from labhand.perception.pose.scene import Scene

FAINT_HUE = 0.1
FAINT_PATTERN = 0.15
"""Differences of hue and of log brightness below these are put down to lighting."""
SHADING = 0.25
EXPOSURE = 0.5
"""How much lighting may add to the spread of log brightness over a part, and to its mean."""


def colour_mismatch(model: PartModel, scene: Scene, picture: Picture, poses: Floats) -> Floats:
    """For each of N×4×4 poses: 0 where the colours agree, about 1 where they are unrelated.

    Hue and the pattern of light and dark count most, as neither depends much on how bright the light is.
    """
    points = model.surfaces[nearest_views(poses), :, :3]
    in_camera = points @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    corner = np.array(scene.depth.shape[::-1]) - 1
    pixels = np.clip(scene.intrinsics.project(in_camera), 0, corner)
    columns, rows = np.moveaxis(np.rint(pixels).astype(int), -1, 0)
    seen = np.abs(scene.smooth[rows, columns] - in_camera[..., 2]) < 2 * scene.tolerance(float(poses[0, 2, 3]))
    weights = seen / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    columns, rows = np.moveaxis(((pixels + 0.5) * scene.factor).astype(int), -1, 0)

    hues, levels, patterns = [], [], []
    for colours in (model.colours[model.grid.nearest_to(points)], picture[rows, columns]):
        brightness = colours.sum(axis=-1) + 40.0
        hues.append((colours - colours.mean(axis=-1, keepdims=True)) / brightness[..., None])
        levels.append((weights * np.log(brightness)).sum(axis=1))
        patterns.append(np.log(brightness) - levels[-1][:, None])
    hue = ((hues[0] - hues[1]) ** 2).sum(axis=-1) / ((hues[0] ** 2 + hues[1] ** 2).sum(axis=-1) + FAINT_HUE**2)
    expected, measured, both = (
        (weights * a * b).sum(axis=1) for a, b in (patterns[:1] * 2, patterns[1:] * 2, patterns)
    )
    pattern = expected / (expected + FAINT_PATTERN**2) * (1 - both / np.sqrt(expected * measured + 1e-9))
    clutter = np.clip(np.sqrt(measured) - np.sqrt(expected) - SHADING, 0, 0.5)
    exposure = np.clip(np.abs(levels[0] - levels[1]) - EXPOSURE, 0, 0.5)
    return np.asarray((weights * hue).sum(axis=1) + 0.5 * pattern + clutter + exposure)
