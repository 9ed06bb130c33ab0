"""Which grasps on the estimated parts are free of the cell and of the rest of the pile, best first."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Mask, Transform
from labhand.geometry.mesh import Mesh, diameter
from labhand.geometry.transforms import apply, invert
from labhand.grasping.grasp import Grasp, ranked
from labhand.grasping.known.antipodal import grasps_on
from labhand.grasping.known.reorienting import Reorienter
from labhand.grasping.room import Candidates, Cloud, Room
from labhand.grasping.unknown.selector import HeightMapSelector
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Label, Labels, object_points

_UPRIGHT = math.cos(math.radians(62))
_STRAIGHT_DOWN = 0.94
FEW_PARTS = 3
SMALL_PART = 0.035
GRASPS_PER_PART = 8
ENOUGH_GRASPS = 20
OWN_SURFACE = 0.0035
"""Measured points this near an estimated part belong to it."""
PER_REGRASP = 0.12
"""What a grasp keeps of its score for each regrasp that it leads to."""


class _OnPart(NamedTuple):
    candidates: Candidates
    shortfall: Floats
    """How far each must move back along its approach to clear the floor."""
    spare: Floats
    """How far each can, and still hold."""
    tilted: list[Grasp]
    """The best of those that lean too far, as a refusal."""


class KnownPartSelector:
    def __init__(
        self, model: CellModel, arm: str, parts: Mapping[str, Mesh], rests: Mapping[str, Transform] | None = None
    ) -> None:
        self._room = Room(model, arm)
        envelope = self._room.envelope
        self._grasps = {name: grasps_on(mesh, envelope) for name, mesh in parts.items()}
        for name, grasps in self._grasps.items():
            if not len(grasps.widths):
                opening = f"{envelope.jaws.max_width * 1000:.0f} mm"
                raise InputError(f"{name} has no opposite faces that fit a gripper of {opening}; check the mesh's unit")
        self._surfaces = {name: KDTree(grasps.surface[:, :3]) for name, grasps in self._grasps.items()}
        # The pose of a very small part is often in doubt, and a drop into a bin does not need it.
        small = len(parts) == 1 and not rests and all(diameter(mesh.vertices) < SMALL_PART for mesh in parts.values())
        self._small = HeightMapSelector(model, arm, {}) if small else None
        self._merits = {name: grasps.qualities for name, grasps in self._grasps.items()}
        for name, X_table_part in (rests or {}).items():
            self._merits[name] = (
                self._merits[name] * PER_REGRASP ** Reorienter(parts[name], envelope, X_table_part).costs
            )

    def warm_up(self) -> None:
        (self._small or self._room).warm_up()

    def select(self, frame: Frame, labels: Labels, poses: Sequence[PoseEstimate]) -> list[Grasp]:
        for pose in poses:
            if pose.part not in self._grasps:
                raise InputError(f"no grasps are known for the part {pose.part!r}")
        if not poses:
            return self._small.select(frame, labels, []) if self._small else []
        X_world_parts = [frame.X_world_camera @ pose.X_camera_part for pose in poses]
        measured = object_points(frame, labels == Label.OBJECT, spacing=0.002)
        pile, foreign, prospects = self._survey(poses, X_world_parts, measured)
        grasps: list[Grasp] = []
        for index in np.argsort(prospects)[::-1].tolist():
            scores = [grasp.score for grasp in grasps if not grasp.refusal]
            if len(scores) >= ENOUGH_GRASPS and max(scores) > prospects[index]:
                break
            candidates = self._candidates(poses[index].part, X_world_parts[index], prospects[index], index)
            grasps += self._free(candidates, pile.only(foreign[index]), index, len(poses) <= FEW_PARTS, not scores)
        return ranked(grasps)

    def _survey(
        self, poses: Sequence[PoseEstimate], X_world_parts: Sequence[Transform], measured: Floats
    ) -> tuple[Cloud, list[Mask], list[float]]:
        """The pile's points; and for each part, those of them that may be in its way, and how freely it lies."""
        # The estimated parts stand in for their hidden sides, which the camera cannot measure.
        surfaces = [apply(X, self._grasps[p.part].surface[::3, :3]) for X, p in zip(X_world_parts, poses, strict=True)]
        clouds = [*surfaces, measured]
        points, owners = np.vstack(clouds), np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
        x, y, z = np.ascontiguousarray(points.T)
        highest = max(surface[:, 2].max() for surface in surfaces)

        prospects, foreign = [], []
        for index, (pose, surface) in enumerate(zip(poses, surfaces, strict=True)):
            low, high = surface.min(axis=0) - OWN_SURFACE, surface.max(axis=0) + OWN_SURFACE
            other = (owners != index) & (z > low[2] - 0.012)
            near = np.flatnonzero(other & (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]))
            in_part = apply(invert(X_world_parts[index]), points[near])
            other[near] = np.isinf(self._surfaces[pose.part].query(in_part, distance_upper_bound=OWN_SURFACE)[0])
            uncovered = 1 - _covered(surface, points[near[other[near]]])
            prospects.append(pose.score * uncovered**8 * math.exp(8 * (surface[:, 2].max() - highest)))
            foreign.append(other)
        return Cloud.of(points), foreign, prospects

    def _candidates(self, part: str, X_world_part: Transform, prospect: float, index: int) -> _OnPart:
        known = self._grasps[part]
        centre, merits = apply(X_world_part, known.centre), prospect * self._merits[part]
        upright = -known.X_part_tcp[:, :3, 2] @ X_world_part[2, :3]
        leaning, usable = np.flatnonzero((upright > 0) & (upright <= _UPRIGHT)), np.flatnonzero(upright > _UPRIGHT)
        best = leaning[np.argsort(-merits[leaning])[:1]]
        tilted = [
            Grasp(X_world_part @ known.X_part_tcp[i], width, width, float(merits[i]), index, "tilted")
            for i, width in zip(best, known.widths[best].tolist(), strict=True)
        ]
        X_world_tcp, widths = X_world_part @ known.X_part_tcp[usable], known.widths[usable]
        lever = np.linalg.norm((X_world_tcp[:, :3, 3] - centre)[:, :2], axis=1)
        scores = merits[usable] * upright[usable] ** 2 / (1 + (lever / 0.02) ** 2)
        openings = np.where(known.fits[usable], self._room.envelope.openings_for(widths), -1)
        shortfall = self._room.shortfall(X_world_tcp, widths, self._room.floor_under(centre), index)
        return _OnPart(Candidates(X_world_tcp, widths, scores, openings), shortfall, known.spare[usable], tilted)

    def _free(self, on_part: _OnPart, others: Cloud, index: int, varied: bool, thorough: bool) -> list[Grasp]:
        """`varied` grasps lean every way, for an arm that cannot reach some. A `thorough` search tries shallow ones."""
        (X_world_tcp, widths, scores, openings), shortfall, spare, tilted = on_part
        # The best of those that reach well into the floor stays, to be refused with its reason.
        grounded = np.flatnonzero(shortfall > spare + 0.002)
        rows = np.setdiff1d(np.arange(len(scores)), grounded[np.argsort(-scores[grounded])[1:]])
        x, y, z = X_world_tcp[rows, :3, 2].T
        leans = np.where(z < -_STRAIGHT_DOWN, 0, 1 + 2 * (x > y) + (x > -y)) * varied
        # A grasp takes less of the part where it would touch the floor, and as little as it can if all are blocked.
        for back in [np.minimum(shortfall, spare), spare][: 1 + thorough]:
            X = X_world_tcp.copy()
            X[:, :3, 3] -= back[:, None] * X[:, :3, 2]
            candidates, grasps = Candidates(X, widths, scores / (1 + back / 0.006), openings), []
            for lean in np.unique(leans):
                some = candidates.rows(rows[leans == lean])
                grasps += self._room.sift(some, others, GRASPS_PER_PART // (1 + varied), index)
            if any(not grasp.refusal for grasp in grasps):
                break
        return grasps + tilted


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
