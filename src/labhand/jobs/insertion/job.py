"""Insertion as a job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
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
from labhand.jobs.job import Job
from labhand.tasks.insertion import fmb
from labhand.tasks.insertion.fitting import MAX_PIECES, assemble
from labhand.tasks.insertion.kit import Kit
from labhand.tasks.insertion.lattice import lattice
from labhand.tasks.insertion.start import starting_hold
from labhand.tasks.options.insertion import InsertionOptions

if TYPE_CHECKING:
    from labhand.sim.simulator import Simulator
    from labhand.tasks.rig import Rig

POLICY_SECONDS = 60.0
SUCCESSES = {
    "found": "It was found on the table.",
    "held": "The fingers closed on the width that was expected.",
    "placed": "The peg lies on the fixture, where it can be taken from its end.",
    "over_hole": "The piece hangs upright over its place.",
    "measured": "The board and the piece in the hand were measured in one image.",
    "seated": "The piece went down to its full depth and stopped there.",
    "released": "The policy opened the gripper.",
}
FAILURES = {
    "no_board": "The board is not where the cell file allows, or is not the one for this peg.",
    "no_peg": "Nothing in the peg area matches the piece.",
    "ungraspable": "No grasp on the piece also lets it go in: it lies too near something, or out of reach.",
    "missed": "The fingers did not close on the width that was expected.",
    "dropped": "The piece slipped out on the way.",
    "peg_unseen": "The wrist camera does not see the piece where the fingers should hold it.",
    "unreachable": "The planner found no way on: move the board nearer to the arm.",
    "no_entry": "The piece stayed on top: is this its hole, and is the hole covered?",
    "jammed": "The piece stopped part of the way down, and was drawn out again.",
    "blocked": "The piece stopped part of the way down twice: clear the hole.",
    "stuck": "The piece stopped part of the way down and will not come out: free it by hand.",
    "timed_out": f"The policy did not open the gripper within {POLICY_SECONDS:g} s.",
}


class InsertionJob(Job[InsertionOptions]):
    @property
    def settings(self) -> InsertionSettings:
        if self.model.cell.insertion is None:
            raise InputError(
                f"{self.options.cell}: this cell has no insertion section to name the arm, cameras and areas"
            )
        return self.model.cell.insertion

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
        _ = self.settings, self.parts
        notes = super().check()
        if kit := self._own_kit:
            for name, solid in kit.solids.items():
                notes.append(
                    f"{name} is {' × '.join(f'{1000 * edge:.0f}' for edge in np.ptp(solid.mesh.vertices, axis=0))} mm"
                )
            order = (f"{piece.name} ({1000 * piece.clearance:.2g} mm a side)" for piece in kit.pieces)
            notes.append(f"Into {kit.base_name}: {', then '.join(order)}")
        return notes

    def simulator(self) -> "Simulator":
        from labhand.sim.insertion.simulator import InsertionSimulator

        return InsertionSimulator(self.model, self.settings, self.kit, self._in_hand, self.options.fault)

    def player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        from labhand.evaluation.overlay import draw_poses, shade_depth
        from labhand.tasks.insertion.task import Insertion

        if self.options.stage == "policy":
            return self._policy_player(rig)
        task, options = Insertion(rig, self.settings, self.parts), self.options

        def play(seed: int) -> Iterator[Step]:
            kit = self.kit(seed)
            for skill in task.run(kit, in_hand=self._in_hand, search=options.search, by_fixture=options.regrasp):
                frame, trace = skill.frame, skill.trace
                picture = frame and draw_poses(shade_depth(frame.depth), frame.intrinsics, skill.seen, self.parts)
                plots = {"force (N)": trace.force, "depth (mm)": trace.depth} if trace else {}
                facts = {f"score of {pose.part}": round(pose.score, 2) for pose in skill.seen} | dict(skill.facts)
                yield _step(skill.name, skill.outcome, skill.seconds, facts=facts, picture=picture, plots=plots)

        return play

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

    def _policy_player(self, rig: "Rig") -> Callable[[int], Iterator[Step]]:
        robot, clock = rig.robot(self.settings.arm), rig.clock

        def play(seed: int) -> Iterator[Step]:
            width, began = starting_hold(self.kit(seed).pieces[0], robot.jaws)[0].width, clock.now()
            while (holding := robot.width < width + 0.005) and clock.now() - began < POLICY_SECONDS:
                clock.sleep(0.1)
            clock.sleep(0.5)
            yield _step("policy", "timed_out" if holding else "released", {"policy": clock.now() - began})

        return play


def _step(skill: str, outcome: str, seconds: Mapping[str, float], **details: Any) -> Step:
    return Step(skill, outcome, outcome in SUCCESSES, (SUCCESSES | FAILURES)[outcome], seconds, **details)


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
