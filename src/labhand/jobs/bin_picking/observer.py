"""What bin picking makes of one recorded frame, short of moving."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from labhand.cell.schema import Fixture
from labhand.devices.protocols import Frame
from labhand.evaluation.grasp_overlay import draw_look
from labhand.formats.geometry_messages import from_pose
from labhand.geometry.camera import strided
from labhand.geometry.transforms import apply
from labhand.jobs.bin_picking.job import BinPickingJob
from labhand.jobs.observer import Findings, Observer, Sighting
from labhand.perception.datum import correction
from labhand.perception.pose import PoseEstimate
from labhand.tasks.bin_picking.view import View
from labhand.tasks.rig import Perception

RIM_TOLERANCE = 0.012


def observer(job: BinPickingJob, rig: Perception) -> Observer:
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
    depth, lens = strided(frame.depth, frame.intrinsics, max(frame.intrinsics.width // 320, 1))
    seen = apply(frame.X_world_camera, lens.unproject(depth)[depth > 0])
    if not len(seen):
        return False
    tree = KDTree(seen, balanced_tree=False)
    gaps = tree.query(apply(fixture.pose.matrix, rim), distance_upper_bound=RIM_TOLERANCE)[0]
    return bool(np.isfinite(gaps).mean() > 0.5)
