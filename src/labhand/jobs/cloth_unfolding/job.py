"""Cloth unfolding as a job."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labhand.cell.schema import ClothUnfoldingSettings
from labhand.errors import InputError
from labhand.evaluation.results import Step
from labhand.grasping.cloth.selector import find_cloth_selector
from labhand.jobs.job import Job
from labhand.tasks.options.cloth_unfolding import ClothUnfoldingOptions

if TYPE_CHECKING:
    from labhand.sim.simulator import Simulator
    from labhand.tasks.cloth_unfolding.task import Turn
    from labhand.tasks.rig import Rig

MEANINGS = {
    "held": "The camera sees the cloth in the gripper.",
    "missed": "The fingers closed on nothing: the camera sees no cloth in the gripper.",
    "slipped": "The grasp holds, but the cloth has left the other gripper.",
    "unreachable": "The planner refused every grasp: the refusals say why.",
    "unseen": "The cloth has fallen, or the camera does not see it: check the camera's pose in the cell file.",
}


class ClothUnfoldingJob(Job[ClothUnfoldingOptions]):
    @property
    def settings(self) -> ClothUnfoldingSettings:
        if (settings := self.model.cell.cloth_unfolding) is None:
            raise InputError(
                f"{self.options.cell}: add a cloth_unfolding section that names left, right, camera and table"
            )
        return settings

    def check(self) -> list[str]:
        arms = [self.model.cell.arms[name] for name in (self.settings.left, self.settings.right)]
        if any((arm.model, arm.gripper) != ("ur5e", "robotiq_2f_85") for arm in arms):
            raise InputError(f"{self.options.cell}: cloth unfolding needs two ur5e arms, each with a robotiq_2f_85")
        find_cloth_selector(self.options.selector)
        if self.options.episodes:
            folder = Path(self.options.episodes).expanduser().absolute()
            existing = next(path for path in (folder, *folder.parents) if path.exists())
            if not (existing.is_dir() and os.access(existing, os.W_OK)):
                raise InputError(f"cannot save episodes in {folder}: {existing} is not a folder that can be written to")
        return super().check()

    def simulator(self) -> "Simulator":
        from labhand.sim.cloth_unfolding.simulator import ClothSimulator

        return ClothSimulator(self.model, self.settings, self.options.garment)

    def player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        from labhand.tasks.cloth_unfolding.task import ClothUnfolding

        task, selector = ClothUnfolding(rig, self.settings), rig.cloth_selector(self.options.selector)
        return lambda _seed: map(self._step, task.run(selector, self.options.regrasps))

    def summarise(self, trials: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        from labhand.evaluation import cloth_scores

        grasps = [[step for step in trial["steps"] if step["kind"] == "grasp"] for trial in trials]
        if all("coverage" in trial["score"] for trial in trials):
            scores = [trial["score"] for trial in trials]
            figures = cloth_scores.summarise([s["coverage"] for s in scores], [bool(s["held"]) for s in scores])
        else:
            # With no referee there is no reference area, and the task's own eyes say whether it holds.
            held = [bool(steps) and steps[-1]["good"] for steps in grasps]
            figures = cloth_scores.summarise([], []) | {"trials": len(trials), "grasp_success": cloth_scores.mean(held)}
        seconds = [step["seconds"]["select"] for steps in grasps for step in steps if "select" in step["seconds"]]
        return {**figures, "grasps": sum(map(len, grasps)), "selection_seconds": cloth_scores.mean(seconds)}

    def _step(self, turn: "Turn") -> Step:
        import numpy as np

        from labhand.evaluation.cloth_episodes import to_observation
        from labhand.evaluation.cloth_overlay import draw_cloth
        from labhand.formats.cloth import save_episode
        from labhand.perception.cloth import covered_area

        before, after, grasp = turn.before, turn.after, turn.grasp
        pictures = [draw_cloth(before.frame, before.mask, [] if grasp is None else [grasp])]
        facts: dict[str, Any] = {f"refused: {reason}": count for reason, count in turn.refusals.items()}
        if after is not None and grasp is not None:
            area = covered_area(after.frame.depth, after.mask, after.frame.intrinsics)
            pictures.append(draw_cloth(after.frame, after.mask))
            facts |= {"grasp score": round(float(grasp.score), 2), "area (m²)": round(area, 4)}
            if self.options.episodes:
                arms = self.settings.left, self.settings.right
                start, result = (to_observation(view.frame, self.model, *arms) for view in (before, after))
                parent = Path(self.options.episodes).expanduser()
                if turn.arm == self.settings.right:
                    facts["episode"] = save_episode(
                        parent, start, grasp.X_world_tcp, pictures[0], result, after.mask, area
                    ).name
        if turn.estimate is not None:
            facts["estimated coverage"] = round(turn.estimate, 2)
        if turn.stretch is not None:
            facts |= {"gap (m)": round(turn.stretch.gap, 3), "tension (N)": turn.stretch.tensions[-1][1]}
        margin = pictures[0].shape[1] // 4
        picture = np.hstack([picture[:, margin:-margin] for picture in pictures])
        plots = {} if turn.stretch is None else {"tension (N)": turn.stretch.tensions}
        return Step(
            turn.kind, turn.outcome, turn.outcome == "held", MEANINGS[turn.outcome], turn.seconds, facts, picture, plots
        )


JOB = ClothUnfoldingJob
