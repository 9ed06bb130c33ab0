"""Paired simulated trials: every selector gets the same hang of the same garment, in the whole cell.

    python benchmarks/cloth/trials.py RESULTS.jsonl FIRST_SEED LAST_SEED [SELECTOR …]

Even seeds are towels and odd seeds shirts. Trials that the file already holds are not run again.
"""

import copy
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labhand.cell.model import load_cell
from labhand.evaluation.cloth_scores import mean, mean_interval, summarise
from labhand.jobs.direct import DirectRig
from labhand.sim.cloth_unfolding.simulator import ClothSimulator
from labhand.sim.engine import mujoco
from labhand.tasks.cloth_unfolding.task import GRIP_FORCE, ClothUnfolding

SELECTORS = ("learned", "polygon", "sharp_edge", "lowest", "random")
REGRASPS = 3


def bookmark(simulator: ClothSimulator) -> Callable[[], None]:
    """Returns what puts the cell back to now, when the arms rest and only the left holds."""
    world, state, cloth = simulator.world, copy.copy(simulator.world.state), copy.deepcopy(simulator.cloth)

    def restore() -> None:
        mujoco.mj_copyData(world.state, world.physics, state)
        simulator.cloth, simulator.peak_tension, simulator.widest_gap = copy.deepcopy(cloth), 0.0, 0.0
        for name, width in (("left", 0.0), ("right", 1.0)):
            world.arms[name].hold()
            world.grippers[name].move(width, GRIP_FORCE)

    return restore


def run(seeds: Sequence[int], selectors: Sequence[str]) -> Iterator[dict[str, Any]]:
    model = load_cell("cloth")
    assert model.cell.cloth_unfolding is not None
    simulator = ClothSimulator(model, model.cell.cloth_unfolding, "mixed")
    rig = DirectRig(simulator)
    task = ClothUnfolding(rig, model.cell.cloth_unfolding)
    for seed in seeds:
        simulator.reset(seed)
        hanging, view = task.hang(), None
        try:
            while True:
                next(hanging)
        except StopIteration as end:
            view = end.value
        restore, unhelped = bookmark(simulator), simulator.score() | {"grasps": 0, "seconds": 0}
        trial = {"seed": seed, "hung": view is not None, "no second grasp": unhelped}
        for name in selectors:
            restore()
            turns = task.unfold(view, rig.cloth_selector(name), REGRASPS * (name == "learned")) if view else ()
            scores = [
                simulator.score()
                | {
                    "grasps": n,
                    "seconds": turn.seconds.get("select"),
                    "outcome": turn.outcome,
                    "estimate": turn.estimate,
                }
                for n, turn in enumerate(turns, start=1)
            ] or [unhelped]
            trial[name] = scores[0]
            if name == "learned":
                trial[f"learned, regrasps:={REGRASPS}"] = scores[-1] | {"history": scores}
        yield trial


def table(trials: Sequence[dict[str, Any]]) -> None:
    names = [name for name, value in trials[0].items() if isinstance(value, dict)]
    for name in names:
        scores = [trial[name] for trial in trials]
        coverages = [score["coverage"] for score in scores]
        figures = summarise(coverages, [bool(score["held"]) for score in scores])
        for kind, shirt in (("towels", 0), ("shirts", 1)):
            figures[kind] = mean([score["coverage"] for score in scores if score["shirt"] == shirt])
        if "learned" in names:
            lead = np.array([trial["learned"]["coverage"] for trial in trials]) - coverages
            figures |= {"lead of learned": mean(lead), "lead_interval": mean_interval(lead)}
        figures |= {
            key: max(score[key] for score in scores) for key in ("peak_tension_n", "widest_gap_m", "collisions")
        }
        figures["grasps"] = mean([score["grasps"] for score in scores])
        figures["outcome misjudged"] = sum((score.get("outcome") == "held") != score["held"] for score in scores)
        print(name, json.dumps(figures))
    print(f"{sum(trial['hung'] for trial in trials)} of {len(trials)} garments reached the hang")


if __name__ == "__main__":
    path, wanted = Path(sys.argv[1]), range(int(sys.argv[2]), int(sys.argv[3]) + 1)
    done = {trial["seed"]: trial for trial in map(json.loads, path.read_text().splitlines())} if path.exists() else {}
    for trial in run([seed for seed in wanted if seed not in done], sys.argv[4:] or SELECTORS):
        done[trial["seed"]] = trial
        with path.open("a") as file:
            print(json.dumps(trial), file=file)
    table([done[seed] for seed in wanted])
