"""Bin picking as a job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from labhand.cell.schema import BinPickingSettings
from labhand.errors import InputError
from labhand.evaluation.results import Step
from labhand.formats.meshes import LoadedMesh, load_mesh
from labhand.geometry.mesh import Mesh, diameter
from labhand.jobs.job import Job
from labhand.resources import built_in_or_file
from labhand.tasks.options.bin_picking import BinPickingOptions

if TYPE_CHECKING:
    from labhand.sim.simulator import Simulator
    from labhand.tasks.rig import Rig

SMALLEST_PART = 0.008
MEANINGS = {
    "placed": "The part was still in the hand over the target bin.",
    "missed": "The fingers closed on nothing.",
    "misgripped": "The fingers stopped at another width than the part has there, and let go again.",
    "dropped": "The part slipped out on the way.",
    "dragged": "No grasp was free, so the fingers drew a part towards the middle of the bin.",
    "empty": "Nothing is left in the bin.",
    "unseen": "The camera does not see the bin: check its pose and the bin's in the cell file.",
    "unrecognised": "Something is in the bin, but it does not match the mesh: check the mesh and its unit.",
    "ungraspable": "The fingers fit around none of the parts: they lie too near a wall or each other.",
    "unreachable": "The planner refused every grasp: the refusals say why.",
}


class BinPickingJob(Job[BinPickingOptions]):
    @property
    def settings(self) -> BinPickingSettings:
        if self.model.cell.bin_picking is None:
            raise InputError(
                f"{self.options.cell}: this cell has no bin_picking section to name the arm, camera and bins"
            )
        return self.model.cell.bin_picking

    @cached_property
    def _loaded(self) -> tuple[str, LoadedMesh]:
        path = built_in_or_file("part", self.options.part)
        return path.stem, load_mesh(path, self.options.part_unit or None)

    @property
    def parts(self) -> Mapping[str, Mesh]:
        name, loaded = self._loaded
        return {name: loaded.mesh}

    def check(self) -> list[str]:
        name, loaded = self._loaded
        size = " × ".join(f"{1000 * edge:.0f}" for edge in np.ptp(loaded.mesh.vertices, axis=0))
        part = f"{name} is {size} mm (its file is in {loaded.unit})"
        if diameter(loaded.mesh.vertices) < SMALLEST_PART:
            raise InputError(f"{part}, too small for the camera to see; check part_unit:=")
        for fixture in (self.settings.source, self.settings.target):
            if diameter(loaded.mesh.vertices) > min(self.model.cell.fixtures[fixture].size[:2]):
                raise InputError(f"{part}, too large for {fixture!r}; check part_unit:= and the bin's size")
        return [*super().check(), part]

    def simulator(self) -> "Simulator":
        from labhand.sim.bin_picking import BinPickingSimulator

        return BinPickingSimulator(self.model, self.settings, self._loaded[1].mesh, self.options.count)

    def player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        from labhand.evaluation.grasp_overlay import cropped_to, draw_look
        from labhand.tasks.bin_picking import BinPicking

        task, source = BinPicking(rig, self.settings, self.parts), self.model.cell.fixtures[self.settings.source]

        def play(_seed: int) -> Iterator[Step]:
            for look in task.run():
                facts: dict[str, Any] = {"parts seen": len(look.poses)}
                if look.grasp is not None:
                    facts["pose score"] = round(look.poses[look.grasp.pose_index].score, 2)
                    facts["grasp width (mm)"] = round(1000 * look.grasp.width, 1)
                facts |= {f"refused: {reason}": count for reason, count in look.refusals.items()}
                picture = cropped_to(draw_look(look.frame, look.poses, self.parts, look.grasp), look.frame, source)
                kind = "look" if look.grasp is None else "pick"
                good = look.outcome in ("placed", "dragged", "empty")
                yield Step(kind, look.outcome, good, MEANINGS[look.outcome], look.seconds, facts, picture)

        return play

    def summarise(self, trials: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Without a referee, the parts placed are the task's own count, and the other totals are unknown."""
        judged = all(trial["score"] for trial in trials)
        totals: dict[str, Any] = {
            key: int(sum(trial["score"][key] for trial in trials)) if judged else None
            for key in ("parts", "placed", "collisions")
        }
        if not judged:
            totals["placed"] = sum(step["outcome"] == "placed" for trial in trials for step in trial["steps"])
        seconds = sum(trial["seconds"] for trial in trials)
        return {
            **totals,
            "attempts": sum(step["kind"] == "pick" for trial in trials for step in trial["steps"]),
            "seconds_per_part": round(seconds / totals["placed"], 3) if totals["placed"] else None,
        }


JOB = BinPickingJob
