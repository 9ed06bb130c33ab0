"""What insertion makes of one recorded frame, short of moving."""

from typing import Any

import numpy as np

from labhand.devices.protocols import Frame
from labhand.evaluation.grasp_overlay import draw_look
from labhand.formats.geometry_messages import from_pose
from labhand.jobs.insertion.job import InsertionJob
from labhand.jobs.observer import Findings, Observer, Sighting
from labhand.perception.locating import Location
from labhand.tasks.insertion.view import CONVINCING, where_to_look
from labhand.tasks.rig import Perception


def observer(job: InsertionJob, rig: Perception) -> Observer:
    settings, parts, kit, locator = job.settings, job.parts, job.kit(job.options.seed), rig.locator(job.parts)
    resting = {part: where_to_look(settings, kit, part) for part in kit.solids}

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
        poses = sorted((at.seen_in(frame, part) for part, at in found if at.score), key=lambda pose: -pose.score)
        convincing = [pose for pose in poses if pose.score > CONVINCING]
        outcome = "found" if convincing else "idle" if sighting.searches == [] else "unrecognised"
        return Findings(frame, outcome, poses, [], lambda: draw_look(frame, convincing, parts, None))

    return observe
