"""What cloth unfolding makes of one recorded frame, short of moving."""

import numpy as np

from labhand.errors import InputError
from labhand.evaluation.cloth_overlay import draw_cloth
from labhand.grasping.cloth.selector import HangingCloth
from labhand.jobs.cloth_unfolding.job import ClothUnfoldingJob
from labhand.jobs.observer import Findings, Observer, Sighting
from labhand.motion.kinematics import Kinematics
from labhand.perception.cloth import ClothSegmenter, shows_cloth
from labhand.tasks.cloth_unfolding.station import Station
from labhand.tasks.rig import Perception

NEAR_HANGING_POINT = 0.1


def observer(job: ClothUnfoldingJob, rig: Perception) -> Observer:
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
