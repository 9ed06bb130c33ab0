"""Which pixels show loose objects, as opposed to the cell and the robots."""

from enum import IntEnum
from typing import Protocol, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.geometry.arrays import Depth, Floats, Mask, Transform
from labhand.geometry.kernels import Lens, kernel, moved, unprojected, write
from labhand.geometry.transforms import apply, invert
from labhand.motion.kinematics import Kinematics
from labhand.validation import suggest

Labels: TypeAlias = NDArray[np.uint8]
"""A `Label` for each pixel."""

WORKSPACE_HEIGHT = 0.3
SURROUND = 0.02
"""Fixtures and robots are labelled this far outside the workspace too."""
FIXTURE_MARGIN = 0.006
"""Covers the camera's noise and the error of its calibration."""
ROBOT_MARGIN = 0.012
THINNEST_OBJECT = 0.0025
SMALLEST_PATCH = 4e-5
"""In m². Smaller specks are noise."""
SIGMAS_PER_MEDIAN = 1.48


class Label(IntEnum):
    NOTHING = 0
    """No depth, or outside the workspace."""
    FIXTURE = 1
    ROBOT = 2
    OBJECT = 3


class Segmenter(Protocol):
    def segment(self, frame: Frame, fixture: str) -> Labels:
        """The workspace is the space inside the named bin, or on top of the named box."""


class CellSegmenter:
    """Explains what it can of a frame by the cell file and the robots' joints; the rest is objects."""

    def __init__(self, model: CellModel) -> None:
        self._model, self._kinematics = model, Kinematics(model)

    def warm_up(self) -> None:
        _label(
            np.zeros((1, 1), np.float32),
            (1.0, 1.0, 0.0, 0.0),
            np.eye(4),
            np.ones(3),
            np.zeros((0, 4, 4)),
            np.zeros((0, 5)),
        )
        self._kinematics.poses(self._model.home)

    def segment(self, frame: Frame, fixture: str) -> Labels:
        fixtures = self._model.cell.fixtures
        if fixture not in fixtures:
            raise InputError(f"no fixture {fixture!r}; {suggest(fixture, fixtures)}")
        X_floor_world = invert(fixtures[fixture].X_world_floor)
        depth = np.ascontiguousarray(_denoised(frame.depth), np.float32)
        X_floor_camera = X_floor_world @ frame.X_world_camera
        x, y, _ = fixtures[fixture].size
        workspace, lens = np.array([x / 2, y / 2, WORKSPACE_HEIGHT]), frame.intrinsics
        labels, points = _label(
            depth, lens.lens, X_floor_camera, workspace, *self._solids(frame, X_floor_world, workspace)
        )
        if len(points):
            left, top, width, height = cv2.boundingRect(labels)
            near = labels[top : top + height, left : left + width]
            _remove_floor(near, points, sheets=fixtures[fixture].shape == "bin")
            _remove_specks(near, SMALLEST_PATCH * lens.fx * lens.fy / X_floor_camera[2, 3] ** 2)
        return labels

    def _solids(self, frame: Frame, X_floor_world: Transform, workspace: Floats) -> tuple[Floats, Floats]:
        """Each shape near the workspace: `X_shape_floor`, and a row of half edges, radius with margin, and label."""
        poses, sizes = [], []
        for name, X_world_link in self._kinematics.poses(frame.joints).items():
            label = Label.FIXTURE if name in self._model.cell.fixtures else Label.ROBOT
            margin = FIXTURE_MARGIN if label == Label.FIXTURE else ROBOT_MARGIN
            for shape in self._model.links[name].shapes:
                shape = shape.moved(X_floor_world @ X_world_link)
                low, high = shape.corners.min(axis=0) - shape.radius, shape.corners.max(axis=0) + shape.radius
                if high[2] > 0.001 and (np.maximum(low, -high) < workspace + SURROUND + margin).all():
                    poses.append(invert(shape.X))
                    sizes.append([*shape.half, shape.radius + margin, label])
        return np.reshape(poses, (-1, 4, 4)), np.array(sizes, dtype=float).reshape(-1, 5)


def world_points(frame: Frame, mask: Mask) -> Floats:
    """The masked pixels that have a depth, row by row."""
    rows, columns = np.nonzero(mask & (frame.depth > 0))
    points = frame.intrinsics.unproject_pixels(rows, columns, _denoised(frame.depth)[rows, columns])
    return apply(frame.X_world_camera, points)


def object_points(frame: Frame, mask: Mask, spacing: float) -> Floats:
    """One of `world_points` for each voxel of this size."""
    points = world_points(frame, mask)
    return points[np.unique(np.floor(points / spacing).astype(np.int64) @ (1, 1 << 20, 1 << 40), return_index=True)[1]]


def _denoised(depth: Depth) -> Depth:
    """A median, unlike a mean, makes up no points between an edge and what lies behind it."""
    median = cv2.medianBlur(depth, 3)
    return np.where((depth > 0) & (median > 0), median, depth)


def _remove_floor(labels: Labels, points: Floats, sheets: bool) -> None:
    """Fit the floor where it is seen, so that the calibration's error hides no thin part. `points` are the objects'."""
    inside = labels == Label.OBJECT
    x, y, z = points.T
    on_floor = np.flatnonzero(np.abs(z) < FIXTURE_MARGIN)[::16]
    if len(on_floor) <= 200:
        labels[inside] = np.where(z > FIXTURE_MARGIN, Label.OBJECT, Label.FIXTURE)
        return
    # Sheets pull the plane upwards, and take more rounds to cast out.
    rounds, spread = (4, 2.5) if sheets else (2, 2.0)
    for _ in range(rounds):
        terms = np.column_stack([x[on_floor], y[on_floor], np.ones(len(on_floor))])
        plane = np.linalg.lstsq(terms, z[on_floor])[0]
        residuals = z[on_floor] - terms @ plane
        residuals -= np.median(residuals) if sheets else 0
        noise = SIGMAS_PER_MEDIAN * np.median(np.abs(residuals))
        on_floor = on_floor[np.abs(residuals) <= spread * noise]
    heights = np.zeros(labels.shape, np.float32)
    heights[inside] = z - plane[0] * x - plane[1] * y - plane[2]
    objects = heights > max(THINNEST_OBJECT, 4 * noise)
    if sheets:
        objects = _with_sheets(objects, heights, inside, noise)
    labels[inside] = np.where(objects[inside], Label.OBJECT, Label.FIXTURE)


def _with_sheets(objects: Mask, heights: Floats, inside: Mask, noise: float) -> Mask:
    """Sheet metal is lost in the noise of single pixels, but shows in their mean where it joins something higher."""
    low = (inside & (heights < FIXTURE_MARGIN)).astype(np.float32)
    least = max(THINNEST_OBJECT / 2, 2.2 * noise)
    sheet = (low > 0) & (cv2.blur(heights * low, (5, 5)) > least * cv2.blur(low, (5, 5)))
    count, patches = cv2.connectedComponents((objects | sheet).astype(np.uint8))
    joined = np.bincount(patches[objects], minlength=count) >= 10
    return np.asarray(objects | joined[np.asarray(patches, int)])


def _remove_specks(labels: Labels, least_pixels: float) -> None:
    objects = (labels == Label.OBJECT).astype(np.uint8)
    _, patches, statistics, _ = cv2.connectedComponentsWithStats(objects)
    loose = objects > 0
    labels[loose] = np.where(statistics[:, cv2.CC_STAT_AREA] < least_pixels, Label.NOTHING, Label.OBJECT)[
        patches[loose]
    ]


@kernel
def _label(
    depth: Depth, lens: Lens, X_floor_camera: Transform, workspace: Floats, X_shape_floor: Floats, sizes: Floats
) -> tuple[Labels, Floats]:
    """The labels before the floor is taken out, and row by row the points of those that are `OBJECT`."""
    labels, points, count = np.zeros(depth.shape, np.uint8), np.empty((depth.size, 3), np.float32), 0
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            if not depth[row, column] > 0:
                continue
            x, y, z = moved(X_floor_camera, unprojected(lens, column, row, depth[row, column]))
            near = abs(x) < workspace[0] + SURROUND and abs(y) < workspace[1] + SURROUND
            if not (near and -SURROUND < z < workspace[2]):
                continue
            if abs(x) < workspace[0] and abs(y) < workspace[1]:
                labels[row, column] = Label.OBJECT.value
            for shape in range(len(sizes)):
                X, slack = X_shape_floor[shape], sizes[shape, 3] ** 2
                for i in range(3):
                    slack -= max(abs(X[i, 0] * x + X[i, 1] * y + X[i, 2] * z + X[i, 3]) - sizes[shape, i], 0.0) ** 2
                    if slack < 0:
                        break
                if slack >= 0:
                    labels[row, column] = sizes[shape, 4]
                    break
            if labels[row, column] == Label.OBJECT.value:
                write(points, count, 0, (x, y, z))
                count += 1
    return labels, points[:count]
