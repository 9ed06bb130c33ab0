"""Grasps from the height map alone: for objects with no mesh, and for a suction cup."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, invert
from labhand.grasping.grasp import REFUSALS, Grasp, ranked
from labhand.grasping.room import Candidates, Cloud, Room
from labhand.grasping.unknown.height_map import CELL, HeightMap, QualityMap
from labhand.grasping.unknown.pinch_map import DEEPEST, Fingers, pinch_map
from labhand.grasping.unknown.suction_map import suction_map
from labhand.motion.jaws import CUP_RADIUS, CUP_TRAVEL
from labhand.perception.pose import PartModel, PoseEstimate
from labhand.perception.segmentation import Label, Labels, world_points

PEAKS = 60
REFUSALS_KEPT = 4
CUP_PRESS = 0.001


class HeightMapSelector:
    def __init__(self, model: CellModel, arm: str, parts: Mapping[str, Mesh]) -> None:
        """With `parts`, only what has been recognised as one of them is grasped."""
        self._room, self._suction = Room(model, arm), model.arms[arm].suction
        self._models = {name: PartModel.of(mesh) for name, mesh in parts.items()}
        envelope = self._room.envelope
        tip = envelope.boxes[0][envelope.boxes[0, :, 5].argmax()]
        self._fingers = Fingers(float(tip[3]), float(tip[4] - tip[1]), envelope.widest)

    def warm_up(self) -> None:
        self._room.warm_up()
        self.quality_map(HeightMap.of(np.array([[0.0, 0, 0]]), np.array([True])), 0.0)

    def quality_map(self, relief: HeightMap, floor: float) -> QualityMap:
        if self._suction:
            return suction_map(relief, CUP_RADIUS)
        return pinch_map(relief, self._fingers, floor + self._room.clearance + 0.0015)

    def select(self, frame: Frame, labels: Labels, poses: Sequence[PoseEstimate]) -> list[Grasp]:
        seen = (labels == Label.OBJECT) | (labels == Label.FIXTURE)
        points, loose = world_points(frame, seen), labels[seen & (frame.depth > 0)] == Label.OBJECT
        if not loose.any():
            return []
        grasps = self.on(HeightMap.of(points, loose), self._room.floor_under(np.median(points[loose], axis=0)))
        if not self._models:
            return grasps
        owners = [self._owner(invert(frame.X_world_camera) @ grasp.X_world_tcp[:, 3], poses) for grasp in grasps]
        return [replace(grasp, pose_index=i) for grasp, i in zip(grasps, owners, strict=True) if i is not None]

    def on(self, relief: HeightMap, floor: float) -> list[Grasp]:
        found = self.quality_map(relief, floor)
        rows, columns = _peaks(found.quality, PEAKS)
        X_world_tcp, widths = self._poses(relief, found, rows, columns), found.width[rows, columns]
        if not self._suction:
            X_world_tcp[:, 2, 3] += self._room.shortfall(X_world_tcp, widths, floor)
        openings = self._room.envelope.openings_for(widths)
        pile = np.column_stack([relief.xy(*np.nonzero(relief.loose)), relief.heights[relief.loose]])
        grasps: list[Grasp] = []
        for i, X in enumerate(X_world_tcp):
            candidate = Candidates(
                X[None], widths[i : i + 1], found.quality[rows[i], columns[i]][None], openings[i : i + 1]
            )
            grasps += self._room.sift(candidate, Cloud.of(self._others(pile, X, widths[i])), 1)
        for code, refusal in enumerate(REFUSALS):
            rows, columns = _peaks(relief.promise * (found.refusal == code), REFUSALS_KEPT)
            poses = self._poses(relief, found, rows, columns)
            for X, width, score in zip(poses, found.width[rows, columns], relief.promise[rows, columns], strict=True):
                grasps.append(Grasp(X, float(width), float(width), float(score), refusal=refusal))
        return ranked(grasps)

    def _others(self, pile: Floats, X_world_tcp: Floats, width: float) -> Floats:
        """The pile without what is to be grasped."""
        x, y, z = apply(invert(X_world_tcp), pile).T
        own = z > -CUP_TRAVEL if self._suction else (np.abs(y) < width / 2 + CELL) & (np.abs(x) < 0.03) & (z > -DEEPEST)
        return np.asarray(pile[~own & (z < 0.02)])

    def _poses(self, relief: HeightMap, found: QualityMap, rows: Ints, columns: Ints) -> Floats:
        X = np.tile(np.eye(4), (len(rows), 1, 1))
        X[:, :2, 3], X[:, 2, 3], axes = relief.xy(rows, columns), found.z[rows, columns], found.axis[rows, columns]
        if self._suction:
            sideways = np.cross(axes, (1, 0, 0))
            X[:, :3, 1], X[:, :3, 2] = sideways / np.linalg.norm(sideways, axis=1, keepdims=True), axes
            X[:, :3, 3] += CUP_PRESS * axes
        else:
            jaws = self._room.envelope.jaws
            X[:, :3, 1], X[:, :3, 2] = axes, (0, 0, -1)
            X[:, 2, 3] += jaws.pad_half_size[1] + jaws.pad_depth(found.width[rows, columns])
        X[:, :3, 0] = np.cross(X[:, :3, 1], X[:, :3, 2])
        return X

    def _owner(self, point_camera: Floats, poses: Sequence[PoseEstimate]) -> int | None:
        """Which of the poses has its surface at this point."""
        distances = []
        for pose in poses:
            model = self._models[pose.part]
            point = (model.X_model_part @ invert(pose.X_camera_part) @ point_camera)[None, :3]
            distances.append(np.linalg.norm(model.grid.points[model.grid.nearest_to(point), :3] - point))
        return int(np.argmin(distances)) if distances and min(distances) < 0.004 else None


def _peaks(quality: Floats, most: int) -> tuple[Ints, Ints]:
    rows, columns = np.nonzero((quality > 0) & (quality == ndimage.maximum_filter(quality, 5)))
    best = np.argsort(-quality[rows, columns], kind="stable")[:most]
    return rows[best], columns[best]
