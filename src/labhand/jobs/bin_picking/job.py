"""The job: its checks, its parts and its headline figures."""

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
from labhand.jobs.job import Job, size_in_mm
from labhand.jobs.viewpoint import Viewpoint
from labhand.resources import built_in_or_file
from labhand.tasks.bin_picking.layout import lying, spots
from labhand.tasks.options.bin_picking import BinPickingOptions

if TYPE_CHECKING:
    from labhand.jobs.observer import Observer
    from labhand.sim.bin_picking.simulator import BinPickingSimulator
    from labhand.tasks.rig import Perception, Rig

SMALLEST_PART = 0.008


class BinPickingJob(Job[BinPickingOptions]):
    perception_nodes = ("segmentation", "pose_estimation", "grasp_selection")

    @property
    def settings(self) -> BinPickingSettings:
        return self._required(self.model.cell.bin_picking, "the arm, camera and bins")

    @property
    def main_camera(self) -> str:
        return self.settings.camera

    @property
    def viewpoint(self) -> Viewpoint:
        """Across the bin, towards the arm."""
        cell = self.model.cell
        focus = cell.fixtures[self.settings.source].X_world_floor[:3, 3] + np.array([0, 0, 0.08])
        outward = focus - cell.arms[self.settings.arm].pose.xyz
        return Viewpoint.beside(outward, focus, distance=0.62, aside=0.2, pitch=0.8)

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
        if self.options.place != "oriented":
            return None
        return {name: lying(name, mesh, self.options.up) for name, mesh in self.parts.items()}

    def check(self) -> list[str]:
        notes = [self._check_size(name, loaded) for name, loaded in self._loaded.items()]
        notes += self._check_tray() if self.options.place == "oriented" else self._check_bins()
        return [*super().check(), *notes]

    def _check_size(self, name: str, loaded: LoadedMesh) -> str:
        part = f"{name} is {size_in_mm(loaded.mesh)} (its file is in {loaded.unit})"
        across = diameter(loaded.mesh.vertices)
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
        from labhand.jobs.bin_picking.steps import to_step
        from labhand.tasks.bin_picking.task import BinPicking

        task = BinPicking(rig, self.settings, self.parts, self.rests)
        return lambda _seed: (to_step(turn, self.parts, self.settings.source) for turn in task.run())

    def observer(self, rig: "Perception") -> "Observer":
        from labhand.jobs.bin_picking.observer import observer

        return observer(self, rig)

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
