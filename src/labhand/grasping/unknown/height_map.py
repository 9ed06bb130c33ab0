"""A pile as seen from straight above, and how it falls apart into objects."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy import ndimage

from labhand.geometry.arrays import Floats, Ints, Mask

CELL = 0.002
BORDER = 0.03
"""Around the objects, for the fingers."""
STEP = 0.004
"""A rise of this much between neighbouring cells parts two objects."""
CREASE = 0.0011
"""So does a cell that lies this far below the mean of those around it."""


class QualityMap(NamedTuple):
    """The best grasp at each cell of a height map."""

    quality: Floats
    """0 to 1."""
    refusal: Ints
    """Where the quality is zero although a grasp was considered: an index into `REFUSALS`. Otherwise -1."""
    z: Floats
    """Of the fingertips, or of the cup."""
    axis: Floats
    """Three for each cell: along which the fingers close, or the cup approaches."""
    width: Floats

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.zeros(shape), np.full(shape, -1), np.zeros(shape), np.zeros((*shape, 3)), np.zeros(shape))


@dataclass(frozen=True, eq=False)
class HeightMap:
    """Rows run along y, and columns along x."""

    corner: Floats
    """x and y of the first cell's centre."""
    heights: Floats
    """A cell that the camera does not see is as high as the nearest that it does."""
    loose: Mask
    seen: Mask

    @classmethod
    def of(cls, points: Floats, loose: Mask) -> Self:
        """From points in a frame whose z is up, and which of them are on loose objects."""
        corner = points[loose, :2].min(axis=0) - BORDER
        columns, rows = np.ceil((points[loose, :2].max(axis=0) + BORDER - corner) / CELL).astype(int) + 1
        column, row = np.rint((points[:, :2] - corner) / CELL).astype(int).T
        inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
        cells, z, loose = (row * columns + column)[inside], points[inside, 2].astype(float), loose[inside]
        tops = np.full(rows * columns, -np.inf)
        np.maximum.at(tops, cells, z)
        on_top = z > tops[cells] - 0.003
        counts, sums, on_objects = (
            np.bincount(cells, w * on_top, len(tops)).reshape(rows, columns) for w in (1, z, loose)
        )
        nearest = tuple(ndimage.distance_transform_edt(counts == 0, return_distances=False, return_indices=True))
        return cls(corner, sums[nearest] / counts[nearest], 2 * on_objects[nearest] > counts[nearest], counts > 0)

    def xy(self, rows: Floats | Ints, columns: Floats | Ints) -> Floats:
        return np.asarray(self.corner + CELL * np.stack([columns, rows], axis=-1))

    @cached_property
    def objects(self) -> Ints:
        """A number for each object's cells, and 0 for the rest. Objects that meet without step or crease are one."""
        heights = self.heights.astype(np.float32)
        step = cv2.dilate(heights, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) - heights
        crease = cv2.GaussianBlur(heights, (0, 0), 1.5) - cv2.GaussianBlur(heights, (0, 0), 0.6)
        cores = ndimage.label(self.loose & (step < STEP) & (crease < CREASE))[0]
        cores[np.bincount(cores.ravel())[cores] < 8] = 0
        nearest = tuple(ndimage.distance_transform_edt(cores == 0, return_distances=False, return_indices=True))
        return np.asarray(cores[nearest] * self.loose)

    @cached_property
    def promise(self) -> Floats:
        """0 to 1 for each cell: how well it is seen, how near the middle of its object, and how freely that lies."""
        objects, heights = self.objects, self.heights
        rows, columns = np.mgrid[: len(objects), : objects.shape[1]]

        def mean(values: Floats | Ints, weights: Mask) -> Floats:
            sums, counts = (np.bincount(objects.ravel(), (v * weights).ravel()) for v in (values, 1.0))
            return np.asarray((sums / np.maximum(counts, 1))[objects])

        lever = CELL * np.hypot(rows - mean(rows, self.loose), columns - mean(columns, self.loose))
        outline = ndimage.maximum_filter(objects, 3) != ndimage.minimum_filter(objects, 3)
        overlain = ndimage.maximum_filter(np.where(self.loose, heights, -np.inf), 5) > heights + 0.008
        area = np.bincount(objects.ravel())[objects] * CELL**2
        on_top = np.exp(10 * (heights - heights[self.loose].max(initial=-np.inf)).clip(max=0))
        free = (1 - 0.8 * mean(overlain, outline)) ** 2
        seen = np.clip(2.5 * cv2.blur(1.0 * self.seen, (7, 7)) - 1.25, 0, 1)
        central = 1 / (1 + (lever / np.maximum(0.35 * np.sqrt(area), 0.015)) ** 2)
        return np.asarray(self.loose * seen * on_top * free * central * np.minimum(area / 8e-4, 1))
