"""What each task makes of one recorded frame, short of moving."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy.spatial import KDTree

from labhand.cell.schema import Fixture
from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.evaluation.cloth_overlay import draw_cloth
from labhand.evaluation.grasp_overlay import draw_look
from labhand.formats.geometry_messages import from_pose
from labhand.geometry.arrays import Picture, Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, invert
from labhand.grasping.cloth.selector import ClothGrasp, ClothSelector, HangingCloth
from labhand.grasping.grasp import Grasp
from labhand.grasping.selection import GraspSelector
from labhand.jobs.bin_picking.job import BinPickingJob
from labhand.jobs.cloth_unfolding.job import ClothUnfoldingJob
from labhand.jobs.insertion.job import InsertionJob
from labhand.motion.kinematics import Kinematics
from labhand.perception.cloth import ClothSegmenter, shows_cloth
from labhand.perception.datum import correction
from labhand.perception.locating import Location, Locator
from labhand.perception.pose import PoseEstimate
from labhand.perception.registration import thinned
from labhand.perception.segmentation import Segmenter
from labhand.tasks.bin_picking.view import View
from labhand.tasks.cloth_unfolding.station import Station
from labhand.tasks.insertion.task import ASSEMBLY_SPREAD, CONVINCING, bounds
from labhand.tasks.rig import PoseFinder

NEAR_HANGING_POINT = 0.1
RIM_TOLERANCE = 0.012
MEANINGS = {
    "found": "The frame has what the task looks for.",
    "empty": "Nothing is in the bin.",
    "idle": "The task asks nothing of a frame like this.",
    "unrecognised": "Nothing in the frame matches: check the mesh and its unit, or the cell file.",
    "ungraspable": "No grasp is free.",
    "unseen": "The bin is not where the cell file has it, so no grasp was sought. Give cell:= the recorded cell.",
}


class Perception(Protocol):
    """The part of a `Rig` that has no device."""

    def segmenter(self) -> Segmenter: ...

    def pose_finder(self, parts: Mapping[str, Mesh]) -> PoseFinder: ...

    def grasp_selector(
        self, arm: str, parts: Mapping[str, Mesh], rests: Mapping[str, Transform] | None
    ) -> GraspSelector: ...

    def locator(self, parts: Mapping[str, Mesh]) -> Locator: ...

    def cloth_selector(self, name: str) -> ClothSelector: ...


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: Frame
    placed: bool
    """Whether the camera's pose is the bag's, rather than the cell file's."""
    recorded_joints: Collection[str]
    searches: Sequence[Any] | None
    """What the recorded task asked about this frame, if the bag tells."""


@dataclass(frozen=True, eq=False)
class Findings:
    frame: Frame
    """With any correction of its pose."""
    outcome: str
    poses: Sequence[PoseEstimate]
    grasps: Sequence[Grasp | ClothGrasp]
    draw: Callable[[], Picture]


Observer: TypeAlias = Callable[[Sighting], Findings]


def _bin_picking(job: BinPickingJob, rig: Perception) -> Observer:
    settings, parts, fixtures = job.settings, job.parts, job.model.cell.fixtures
    segmenter, selector = rig.segmenter(), rig.grasp_selector(settings.arm, parts, job.rests)
    finder = rig.pose_finder(parts) if parts else None

    def look(sighting: Sighting) -> View:
        frame, name = sighting.frame, settings.source
        if asked := next((search for search in sighting.searches or () if search.fixture in fixtures), None):
            frame, name = replace(frame, X_world_camera=from_pose(asked.camera_pose)), asked.fixture
        elif settings.source_is_datum:
            frame = replace(frame, X_world_camera=frame.X_world_camera @ correction(frame, fixtures[name]))
        return View(name, fixtures[name], frame, segmenter.segment(frame, name), [])

    def observe(sighting: Sighting) -> Findings:
        view, searches = look(sighting), sighting.searches
        frame, seen = view.frame, searches is not None or _shows_rim(view.frame, view.fixture)
        # A cell file that is not the recording's must hide no part.
        region = view.objects if seen and sighting.placed else frame.depth > 0
        expected = [
            PoseEstimate(from_pose(last.pose), last.score, last.part)
            for search in searches or ()
            for last in search.expected
            if last.part in parts
        ]
        poses = finder.find(frame, region, expected) if finder and region.any() else []
        grasps, outcome = [], "unseen" if not seen else "empty" if view.is_empty else "unrecognised"
        if outcome == "unrecognised" and (poses or not finder):
            grasps = [grasp for grasp in selector.select(frame, view.labels, poses) if not grasp.refusal]
            outcome = "found" if grasps else "ungraspable"
        return Findings(frame, outcome, poses, grasps, lambda: draw_look(frame, poses, parts, next(iter(grasps), None)))

    return observe


def _shows_rim(frame: Frame, fixture: Fixture) -> bool:
    """Any scene has some pixels on a bin's walls by chance. Few have them all along its rim."""
    steps, sides = np.linspace(-1, 1, 25), np.ones(25)
    outline = np.vstack([np.column_stack(pair) for s in (-sides, sides) for pair in ((steps, s), (s, steps))])
    rim = np.column_stack([outline * (np.array(fixture.size[:2]) + fixture.wall) / 2, np.full(100, fixture.size[2])])
    depth, lens = thinned(frame.depth, frame.intrinsics, max(frame.intrinsics.width // 320, 1))
    seen = apply(frame.X_world_camera, lens.unproject(depth)[depth > 0])
    if not len(seen):
        return False
    gaps = KDTree(seen, balanced_tree=False).query(apply(fixture.pose.matrix, rim), distance_upper_bound=RIM_TOLERANCE)[
        0
    ]
    return bool(np.isfinite(gaps).mean() > 0.5)


def _insertion(job: InsertionJob, rig: Perception) -> Observer:
    settings, parts, kit, locator = job.settings, job.parts, job.kit(job.options.seed), rig.locator(job.parts)
    assembly = len(kit.pieces) > 1
    peg_area = bounds(settings.peg_area, ASSEMBLY_SPREAD * assembly)
    resting = {kit.base_name: (bounds(settings.board_area), True)} | {p.name: (peg_area, assembly) for p in kit.pieces}

    def repeat(frame: Frame, search: Any) -> Location:
        if search.table:
            return locator.find(frame, search.part, search.table, np.array(search.area), search.upright)
        return locator.refine(frame, search.part, from_pose(search.guess))

    def observe(sighting: Sighting) -> Findings:
        frame = sighting.frame
        if sighting.searches is None:
            found = [(part, locator.find(frame, part, settings.table, *where)) for part, where in resting.items()]
            found = [(part, location) for part, location in found if location.score > CONVINCING]
        else:
            found = [(search.part, repeat(frame, search)) for search in sighting.searches]
        X_camera_world = invert(frame.X_world_camera)
        poses = [PoseEstimate(X_camera_world @ at.X_world_part, at.score, part) for part, at in found if at.score]
        poses.sort(key=lambda pose: -pose.score)
        convincing = [pose for pose in poses if pose.score > CONVINCING]
        outcome = "found" if convincing else "idle" if sighting.searches == [] else "unrecognised"
        return Findings(frame, outcome, poses, [], lambda: draw_look(frame, convincing, parts, None))

    return observe


def _cloth_unfolding(job: ClothUnfoldingJob, rig: Perception) -> Observer:
    model, settings, selector = job.model, job.settings, rig.cloth_selector(job.options.selector)
    segmenter, kinematics = ClothSegmenter(model, settings.table), Kinematics(model)
    arms = settings.left, settings.right
    hanging_point = Station(model.cell, settings).hang_pose(settings.left)[:3, 3]

    def observe(sighting: Sighting) -> Findings:
        frame = sighting.frame
        if unknown := [name for arm in arms for name in model.arms[arm].joints if name not in sighting.recorded_joints]:
            raise InputError(
                f"cloth is told from the arms by their joints, and the bag has no {unknown[0]} at {frame.stamp:.3f} s"
            )
        links = kinematics.poses(frame.joints)
        tcps = {arm: links[model.arms[arm].tcp][:3, 3] for arm in arms}
        holder, grasper = sorted(arms, key=lambda arm: float(np.linalg.norm(tcps[arm] - hanging_point)))
        hangs = np.linalg.norm(tcps[holder] - hanging_point) < NEAR_HANGING_POINT
        mask = segmenter.segment(frame, [holder] if hangs else arms)
        if not (hangs and shows_cloth(frame, mask)):
            return Findings(frame, "unrecognised" if hangs else "idle", [], [], lambda: draw_cloth(frame, mask))
        grasps = selector.select(HangingCloth(frame, mask, tcps[holder], grasper))
        return Findings(
            frame, "found" if grasps else "ungraspable", [], grasps, lambda: draw_cloth(frame, mask, grasps[:5])
        )

    return observe


OBSERVERS: dict[str, Callable[[Any, Perception], Observer]] = {
    "bin_picking": _bin_picking,
    "insertion": _insertion,
    "cloth_unfolding": _cloth_unfolding,
}
