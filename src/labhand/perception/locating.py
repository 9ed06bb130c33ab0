"""Where a known part is, to a fraction of a millimetre: on the table, or near where it is expected."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import cv2
import numpy as np

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Mask, Transform
from labhand.geometry.camera import Intrinsics, strided
from labhand.geometry.mesh import Mesh
from labhand.geometry.resting import centre_of_mass, resting_poses
from labhand.geometry.transforms import apply, from_xyz_rotvec, invert, transform
from labhand.perception.pose.estimate import PoseEstimate
from labhand.perception.registration import Pass, Registration
from labhand.validation import suggest

_ROUGHLY = [Pass(2, 0.008, 3, 3)]
_CLOSELY = [Pass(1, 0.005, 3, 4)]
_PRECISELY = [Pass(4, 0.015, 14, 8), Pass(2, 0.006, 4, 4), Pass(1, 0.004, 3, 3)]
_RESTARTS = 0.01 * np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
_GOOD_FIT = 0.7
_FEW_PIXELS = 40
_LOWEST = 0.006
"""What stands higher above the table than this may be a part."""
_YAWS = 72
_MOST_STARTS, _MOST_FINALISTS = 24, 3
_SLACK = 0.04
"""How far outside its area a part is still found."""


@dataclass(frozen=True, eq=False)
class Location:
    X_world_part: Transform
    score: float
    """0 to 1: how well the image bears it out."""

    def seen_in(self, frame: Frame, part: str) -> PoseEstimate:
        return PoseEstimate(invert(frame.X_world_camera) @ self.X_world_part, self.score, part)


class Locator(Protocol):
    def find(self, frame: Frame, part: str, table: str, area: Floats, upright: bool) -> Location:
        """The part where it rests on the table, within `area`: least x and y in the world, then greatest."""

    def refine(self, frame: Frame, part: str, X_world_part: Transform) -> Location:
        """The part within about 15 mm and 5° of this pose."""


class RenderingLocator:
    def __init__(self, model: CellModel, parts: Mapping[str, Mesh]) -> None:
        self._model, self._parts = model, parts
        self._registration = cache(self._register)

    def warm_up(self) -> None:
        lens, part = Intrinsics(32, 32, 30, 30, 16, 16), next(iter(self._parts))
        self._registration(part).fit(np.ones((32, 32), np.float32), lens, transform(None, (0, 0, 1)), _ROUGHLY)

    def refine(self, frame: Frame, part: str, X_world_part: Transform) -> Location:
        registration = self._registration(part)
        measured, lens = strided(frame.depth, frame.intrinsics, 2)
        best = Location(X_world_part, 0.0)
        # A pattern of holes can lock on one hole off, so a poor fit is tried again from either side.
        for shift in _RESTARTS:
            guess = invert(frame.X_world_camera) @ transform(None, shift) @ X_world_part
            X_camera_part = registration.fit(frame.depth, frame.intrinsics, guess, _PRECISELY)
            agreeing, refuting = (float(image.sum()) for image in registration.compare(measured, lens, X_camera_part))
            score = agreeing / (agreeing + 4 * refuting + _FEW_PIXELS)
            best = max(best, Location(frame.X_world_camera @ X_camera_part, score), key=lambda found: found.score)
            if best.score > _GOOD_FIT:
                break
        return best

    def find(self, frame: Frame, part: str, table: str, area: Floats, upright: bool) -> Location:
        fixtures, registration = self._model.cell.fixtures, self._registration(part)
        if table not in fixtures:
            raise InputError(f"no fixture {table!r}; {suggest(table, fixtures)}")
        vertices, X_world_table = registration.mesh.vertices, fixtures[table].X_world_floor
        rests = [np.eye(4)] if upright else resting_poses(vertices, centre_of_mass(registration.mesh))
        depth, lens = strided(frame.depth, frame.intrinsics, 2)
        points_camera = lens.unproject(depth)
        X_table_camera = _levelled(invert(X_world_table) @ frame.X_world_camera, points_camera[depth > 0][::4])
        points, X_camera_table = apply(X_table_camera, points_camera), invert(X_table_camera)
        tallest = max(apply(rest, vertices)[:, 2].max() for rest in rests)
        raised = (depth > 0) & (points[..., 2] > _LOWEST) & (points[..., 2] < tallest + 0.01)

        starts: list[tuple[float, Transform, Mask]] = []
        for blob in _blobs(raised, points):
            middle = apply(X_world_table, (points[blob].min(axis=0) + points[blob].max(axis=0)) / 2)[:2]
            if (area[:2] - _SLACK < middle).all() and (middle < area[2:] + _SLACK).all():
                starts += [(*start, blob) for rest in rests for start in _starts(vertices, rest, points[blob])]

        def settle(X_table_part: Transform, blob: Mask, passes: Sequence[Pass]) -> Location:
            X = registration.fit(
                frame.depth, frame.intrinsics, X_camera_table @ X_table_part, passes, X_camera_table[:3, 2]
            )
            agreeing, refuting = registration.compare(depth, lens, X)
            unexplained = (1 - agreeing[blob]).sum()
            return Location(X_table_camera @ X, float(agreeing.sum() / (agreeing.sum() + refuting.sum() + unexplained)))

        starts.sort(key=lambda start: start[0])
        likely = [(X, blob) for misfit, X, blob in starts[:_MOST_STARTS] if misfit < starts[0][0] + 0.02]
        rough = [(settle(X, blob, _ROUGHLY), blob) for X, blob in likely]
        rough.sort(key=lambda entry: -entry[0].score)
        closer = [settle(found.X_world_part, blob, _CLOSELY) for found, blob in rough[:_MOST_FINALISTS]]
        best = max(closer, key=lambda found: found.score, default=Location(np.eye(4), 0.0))
        return Location(X_world_table @ best.X_world_part, best.score)

    def _register(self, part: str) -> Registration:
        if part not in self._parts:
            raise InputError(f"no part {part!r}; {suggest(part, self._parts)}")
        return Registration(self._parts[part])


def _levelled(X_table_camera: Transform, points_camera: Floats) -> Transform:
    """The camera's pose, tilted and raised so that the table it sees is the table of the cell file."""
    points = apply(X_table_camera, points_camera)
    terms = np.column_stack([points[:, :2], np.ones(len(points))])
    plane: Floats = np.zeros(3)
    for tolerance in (0.03, 0.01, 0.005, 0.003):
        near = np.abs(points[:, 2] - terms @ plane) < tolerance
        if near.sum() < 100:
            return X_table_camera
        plane = np.linalg.lstsq(terms[near], points[near, 2])[0]
    eye = X_table_camera[:3, 3]
    height = (eye[2] - plane @ (*eye[:2], 1)) / math.hypot(1, *plane[:2])
    turn = from_xyz_rotvec((*eye[:2], height), (-plane[1], plane[0], 0))
    return turn @ transform(X_table_camera[:3, :3])


def _blobs(raised: Mask, points: Floats) -> list[Mask]:
    """Things that stand apart on the table, though in the image one may overlap another."""
    cells = np.clip(np.floor(points[raised][:, :2] / 0.004).astype(int) + 256, 0, 511)
    plan = np.zeros((512, 512), np.uint8)
    plan[tuple(cells.T)] = 1
    blobs: dict[bytes, Mask] = {}
    # A tall part hides some of itself, which leaves gaps in its plan.
    for bridge in (3, 13):
        labels = cv2.connectedComponents(cv2.dilate(plan, np.ones((bridge, bridge), np.uint8)))[1][tuple(cells.T)]
        for label in np.flatnonzero(np.bincount(labels) > _FEW_PIXELS / 3):
            blob = np.zeros(raised.shape, bool)
            blob[raised] = labels == label
            blobs[blob.tobytes()] = blob
    return list(blobs.values())


def _starts(vertices: Floats, X_rest_part: Transform, blob: Floats) -> list[tuple[float, Transform]]:
    """The turns at which the part's footprint is locally most like the blob's, each with how much it differs."""
    resting = apply(X_rest_part, vertices)
    angles = np.arange(_YAWS) * math.tau / _YAWS
    directions = np.array([np.cos(angles), np.sin(angles)])
    own, seen = ((points[:, :2] @ directions).max(axis=0) for points in (resting, blob))
    # How far two outlines reach in each direction differs by a sinusoid if one is the other shifted.
    differences = seen - np.array([np.roll(own, turn) for turn in range(_YAWS)])
    shifts = differences @ directions.T / (_YAWS / 2)
    misfits = np.abs(differences - shifts @ directions).mean(axis=1) * 4 + abs(resting[:, 2].max() - blob[:, 2].max())
    best = np.flatnonzero((misfits <= np.roll(misfits, 1)) & (misfits <= np.roll(misfits, -1)))
    return [(misfits[i], from_xyz_rotvec((*shifts[i], 0), (0, 0, angles[i])) @ X_rest_part) for i in best]
