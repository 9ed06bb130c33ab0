"""Each turn of the task as a step of the report, and as an episode of the competition."""

from pathlib import Path
from typing import Any

import numpy as np

from labhand.evaluation.cloth_episodes import to_observation
from labhand.evaluation.cloth_overlay import draw_cloth
from labhand.evaluation.results import Step
from labhand.formats.cloth import save_episode
from labhand.jobs.cloth_unfolding.job import ClothUnfoldingJob
from labhand.perception.cloth import covered_area
from labhand.tasks.cloth_unfolding.task import Turn

MEANINGS = {
    "held": "The camera sees the cloth in the gripper.",
    "missed": "The fingers closed on nothing: the camera sees no cloth in the gripper.",
    "slipped": "The grasp holds, but the cloth has left the other gripper.",
    "unreachable": "The planner refused every grasp: the refusals say why.",
    "unseen": "The cloth has fallen, or the camera does not see it: check the camera's pose in the cell file.",
}
GOOD = ("held",)


def to_step(turn: Turn, job: ClothUnfoldingJob) -> Step:
    before, after, grasp, stretch = turn.before, turn.after, turn.grasp, turn.stretch
    pictures = [draw_cloth(before.frame, before.mask, [] if grasp is None else [grasp])]
    facts: dict[str, Any] = {f"refused: {reason}": count for reason, count in turn.refusals.items()}
    if after is not None and grasp is not None:
        area = covered_area(after.frame.depth, after.mask, after.frame.intrinsics)
        pictures.append(draw_cloth(after.frame, after.mask))
        facts |= {"grasp score": round(float(grasp.score), 2), "area (m²)": round(area, 4)}
        if job.options.episodes and turn.arm == job.settings.right:
            folder, arms = Path(job.options.episodes).expanduser(), (job.settings.left, job.settings.right)
            start, result = (to_observation(view.frame, job.model, *arms) for view in (before, after))
            episode = save_episode(folder, start, grasp.X_world_tcp, pictures[0], result, after.mask, area)
            facts["episode"] = episode.name
    if turn.estimate is not None:
        facts["estimated coverage"] = round(turn.estimate, 2)
    if stretch is not None:
        facts |= {"gap (m)": round(stretch.gap, 3), "tension (N)": stretch.tensions[-1][1]}
    margin = pictures[0].shape[1] // 4
    return Step(
        kind=turn.kind,
        outcome=turn.outcome,
        good=turn.outcome in GOOD,
        meaning=MEANINGS[turn.outcome],
        seconds=turn.seconds,
        facts=facts,
        picture=np.hstack([picture[:, margin:-margin] for picture in pictures]),
        plots={"tension (N)": stretch.tensions} if stretch else {},
    )
