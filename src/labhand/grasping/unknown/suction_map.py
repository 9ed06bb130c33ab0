"""How well a suction cup would seal at each cell of a height map."""

import math

import cv2
import numpy as np

from labhand.geometry.arrays import Floats
from labhand.grasping.grasp import REFUSALS
from labhand.grasping.unknown.height_map import CELL, HeightMap, QualityMap

MAX_SLOPE = math.radians(60)
BEND = math.radians(12)
ROUGHEST = 0.0011
"""The root mean square distance from a plane, under the cup, beyond which its lip would leak."""


def suction_map(relief: HeightMap, radius: float) -> QualityMap:
    reach = math.ceil(radius / CELL)
    y, x = CELL * np.mgrid[-reach : reach + 1, -reach : reach + 1]
    disc = (np.hypot(x, y) <= radius + CELL / 2) * 1.0
    disc /= disc.sum()

    def mean(values: Floats, weights: Floats | float = 1.0) -> Floats:
        return np.asarray(cv2.filter2D(values, -1, disc * weights))

    heights, spread = relief.heights, float((disc * x * x).sum())
    z, slope_x, slope_y = mean(heights), mean(heights, x) / spread, mean(heights, y) / spread
    upright = 1 / np.sqrt(1 + slope_x**2 + slope_y**2)
    roughness = np.sqrt(np.maximum(mean(heights**2) - z**2 - spread * (slope_x**2 + slope_y**2), 0)) * upright
    sealed = (roughness < ROUGHEST) & (mean(1.0 * relief.loose) > 0.99) & (mean(1.0 * relief.seen) > 0.8)
    quality = sealed * (upright > math.cos(MAX_SLOPE)) * upright**2 / (1 + (roughness / 0.0006) ** 4)
    # A seal is only as good as it is where the cup may land instead.
    quality = (quality > 0) * cv2.GaussianBlur(quality, (0, 0), 1.0) * relief.promise
    no_seal, tilted = map(list(REFUSALS).index, ("no_seal", "tilted"))
    refusal = np.where(relief.loose & (quality == 0), np.where(sealed, tilted, no_seal), -1)
    # The bellows take up some of a steep slope, which keeps the stem clear of the walls.
    slope, bearing = np.arccos(upright), np.arctan2(slope_y, slope_x)
    lean = slope - np.clip(slope - 2 * BEND, 0, BEND)
    approach = np.dstack([np.sin(lean) * np.cos(bearing), np.sin(lean) * np.sin(bearing), -np.cos(lean)])
    return QualityMap(quality, refusal, z, approach, np.zeros_like(z))
