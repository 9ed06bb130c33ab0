"""The job: its checks, its parts and its headline figures."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labhand.cell.schema import ClothUnfoldingSettings
from labhand.errors import InputError
from labhand.evaluation.results import Step
from labhand.grasping.cloth.selector import find_cloth_selector
from labhand.jobs.job import Job
from labhand.jobs.viewpoint import Viewpoint
from labhand.tasks.cloth_unfolding.station import Station
from labhand.tasks.options.cloth_unfolding import ClothUnfoldingOptions

if TYPE_CHECKING:
    from labhand.jobs.observer import Observer
    from labhand.sim.simulator import Simulator
    from labhand.tasks.rig import Perception, Rig


class ClothUnfoldingJob(Job[ClothUnfoldingOptions]):
    perception_nodes = ("segmentation", "cloth_grasp_selection")

    @property
    def settings(self) -> ClothUnfoldingSettings:
        return self._required(self.model.cell.cloth_unfolding, "the two arms, camera and table")

    @property
    def main_camera(self) -> str:
        return self.settings.camera

    @property
    def viewpoint(self) -> Viewpoint:
        """At the hanging cloth, from beside the camera."""
        station = Station(self.model.cell, self.settings)
        focus = station.centre + np.array([0, 0, 0.55])
        return Viewpoint.beside(-station.forward, focus, distance=1.9, aside=0.4, pitch=0.25)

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
        from labhand.sim.cloth_unfolding.simulator import ClothUnfoldingSimulator

        return ClothUnfoldingSimulator(self.model, self.settings, self.options.garment)

    def player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        from labhand.jobs.cloth_unfolding.steps import to_step
        from labhand.tasks.cloth_unfolding.task import ClothUnfolding

        task, selector = ClothUnfolding(rig, self.settings), rig.cloth_selector(self.options.selector)
        return lambda _seed: (to_step(turn, self) for turn in task.run(selector, self.options.regrasps))

    def observer(self, rig: "Perception") -> "Observer":
        from labhand.jobs.cloth_unfolding.observer import observer

        return observer(self, rig)

    def summarise(self, trials: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """A trial counts once it has a step."""
        from labhand.evaluation import cloth_scores

        trials = [trial for trial in trials if trial["steps"]]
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


JOB = ClothUnfoldingJob
