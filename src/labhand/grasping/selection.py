"""Which grasps on the estimated parts are free of the cell and of the rest of the pile, best first."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
from scipy.spatial import KDTree

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Ints, Transform
from labhand.geometry.convex import hull_distance
from labhand.geometry.kernels import kernel, minus, moved, origin, read, subkernel, turned_back, write
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, invert
from labhand.grasping.antipodal import grasps_on
from labhand.grasping.fingers import Envelope, distance_to_sweep
from labhand.grasping.grasp import Grasp, alike
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.motion.planner import CONTACT_MARGIN
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Label, Labels, object_points

MAX_TILT = math.radians(50)
GRASPS_PER_PART = 8
MAX_PARTS = 12
OWN_SURFACE = 0.004
"""Measured points this near an estimated part belong to it."""
ROOMY = 0.006
"""Clearance from the rest of the pile beyond which more does not help."""
FIXTURE_CLEARANCE = CONTACT_MARGIN + 0.0005


class GraspSelector(Protocol):
    def select(self, frame: Frame, labels: Labels, poses: Sequence[PoseEstimate]) -> list[Grasp]:
        """The usable grasps, best first, and then the best of those that were refused."""


class KnownPartSelector:
    def __init__(self, model: CellModel, arm: str, parts: Mapping[str, Mesh]) -> None:
        self._kinematics = Kinematics(model)
        self._envelope = Envelope(Jaws(self._kinematics, model.arms[arm]))
        self._grasps = {name: grasps_on(mesh, self._envelope) for name, mesh in parts.items()}
        for name, grasps in self._grasps.items():
            if not len(grasps.widths):
                opening = f"{self._envelope.jaws.max_width * 1000:.0f} mm"
                raise InputError(f"{name} has no opposite faces that fit a gripper of {opening}; check the mesh's unit")
        self._surfaces = {name: KDTree(grasps.surface[:, :3]) for name, grasps in self._grasps.items()}
        poses = self._kinematics.poses(model.home)
        self._fixtures = np.array(
            [shape.moved(poses[name]).corners for name in model.cell.fixtures for shape in model.links[name].shapes]
        ).reshape(-1, 8, 3)

    def warm_up(self) -> None:
        self._clearances(np.zeros((0, 4, 4)), np.zeros(0, np.int64), np.zeros((0, 3)))

    def select(self, frame: Frame, labels: Labels, poses: Sequence[PoseEstimate]) -> list[Grasp]:
        for pose in poses:
            if pose.part not in self._grasps:
                raise InputError(f"no grasps are known for the part {pose.part!r}")
        measured = object_points(frame, labels == Label.OBJECT, spacing=0.002)
        X_world_parts = [frame.X_world_camera @ pose.X_camera_part for pose in poses]
        # The estimated parts stand in for their hidden sides, which the camera cannot measure.
        surfaces = [apply(X, self._grasps[p.part].surface[::3, :3]) for X, p in zip(X_world_parts, poses, strict=True)]
        tops = np.array([surface[:, 2].max() for surface in surfaces])
        grasps = []
        for index in np.argsort(-tops)[:MAX_PARTS].tolist():
            pose, X_world_part = poses[index], X_world_parts[index]
            others = np.vstack([measured, *surfaces[:index], *surfaces[index + 1 :]])
            away = self._surfaces[pose.part].query(
                apply(invert(X_world_part), others), distance_upper_bound=OWN_SURFACE
            )
            others = others[np.isinf(away[0])]
            prospect = (
                pose.score * (1 - _covered(surfaces[index], others)) ** 4 * math.exp(4 * (tops[index] - tops.max()))
            )
            grasps += self._on_part(pose.part, X_world_part, others, prospect, index)
        return sorted(grasps, key=lambda grasp: (bool(grasp.refusal), -grasp.score))

    def _on_part(self, part: str, X_world_part: Transform, others: Floats, prospect: float, index: int) -> list[Grasp]:
        known = self._grasps[part]
        upright = -known.X_part_tcp[:, :3, 2] @ X_world_part[2, :3]
        usable = np.flatnonzero(upright > math.cos(MAX_TILT))
        X_world_tcp = X_world_part @ known.X_part_tcp[usable]
        lever = np.linalg.norm((X_world_tcp[:, :3, 3] - apply(X_world_part, known.centre))[:, :2], axis=1)
        scores = prospect * known.qualities[usable] * upright[usable] ** 2 / (1 + (lever / 0.025) ** 2)
        order = np.argsort(-scores)
        X_world_tcp, scores, widths = X_world_tcp[order], scores[order], known.widths[usable][order]
        openings = self._envelope.opening_for(widths)
        centre = apply(X_world_part, known.centre)
        others = others[np.argsort(np.linalg.norm(others - centre, axis=1))]
        clearances = self._clearances(X_world_tcp, openings, others)
        grasps: list[Grasp] = []
        for refusal, code in (("fixture", -1), ("neighbour", -2)):
            for i in np.flatnonzero(clearances == code)[:2]:
                opening = float(self._envelope.openings[openings[i]])
                grasps.append(Grasp(X_world_tcp[i], float(widths[i]), opening, float(scores[i]), index, refusal))
        scores *= np.where(clearances > 0, 0.25 + 0.75 * clearances / ROOMY, 0)
        while len(grasps) < GRASPS_PER_PART and scores.max(initial=0) > 0:
            best = int(scores.argmax())
            opening = float(self._envelope.openings[openings[best]])
            grasps.append(Grasp(X_world_tcp[best], float(widths[best]), opening, float(scores[best]), index))
            scores[alike(X_world_tcp, X_world_tcp[best])] = 0
        return grasps

    def _clearances(self, X_world_tcp: Floats, openings: Ints, others: Floats) -> Floats:
        envelope = self._envelope
        pad = envelope.jaws.pad_half_size
        return _clearances(
            X_world_tcp, openings, envelope.openings, pad, envelope.boxes, envelope.corners, self._fixtures, others
        )


def _covered(surface: Floats, others: Floats) -> float:
    """The share of a part that has something lying over it."""
    cell = 0.005
    columns = np.floor((surface[:, :2] - surface[:, :2].min(axis=0)) / cell).astype(int)
    tops = np.full(columns.max(axis=0) + 1, -np.inf)
    np.maximum.at(tops, tuple(columns.T), surface[:, 2])
    above = np.floor((others[:, :2] - surface[:, :2].min(axis=0)) / cell).astype(int)
    inside = ((above >= 0) & (above < tops.shape)).all(axis=1)
    roofs = np.full(tops.shape, -np.inf)
    np.maximum.at(roofs, tuple(above[inside].T), others[inside, 2])
    return float((roofs > tops)[np.isfinite(tops)].mean())


@kernel
def _clearances(
    X_world_tcps: Floats,
    indices: Ints,
    openings: Floats,
    pad: Floats,
    boxes: Floats,
    corners: Floats,
    fixtures: Floats,
    others: Floats,
) -> Floats:
    """How far each grasp stays from `others`, up to `ROOMY`; 0 where it is blocked. Stops once plenty are free."""
    clearances, free = np.zeros(len(indices)), 0
    swept, reach, extents = np.empty((16, 3)), np.empty((2, 3)), np.empty((len(fixtures), 2, 3))
    for fixture in range(len(fixtures)):
        _bound(fixtures[fixture], extents[fixture])
    for grasp in range(len(indices)):
        X, index, least = X_world_tcps[grasp], indices[grasp], ROOMY
        for shape in range(corners.shape[1]):
            # Once on the way in, and once as the fingers close, since some lengthen as they do.
            for stage, retreat in ((index, 0.1), (0, 0.0)):
                for corner in range(8):
                    x, y, z = read(corners[stage, shape], corner, 0)
                    write(swept, corner, 0, moved(X, (x, y, z - retreat)))
                    write(swept, 8 + corner, 0, moved(X, read(corners[index, shape], corner, 0)))
                _bound(swept, reach)
                for fixture in range(len(fixtures)):
                    near = least > 0 and _overlap(reach, extents[fixture])
                    if near and hull_distance(swept, fixtures[fixture], FIXTURE_CLEARANCE) < FIXTURE_CLEARANCE:
                        least = 0.0
        shapes, blocked = boxes[index], -2 if least > 0 else -1
        for i in range(len(others)):
            if least <= 0:
                break
            x, y, z = turned_back(X, minus(read(others, i, 0), origin(X)))
            between_pads = max(abs(x) - pad[0], abs(y) - openings[index] / 2, z - pad[1])
            least = min(least, between_pads, distance_to_sweep(shapes, (x, y, z)))
        clearances[grasp] = least if least > 0 else blocked
        free += least > 0
        if free == 100:
            break
    return clearances


@subkernel
def _bound(points: Floats, bounds: Floats) -> None:
    for axis in range(3):
        bounds[0, axis], bounds[1, axis] = np.inf, -np.inf
        for i in range(len(points)):
            bounds[0, axis] = min(bounds[0, axis], points[i, axis] - FIXTURE_CLEARANCE)
            bounds[1, axis] = max(bounds[1, axis], points[i, axis])


@subkernel
def _overlap(a: Floats, b: Floats) -> bool:
    gap = max(a[0, 0] - b[1, 0], a[0, 1] - b[1, 1], a[0, 2] - b[1, 2])
    return bool(max(gap, b[0, 0] - a[1, 0], b[0, 1] - a[1, 1], b[0, 2] - a[1, 2]) <= 0)
