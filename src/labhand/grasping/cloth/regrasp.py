"""Judging a stretched garment whose reference area is not known, and whether another grasp will pay."""

import cv2
import numpy as np

from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Mask
from labhand.grasping.cloth.network import Network
from labhand.grasping.cloth.selector import HangingCloth
from labhand.perception.cloth import cloth_points, covered_area

GOOD_ENOUGH = (0.69, 0.74, 0.77)
"""The coverage to expect from going on, with one, two, and three or more grasps left."""
WORTH_GRASPING = (0.7, 0.68, 0.65)
"""The score below which a regrasp turns the cloth and looks again, at its first, second and third look."""
_COLUMNS, _CELL = 10, 0.008


def regrasp_pays(estimate: float | None, remaining: int) -> bool:
    return estimate is None or estimate < GOOD_ENOUGH[min(remaining, len(GOOD_ENOUGH)) - 1]


def result_features(hanging: HangingCloth, frame: Frame, mask: Mask, grippers: Floats) -> Floats:
    """The result's outline and its folds, and how its area compares with the length at which the cloth hung."""
    length = np.quantile(hanging.held_point[2] - cloth_points(hanging.frame, hanging.mask)[:, 2], 0.998)
    points, gap = cloth_points(frame, mask) - grippers[0], float(np.linalg.norm(grippers[1] - grippers[0]))
    along = (grippers[1] - grippers[0]) / gap
    across, down, off_plane = points @ along, np.maximum(-points[:, 2], 0), points @ np.cross(along, (0, 0, 1))
    lowest = np.zeros(_COLUMNS)
    np.maximum.at(lowest, np.clip(across / gap * _COLUMNS, 0, _COLUMNS - 1).astype(int), down)
    area, drop = covered_area(frame.depth, mask, frame.intrinsics), max(lowest.max(), 0.05)
    hull = cv2.contourArea(cv2.convexHull(np.column_stack([across, down]).astype(np.float32))) + 1e-4
    cells = (down // _CELL).astype(int), ((across - across.min()) // _CELL).astype(int)
    relief = np.full((cells[0].max() + 2, cells[1].max() + 2), np.nan)
    relief[cells] = off_plane
    folds = sum(np.count_nonzero(np.abs(np.diff(relief, axis=axis)) > 0.014) for axis in (0, 1)) * _CELL
    ratios = [area / 0.2, area / length**2 * 2, area / (gap * drop), area / hull, gap / length, drop / length]
    ratios += [
        np.hypot(gap, drop) / length,
        area / covered_area(hanging.frame.depth, hanging.mask, hanging.frame.intrinsics) / 4,
    ]
    sizes = [2 * gap, 2 * drop, 2 * length, folds, 30 * np.std(off_plane), 5 * (np.ptp(across) - gap)]
    return np.asarray(np.clip(np.concatenate([ratios, sizes, lowest / drop]), 0, 2) * 2 - 1.5, np.float32)


class CoverageJudge:
    def __init__(self) -> None:
        self._network = Network.load("judge")

    def estimate(self, hanging: HangingCloth, frame: Frame, mask: Mask, grippers: Floats) -> float:
        both_ways = np.array([result_features(hanging, frame, mask, ends) for ends in (grippers, grippers[::-1])])
        return float(self._network(both_ways).mean())
