"""Bin picking as a job."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labhand.cell.schema import BinPickingSettings
from labhand.errors import InputError
from labhand.evaluation.results import Step
from labhand.formats.meshes import LoadedMesh, load_mesh
from labhand.geometry.arrays import Transform
from labhand.geometry.mesh import Mesh, diameter
from labhand.grasping.grasp import NO_POSE, REFUSALS
from labhand.jobs.job import Job
from labhand.resources import built_in_or_file
from labhand.tasks.bin_picking.tray import lying, spots
from labhand.tasks.options.bin_picking import BinPickingOptions

if TYPE_CHECKING:
    from labhand.sim.bin_picking.simulator import BinPickingSimulator
    from labhand.tasks.bin_picking.task import Look
    from labhand.tasks.rig import Rig

SMALLEST_PART = 0.008
MEANINGS = {
    "placed": "The part was still in the hand where it was to be let go.",
    "set_down": "No grasp served both the pick and the tray, so the part went onto the stand to be grasped anew.",
    "double": "Another part left the bin with the one that was grasped, and went the same way.",
    "put_back": "Another part left the bin with the one that was grasped, so the hand let go over the bin again.",
    "returned": "Regrasps did not turn the part the right way up, so it went back into the bin.",
    "missed": "The fingers closed on nothing, or the cup did not seal.",
    "misgripped": "The fingers stopped at the wrong width, or a wedged part pulled the arm aside, so they let go.",
    "dropped": "The part slipped out on the way.",
    "dragged": "No grasp was free, so the hand drew a part towards the middle of the bin.",
    "moving": "Parts were still rolling or sliding near every grasp, so the arm waited.",
    "empty": "Nothing is left in the bin.",
    "full": "The tray has no room for another part.",
    "unseen": "The camera does not see the bin: check its pose and the bin's in the cell file.",
    "unrecognised": "Something is in the bin, but it does not match the mesh: check the mesh and its unit.",
    "ungraspable": "The hand fits none of the parts: the refusals say why.",
    "unreachable": "The planner refused every grasp: the refusals say why.",
}
GOOD = ("placed", "set_down", "dragged", "moving", "empty")
REFUSAL_MEANINGS = REFUSALS | {
    "moving": "A part nearby was still rolling or sliding.",
    "unreachable": "The arm cannot reach the grasp, or the place to let go with it.",
    "goal_in_collision": "The arm or the part would hit something before the grasp, or at the place to let go.",
    "path_in_collision": "The arm would hit something on the straight way in or out.",
    "no_path": "The planner found no free path.",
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
    def _loaded(self) -> dict[str, LoadedMesh]:
        given = self.options.part
        if given == "unknown":
            return {}
        names = [given] if "," not in given or _is_file(given) else [name.strip() for name in given.split(",")]
        paths = [built_in_or_file("part", name) for name in names]
        for stem, count in Counter(path.stem for path in paths).items():
            if count > 1:
                raise InputError(f"part:= names {stem!r} twice; each type needs a file name of its own")
        return {path.stem: load_mesh(path, self.options.part_unit or None) for path in paths}

    @property
    def parts(self) -> Mapping[str, Mesh]:
        return {name: loaded.mesh for name, loaded in self._loaded.items()}

    @cached_property
    def rests(self) -> Mapping[str, Transform] | None:
        """How each part is to lie in the tray, if that is where they go."""
        if self.options.place != "oriented":
            return None
        return {name: lying(name, mesh, self.options.up) for name, mesh in self.parts.items()}

    def check(self) -> list[str]:
        notes = [self._check_size(name, loaded) for name, loaded in self._loaded.items()]
        notes += self._check_tray() if self.options.place == "oriented" else self._check_bins()
        return [*super().check(), *notes]

    def _check_size(self, name: str, loaded: LoadedMesh) -> str:
        size = " × ".join(f"{1000 * edge:.0f}" for edge in np.ptp(loaded.mesh.vertices, axis=0))
        part, across = f"{name} is {size} mm (its file is in {loaded.unit})", diameter(loaded.mesh.vertices)
        if across < SMALLEST_PART:
            raise InputError(f"{part}, too small for the camera to see; check part_unit:=")
        for fixture in (self.settings.source, *self.settings.targets[: len(self._loaded)]):
            if across > min(self.model.cell.fixtures[fixture].size[:2]):
                raise InputError(f"{part}, too large for {fixture!r}; check part_unit:= and the bin's size")
        return part

    def _check_bins(self) -> list[str]:
        targets = self.settings.targets
        if self.options.up != "auto":
            raise InputError("up:= is for place:=oriented")
        if len(self.parts) > len(targets):
            raise InputError(
                f"{len(self.parts)} types of part need as many bins, and {self.options.cell} has {len(targets)}; "
                "name more in its bin_picking.more_targets"
            )
        return [f"{name} goes into {to}" for name, to in zip(self.parts, targets, strict=False) if len(self.parts) > 1]

    def _check_tray(self) -> list[str]:
        settings, fixtures = self.settings, self.model.cell.fixtures
        if not self.rests:
            raise InputError("place:=oriented needs the part's mesh")
        if self.model.arms[settings.arm].suction:
            raise InputError("place:=oriented needs fingers, since a cup cannot turn a part over")
        if settings.tray is None or settings.stand is None:
            raise InputError(f"place:=oriented needs bin_picking.tray and bin_picking.stand in {self.options.cell}")
        room = len(spots(fixtures[settings.tray], fixtures[settings.source], self.parts, self.rests))
        if room < (1 if self.options.backend == "real" else self.options.count):
            raise InputError(
                f"{settings.tray!r} has room for {room} of these parts; lower count:= or use a larger tray"
            )
        ups = {name: ", ".join(f"{round(value, 2) + 0:g}" for value in X[2, :3]) for name, X in self.rests.items()}
        return [f"{name} will lie with its ({up}) up, in a tray that takes {room}" for name, up in ups.items()]

    def simulator(self) -> "BinPickingSimulator":
        from labhand.sim.bin_picking.simulator import BinPickingSimulator

        return BinPickingSimulator(self.model, self.settings, self.parts, self.options.count, self.rests)

    def player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        from labhand.tasks.bin_picking.task import BinPicking

        task = BinPicking(rig, self.settings, self.parts, self.rests)
        return lambda _seed: map(self._step, task.run())

    def _step(self, look: "Look") -> Step:
        from labhand.evaluation.grasp_overlay import cropped_to, draw_look

        view, grasp = look.view, look.grasp
        facts: dict[str, Any] = {"parts seen": len(view.poses)} if self.parts else {}
        if grasp is not None:
            if grasp.pose_index != NO_POSE:
                pose = view.poses[grasp.pose_index]
                facts |= {"part": pose.part, "pose score": round(pose.score, 2)}
            if grasp.width:
                facts["grasp width (mm)"] = round(1000 * grasp.width, 1)
            facts |= {"to": look.destination, "delivered": look.parts}
        refusals = [
            {"reason": reason, "count": count, "meaning": REFUSAL_MEANINGS[reason]}
            for reason, count in Counter(other.refusal for other in look.refused).most_common()
        ]
        picture = cropped_to(
            draw_look(view.frame, view.poses, self.parts, grasp, look.refused), view.frame, view.fixture
        )
        kind = "look" if grasp is None else "pick" if view.name == self.settings.source else "regrasp"
        outcome = look.outcome
        return Step(
            kind,
            outcome,
            outcome in GOOD,
            MEANINGS[outcome],
            look.seconds,
            facts,
            picture,
            {},
            look.overlapped,
            refusals,
        )

    def summarise(self, trials: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Without a referee, the parts placed are the task's own count, and the other totals are unknown."""
        judged, steps = all(trial["score"] for trial in trials), [step for trial in trials for step in trial["steps"]]

        def total(key: str) -> int | None:
            return int(sum(trial["score"][key] for trial in trials)) if judged else None

        placed = total("placed") if judged else sum(step["facts"].get("delivered", 0) for step in steps)
        picks = [step for step in steps if step["kind"] == "pick"]
        summary: dict[str, Any] = {"parts": total("parts"), "placed": placed, "collisions": total("collisions")}
        summary |= {"attempts": len(picks), "successes": sum(step["good"] for step in picks)}
        if self.options.place == "oriented":
            summary |= {"regrasps": sum(step["kind"] == "regrasp" for step in steps), "in_tray": total("in_tray")}
        elif len(self.parts) > 1:
            summary["missorted"] = total("missorted")
        seconds = sum(trial["seconds"] for trial in trials)
        return summary | {"seconds_per_part": round(seconds / placed, 3) if placed else None}


def _is_file(name: str) -> bool:
    try:
        return Path(name).expanduser().is_file()
    except OSError:
        return False


JOB = BinPickingJob
