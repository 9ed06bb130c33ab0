"""The job: its checks, its parts and its headline figures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labhand.cell.schema import InsertionSettings
from labhand.errors import InputError
from labhand.evaluation.results import Step
from labhand.evaluation.statistics import wilson_interval
from labhand.formats.meshes import SUFFIXES, load_mesh
from labhand.geometry.mesh import Mesh
from labhand.geometry.prisms import Solid
from labhand.jobs.job import Job, size_in_mm
from labhand.jobs.viewpoint import Viewpoint
from labhand.tasks.insertion import fmb
from labhand.tasks.insertion.fitting import MAX_PIECES, assemble
from labhand.tasks.insertion.kit import Kit
from labhand.tasks.insertion.lattice import lattice
from labhand.tasks.options.insertion import InsertionOptions

if TYPE_CHECKING:
    from labhand.jobs.observer import Observer
    from labhand.sim.simulator import Simulator
    from labhand.tasks.rig import Perception, Rig


class InsertionJob(Job[InsertionOptions]):
    perception_nodes = ("locating",)

    @property
    def settings(self) -> InsertionSettings:
        return self._required(self.model.cell.insertion, "the arm, cameras and areas")

    @property
    def main_camera(self) -> str:
        return self.settings.side_camera

    @property
    def viewpoint(self) -> Viewpoint:
        """Across the board and the pegs, towards the arm."""
        cell, settings = self.model.cell, self.settings
        middle = np.mean([settings.board_area.centre, settings.peg_area.centre], axis=0)
        focus = np.append(middle, cell.fixtures[settings.table].X_world_floor[2, 3] + 0.15)
        outward = focus - cell.arms[settings.arm].pose.xyz
        return Viewpoint.beside(outward, focus, distance=1.2, aside=-0.6, pitch=0.35)

    @property
    def claims_arms(self) -> bool:
        return self.options.stage != "policy"

    @property
    def needs_compliance(self) -> bool:
        return True

    def kit(self, seed: int) -> Kit:
        return self._own_kit or fmb.kit(self.options.peg or fmb.peg_for_seed(seed), self.options.clearance)

    @cached_property
    def parts(self) -> Mapping[str, Mesh]:
        seeds = range(self.options.seed, self.options.seed + min(self.options.trials, len(fmb.PEGS)))
        return {name: solid.mesh for seed in seeds for name, solid in self.kit(seed).solids.items()}

    def check(self) -> list[str]:
        if self.model.arms[self.settings.arm].suction:
            raise InputError(f"{self.options.cell}: insertion needs fingers, and {self.settings.arm!r} has a cup")
        _ = self.parts  # Reading them finds what is wrong with them.
        notes = super().check()
        if kit := self._own_kit:
            notes += [f"{name} is {size_in_mm(solid.mesh)}" for name, solid in kit.solids.items()]
            order = (f"{piece.name} ({1000 * piece.clearance:.2g} mm a side)" for piece in kit.pieces)
            notes.append(f"Into {kit.base_name}: {', then '.join(order)}")
        return notes

    def simulator(self) -> "Simulator":
        from labhand.sim.insertion.simulator import InsertionSimulator

        return InsertionSimulator(self.model, self.settings, self.kit, self._in_hand, self.options.fault)

    def player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        from labhand.jobs.insertion.steps import to_step
        from labhand.tasks.insertion.policy import PolicyTrial
        from labhand.tasks.insertion.task import Insertion, Turn

        options = self.options
        run: Callable[[Kit], Iterator[Turn]]
        if options.stage == "policy":
            run = PolicyTrial(rig, self.settings).run
        else:
            task = Insertion(rig, self.settings, self.parts)
            run = partial(task.run, in_hand=self._in_hand, search=options.search, by_fixture=options.regrasp)
        return lambda seed: (to_step(turn, self.parts) for turn in run(self.kit(seed)))

    def observer(self, rig: "Perception") -> "Observer":
        from labhand.jobs.insertion.observer import observer

        return observer(self, rig)

    def summarise(self, trials: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """A trial counts once it has a step. Without a referee, the task's own verdict and readings stand."""
        trials = [trial for trial in trials if trial["steps"]]
        sensed = [
            sum(step["outcome"] == "seated" for step in trial["steps"]) == len(self.kit(trial["seed"]).pieces)
            for trial in trials
        ]
        seated = int(sum(trial["score"].get("seated", own) for trial, own in zip(trials, sensed, strict=True)))
        felt = [force for t in trials for step in t["steps"] for _, force in step["plots"].get("force (N)", ())]
        peaks = [trial["score"]["peak_force_n"] for trial in trials if trial["score"]]
        return {
            "trials": len(trials),
            "seated": seated,
            "seated_rate_95": wilson_interval(seated, len(trials)),
            "seated_by_sensors": sum(sensed),
            "peak_force_n": max(peaks or felt, default=None),
            "seconds_per_trial": round(sum(trial["seconds"] for trial in trials) / len(trials), 3) if trials else None,
        }

    @property
    def _in_hand(self) -> bool:
        return self.options.stage in ("insert", "policy")

    @cached_property
    def _own_kit(self) -> Kit | None:
        """Unless FMB's pegs are meant."""
        options = self.options
        if options.stage == "assembly" and (options.peg or options.socket):
            raise InputError("peg:= and socket:= are for one peg; stage:=assembly takes its meshes from assembly:=")
        if options.stage != "assembly" and options.assembly != "lattice":
            raise InputError("assembly:= needs stage:=assembly")
        if options.socket and not options.peg:
            raise InputError("socket:= needs peg:=, the mesh that goes into it")
        if options.stage != "assembly" and not options.socket:
            return None
        if options.clearance != fmb.CLEARANCE:
            raise InputError(
                "clearance:= resizes the holes of FMB's peg boards only; other parts have the fit of their meshes"
            )
        if options.socket:
            return assemble("socket", self._solid(Path(options.socket)), {"peg": self._solid(Path(options.peg))})
        if options.assembly == "lattice":
            return assemble("base", *lattice())
        solids = {path.stem: self._solid(path) for path in _assembly_files(Path(options.assembly).expanduser())}
        base = max(solids, key=lambda name: solids[name].layers[0].section.hull().area())
        return assemble(base, solids.pop(base), solids)

    def _solid(self, path: Path) -> Solid:
        return Solid.from_mesh(load_mesh(path.expanduser(), self.options.part_unit or None).mesh, str(path))


def _assembly_files(place: Path) -> list[Path]:
    folder, prefix = (place, "") if place.is_dir() else (place.parent, place.name)
    files = sorted(
        path for path in folder.glob("*") if path.name.startswith(prefix) and path.suffix.lower() in SUFFIXES
    )
    if not 2 <= len(files) <= MAX_PIECES + 1:
        bases = [str(path.with_name(path.stem.removesuffix("_base"))) for path in files if path.stem.endswith("_base")]
        hint = f"; name one assembly: {', '.join(bases)}" if bases else ""
        raise InputError(f"{place} has {len(files)} meshes, where a base and 1 to {MAX_PIECES} pieces are needed{hint}")
    return files


JOB = InsertionJob
