"""Which pixels show cloth that hangs from the grippers, and the area that the competition credits for them."""

import itertools
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.errors import LabhandError
from labhand.geometry.arrays import Depth, Floats, Ints, Mask, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import apply, invert
from labhand.motion.kinematics import Kinematics

FOCAL_LENGTH = 520
"""Finer images are thinned to about this, which is 2.5 mm a pixel on the cloth."""
REACH, CORE = 0.3, 0.13
"""Horizontally from the line between the grippers: cloth lies within the first, and comes within the second."""
HEADROOM, TABLE_MARGIN = 0.08, 0.025
ARM_MARGIN, FINGER_MARGIN = 0.035, 0.015
DEPTH_JUMP = 0.03
SMALLEST_PIECE, SMALLEST_CLOTH = 4e-4, 4e-3
"""In m²."""


class NoClothError(LabhandError):
    """The camera sees no cloth where the task needs some."""


class ClothSegmenter:
    def __init__(self, model: CellModel, table: str) -> None:
        self._model, self._kinematics = model, Kinematics(model)
        self._floor = model.cell.fixtures[table].X_world_floor[2, 3] + TABLE_MARGIN
        self._fingers = {link for arm in model.arms for link in model.below(f"{arm}_hand")[1:]}

    def segment(self, frame: Frame, holders: Sequence[str]) -> Mask:
        """The cloth that hangs from one of these arms, or between two. The mask may be empty."""
        poses = self._kinematics.poses(frame.joints)
        ends = np.array([poses[self._model.arms[arm].tcp][:3, 3] for arm in (holders[0], holders[-1])])
        low, high = ends.min(axis=0) - REACH, ends.max(axis=0) + np.array([REACH, REACH, HEADROOM])
        low[2] = self._floor
        stride, mask = _stride(frame), np.zeros(frame.depth.shape, bool)
        window = _window(frame, low, high)
        if min(frame.depth[window].shape) < 8 * stride:
            return mask
        depth = _median(frame.depth[window][::stride, ::stride], 3)
        rows, columns = np.nonzero(depth)
        points = _in_world(
            frame, window[0].start + stride * rows, window[1].start + stride * columns, depth[rows, columns]
        )
        off_line = _distance_to_segment(points[:, :2], ends[0, :2], ends[1, :2])
        kept: Ints = np.flatnonzero((off_line < REACH) & (points[:, 2] > low[2]) & (points[:, 2] < high[2]))
        kept = self._off_the_robots(points, kept, poses)
        loose, core = np.zeros((2, *depth.shape), bool)
        loose[rows[kept], columns[kept]] = True
        core[rows, columns] = (off_line < CORE) & (points[:, 2] < ends[:, 2].max() - 0.02)
        pixel = (depth / frame.intrinsics.fx * stride) ** 2
        small = _pieces(depth, loose, core, pixel).repeat(stride, 0).repeat(stride, 1)
        fine = frame.depth[window]
        coarse = depth.repeat(stride, 0).repeat(stride, 1)[: len(fine), : fine.shape[1]]
        mask[window] = small[: len(fine), : fine.shape[1]] & (fine > 0) & (np.abs(fine - coarse) < 2 * DEPTH_JUMP)
        return mask

    def _off_the_robots(self, points: Floats, kept: Ints, poses: Mapping[str, Transform]) -> Ints:
        for name, X_world_link in poses.items():
            margin = FINGER_MARGIN if name in self._fingers else ARM_MARGIN
            for shape in self._model.links[name].shapes if name not in self._model.cell.fixtures else ():
                shape = shape.moved(X_world_link)
                bound = np.linalg.norm(shape.half) + shape.radius + margin
                near = np.flatnonzero(np.abs(points[kept, 2] - shape.X[2, 3]) < bound)
                kept = np.delete(kept, near[shape.distance_to(points[kept[near]]) < margin])
        return kept


def _median(depth: ArrayLike, size: int) -> Depth:
    return np.asarray(cv2.medianBlur(np.ascontiguousarray(depth, np.float32), size), np.float32)


def _window(frame: Frame, low: Floats, high: Floats) -> tuple[slice, slice]:
    """The part of the image that shows a box."""
    corners = apply(invert(frame.X_world_camera), np.array(list(itertools.product(*zip(low, high, strict=True)))))
    corners[:, 2] = np.maximum(corners[:, 2], 0.05)
    pixels = np.clip(frame.intrinsics.project(corners), 0, frame.depth.shape[::-1]).astype(int)
    (left, top), (right, bottom) = pixels.min(axis=0), pixels.max(axis=0)
    return slice(top, bottom), slice(left, right)


def _pieces(depth: Depth, loose: Mask, core: Mask, pixel_areas: Floats) -> Mask:
    """Cut at jumps in depth, which a stereo camera smears into ramps, and keep the large pieces that reach the core."""
    square = np.ones((3, 3), np.uint8)
    nearest = cv2.erode(np.where(depth > 0, depth, np.float32(np.inf)), square)
    _, labels = cv2.connectedComponents((loose & (depth - nearest < DEPTH_JUMP)).astype(np.uint8), connectivity=4)
    good = np.bincount(labels.ravel(), (pixel_areas * core).ravel()) > SMALLEST_PIECE
    good[0] = False
    closed = cv2.morphologyEx(good[np.asarray(labels, int)].astype(np.uint8), cv2.MORPH_CLOSE, square, iterations=2)
    return np.asarray(loose & (closed > 0))


def _distance_to_segment(points: Floats, start: Floats, end: Floats) -> Floats:
    share = np.clip((points - start) @ (end - start) / (np.sum((end - start) ** 2) + 1e-12), 0, 1)
    return np.asarray(np.hypot(*(points - start - share[:, None] * (end - start)).T))


def _in_world(frame: Frame, rows: Ints, columns: Ints, depths: Floats) -> Floats:
    return apply(frame.X_world_camera, frame.intrinsics.unproject_pixels(rows, columns, depths))


def _stride(frame: Frame) -> int:
    return max(round(frame.intrinsics.fx / FOCAL_LENGTH), 1)


def cloth_points(frame: Frame, mask: Mask) -> Floats:
    """The cloth in the world, denoised and about 2.5 mm apart, without what its outline smears towards the back."""
    stride = _stride(frame)
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    window = slice(top, top + height, stride), slice(left, left + width, stride)
    inside, depth = mask[window], frame.depth[window]
    if not inside.any():
        return np.empty((0, 3))
    # Beyond the outline stands the nearest depth inside it, which keeps the median on the cloth.
    front = cv2.erode(np.where(inside, depth, np.float32(np.inf)), np.ones((3, 3), np.uint8), iterations=2)
    rows, columns = np.nonzero(inside)
    smooth = _median(np.where(inside, depth, front), 5)[rows, columns]
    return _in_world(frame, top + stride * rows, left + stride * columns, smooth)


def covered_area(depth: Depth, mask: Mask, intrinsics: Intrinsics) -> float:
    """In m², as the organisers compute it: each pixel faces the camera, and those far from the mean depth drop out."""
    depths = np.nan_to_num(depth[mask].astype(float), nan=0, posinf=0, neginf=0)
    if not len(depths):
        return 0.0
    return float(np.sum(depths[np.abs(depths - depths.mean()) < 0.5] ** 2) / (intrinsics.fx * intrinsics.fy))


def has_moved(before: Mask, after: Mask) -> bool:
    """Whether more than a trace of either mask lies over a pixel away from the other."""
    square, masks = np.ones((3, 3), np.uint8), (before, after)
    strays = sum(np.count_nonzero(a & (cv2.dilate(b.astype(np.uint8), square) == 0)) for a, b in (masks, masks[::-1]))
    return bool(strays > 0.004 * np.count_nonzero(after))


def shows_cloth(frame: Frame, mask: Mask) -> bool:
    return covered_area(frame.depth, mask, frame.intrinsics) >= SMALLEST_CLOTH


def require_cloth(frame: Frame, mask: Mask) -> Mask:
    if not shows_cloth(frame, mask):
        raise NoClothError(
            "no cloth hangs from the gripper in this depth image; "
            "check that the gripper holds it, and that the camera's pose and the arms' joints belong to the image"
        )
    return mask
