"""Hanging cloth as a relief that is the same for any camera and either arm, and the grasps to consider on it."""

import itertools

import cv2
import numpy as np

from labhand.geometry.arrays import Floats, Ints
from labhand.grasping.cloth.approach import UP, tcp_pose

CELL = 0.006
ROWS, COLUMNS, TOP = 170, 110, 15
"""The held point lies in row `TOP`, in the middle. The grasping arm stands on the side of the last column."""
EDGE_STEP = 0.012
"""Cloth that stands this far before its neighbourhood is an edge, as is the outline."""
GRIPPER_ROOM, NEAREST_SHARE = 0.14, 0.38
"""No grasp is higher up than this many metres, or this share of the length, below the held point."""
MOST_POINTS = 400

WAYS = np.array(list(itertools.product(np.radians([-8, 15, 40, 65]), (-0.02, 0, 0.02), (0.005, 0.022, 0.04))))
"""To grasp at a point: the turn from the camera's side towards the arm's, the shift between the fingers, the depth."""
_NEAR = np.mgrid[-4:5, -6:7].reshape(2, -1) * np.array([[2], [2]])
_FAR = np.mgrid[-4:5, -3:4].reshape(2, -1) * np.array([[7], [6]])
_BANDS = 12


class Relief:
    def __init__(self, points: Floats, held_point: Floats, camera: Floats, arm_base: Floats) -> None:
        """All in the world. The relief keeps the camera's perspective, upright and to scale at the held point."""
        sight = (held_point - camera) * (1, 1, 0)
        self._range, self._camera, self._height = np.linalg.norm(sight), camera, held_point[2] - camera[2]
        forward = sight / self._range
        side = np.cross(forward, UP)
        self._axes = np.array([forward, side if side @ (arm_base - held_point) >= 0 else -side, UP])
        self._held_point = held_point
        ahead, across, up = self._axes @ (points - camera).T
        rows = np.rint((self._height - up * self._range / ahead) / CELL + TOP).astype(int)
        columns = np.rint(across * self._range / ahead / CELL + COLUMNS / 2).astype(int)
        inside = (rows >= 0) & (rows < ROWS) & (columns >= 0) & (columns < COLUMNS)
        cells = (rows * COLUMNS + columns)[inside]
        counts = np.bincount(cells, minlength=ROWS * COLUMNS).reshape(ROWS, COLUMNS).astype(np.float32)
        sums = np.bincount(cells, ahead[inside] - self._range, ROWS * COLUMNS).reshape(ROWS, COLUMNS).astype(np.float32)
        self.mask = cv2.morphologyEx((counts > 0).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0
        filled = cv2.blur(sums, (3, 3)) / np.maximum(cv2.blur(counts, (3, 3)), 1e-6)
        self.depth = np.where(counts > 0, sums / np.maximum(counts, 1), filled) * self.mask
        """Beyond the held point."""
        occupied = np.flatnonzero(self.mask.any(axis=1))
        self.length = max((occupied.max(initial=0) - TOP) * CELL, 0.1)

    def edge_cells(self) -> Ints:
        """Rows and columns, about two cells apart."""
        behind = cv2.dilate(np.where(self.mask, self.depth, 1).astype(np.float32), np.ones((3, 3), np.uint8))
        cells = np.argwhere(self.mask & (behind - self.depth > EDGE_STEP))
        cells = cells[(cells[:, 0] - TOP) * CELL > max(GRIPPER_ROOM, NEAREST_SHARE * self.length)]
        cells = cells[np.argsort(self.depth[*cells.T], kind="stable")]
        cells = cells[np.unique(cells // 2 @ (COLUMNS, 1), return_index=True)[1]]
        return np.asarray(cells[:: len(cells) // MOST_POINTS + 1])

    def points(self, cells: Ints) -> Floats:
        ahead = self._range + self._front(cells)
        across, up = (cells[:, 1] - COLUMNS / 2) * CELL, self._height - (cells[:, 0] - TOP) * CELL
        return np.asarray(
            self._camera
            + (np.stack([np.full(len(cells), self._range), across, up]) * ahead / self._range).T @ self._axes
        )

    def grasps(self, cells: Ints) -> Floats:
        """`X_world_tcp` for each cell and each of `WAYS`."""
        forward, side, _ = self._axes
        turns, which = np.unique(WAYS[:, 0], return_inverse=True)
        poses = np.array([tcp_pose((0, 0, 0), np.cos(turn) * forward - np.sin(turn) * side) for turn in turns])[which]
        across = np.sin(WAYS[:, :1]) * forward + np.cos(WAYS[:, :1]) * side
        poses[:, :3, 3] = WAYS[:, 1:2] * across + WAYS[:, 2:] * poses[:, :3, 2]
        X_world_tcps = np.tile(poses, (len(cells), 1, 1, 1))
        X_world_tcps[..., :3, 3] += self.points(cells)[:, None]
        return X_world_tcps

    def features(self, cells: Ints) -> Floats:
        """For each cell, from −1 to 1: the cloth close by and further off, its place, and the whole cloth's shape."""
        front = self._front(cells)[:, None]
        columns = [*self._patch(cells, front, _NEAR, 2, 0.04), *self._patch(cells, front, _FAR, 6, 0.08)]
        offsets = (self.points(cells) - self._held_point) @ self._axes.T
        distance = np.linalg.norm(offsets, axis=1)
        lowest = np.argwhere(self.mask[::-1])[:5].mean(axis=0)
        place = [
            offsets[:, 0] / 0.15,
            offsets[:, 1] / 0.15,
            distance / 0.4 - 1,
            2.5 * distance / self.length - 1.7,
            (self.length - distance) / 0.15 - 1,
            (cells[:, 1] - lowest[1]) / 25,
        ]
        steps = np.linspace(0.4, 1.05, 14)
        bumps = np.exp(-(((distance[:, None] / self.length - steps) / 0.05) ** 2))
        whole = np.tile(self.shape(), (len(cells), 1))
        return np.asarray(np.clip(np.hstack([*columns, np.transpose(place), bumps, whole]), -1, 1), np.float32)

    def shape(self) -> Floats:
        """Length and area, and from top to bottom the left and right outline, the width and the depth."""
        rows = np.clip(TOP + np.linspace(0.08, 0.97, _BANDS) * self.length / CELL, 0, ROWS - 1).astype(int)
        mask = self.mask[rows]
        width, seen = mask.sum(axis=1), mask.any(axis=1)
        left, right = (seen * (COLUMNS / 2 - side.argmax(axis=1)) / 25 for side in (mask, mask[:, ::-1]))
        depth = self.depth[rows].sum(axis=1) / np.maximum(width, 1) / 0.1
        area = self.mask.sum() * CELL**2
        sizes = [self.length / 0.25 - 2.4, area / 0.04 - 1.5, area / self.length**2 / 0.15 - 1.3]
        return np.concatenate([sizes, left, right, width / 20 - 1, depth])

    def _front(self, cells: Ints) -> Floats:
        """At an edge, a cell mixes the cloth with what lies behind it."""
        nearest = cv2.erode(np.where(self.mask, self.depth, 1).astype(np.float32), np.ones((3, 3), np.uint8))
        return np.asarray(nearest[*cells.T], float)

    def _patch(self, cells: Ints, front: Floats, offsets: Ints, blur: int, scale: float) -> tuple[Floats, Floats]:
        """How full each place is, and how far its cloth stands before the cell's."""
        margin, size = int(np.abs(offsets).max()), (blur + 1, blur + 1)
        full, depth = (
            np.asarray(cv2.GaussianBlur(np.pad(image.astype(np.float32), margin), size, blur / 3), np.float32)
            for image in (self.mask, self.depth)
        )
        at = cells[:, :1] + offsets[0] + margin, cells[:, 1:] + offsets[1] + margin
        return full[at], full[at] * np.tanh((front - depth[at] / np.maximum(full[at], 1e-6)) / scale)
