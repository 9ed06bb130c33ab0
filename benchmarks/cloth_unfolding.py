"""Cloth unfolding: paired simulated trials, and the time to select a grasp on real observations."""

import copy

import numpy as np

from benchmarks.common import progress, remembered, run_protocol, sample, table
from labhand.cell.model import load_cell
from labhand.evaluation.cloth_episodes import RecordedCell
from labhand.evaluation.cloth_scores import mean, mean_interval, summarise
from labhand.jobs.direct import DirectRig
from labhand.sim.cloth_unfolding.simulator import ClothUnfoldingSimulator
from labhand.sim.engine import mujoco
from labhand.tasks.cloth_unfolding.task import GRIP_FORCE, ClothUnfolding

SELECTORS = ["learned", "polygon", "sharp_edge", "lowest", "random"]
REGRASPS = 3
REGRASPING = f"learned, regrasps:={REGRASPS}"
COLUMNS = ("Selector", "Coverage", "Towels", "Shirts", "Holds", "`learned` leads by", "Grasps", "Peak tension, N",
           "Widest gap, m", "Collisions", "Outcomes misjudged")  # fmt: skip


def coverage(options):
    """Every selector gets the same hang. Even seeds are towels and odd seeds shirts."""
    model = load_cell("cloth")
    simulator = ClothUnfoldingSimulator(model, model.cell.cloth_unfolding, "mixed")
    rig = DirectRig(simulator)
    task = ClothUnfolding(rig, model.cell.cloth_unfolding)
    count, selectors = (1, ["learned"]) if options.quick else (32, list(dict.fromkeys(["learned", *options.selectors])))
    journal = options.out / "cloth_unfolding.jsonl"
    trials = [
        remembered(journal, [seed, selectors], _trial, simulator, rig, task, seed, selectors)
        for seed in range(options.seed, options.seed + count)
    ]
    table(COLUMNS, (_row(name, trials) for name in (REGRASPING, *selectors, "no second grasp")))
    worse = sum(trial[REGRASPING]["coverage"] < trial["learned"]["coverage"] for trial in trials)
    results = [score for trial in trials for score in trial["history"] if score.get("estimate") is not None]
    errors = [score["estimate"] - score["coverage"] for score in results]
    print(f"{sum(trial['hung'] for trial in trials)} of {count} garments reached the hang.")
    print(f"With regrasps, {worse} ended below their first result.")
    print(f"The estimate of coverage is off by {np.mean(errors):+.2f}, and scatters by {np.std(errors):.2f}.\n")


def speed(options):
    def rows():
        for folder in sorted(sample("cloth").glob("*/observation_start"))[: 1 if options.quick else None]:
            cell, name = RecordedCell(folder), folder.parent.name
            runs = [cell.select("learned", 5).seconds for _ in range(1 if options.quick else 9)]
            yield f"{name}: segmenting and ranking", np.median([run["segment"] + run["rank"] for run in runs])
            yield f"{name}: planning five approaches", np.median([run["plan"] for run in runs])

    table(("", "Seconds"), ((title, f"{seconds:.2f}") for title, seconds in rows()))


def _bookmark(simulator):
    """Returns what puts the cell back to now, when the arms rest and only the left holds."""
    world, state, cloth = simulator.world, copy.copy(simulator.world.state), copy.deepcopy(simulator.cloth)

    def restore():
        mujoco.mj_copyData(world.state, world.physics, state)
        simulator.cloth, simulator.peak_tension, simulator.widest_gap = copy.deepcopy(cloth), 0.0, 0.0
        for name, width in (("left", 0.0), ("right", 1.0)):
            world.arms[name].hold()
            world.grippers[name].move(width, GRIP_FORCE)

    return restore


def _trial(simulator, rig, task, seed, selectors):
    progress(f"Seed {seed}")
    simulator.reset(seed)
    hanging, view = task.hang(), None
    try:
        while True:
            next(hanging)
    except StopIteration as end:
        view = end.value
    restore, unhelped = _bookmark(simulator), simulator.score() | {"grasps": 0}
    trial = {"hung": view is not None, "no second grasp": unhelped}
    for name in selectors:
        restore()
        turns = task.unfold(view, rig.cloth_selector(name), REGRASPS * (name == "learned")) if view else ()
        scores = [
            simulator.score() | {"grasps": number, "outcome": turn.outcome, "estimate": turn.estimate}
            for number, turn in enumerate(turns, start=1)
        ] or [unhelped]
        trial[name] = scores[0]
        if name == "learned":
            trial |= {REGRASPING: scores[-1], "history": scores}
    return trial


def _row(name, trials):
    scores = [trial[name] for trial in trials]
    coverages = [score["coverage"] for score in scores]
    figures = summarise(coverages, [bool(score["held"]) for score in scores])
    lead = np.array([trial["learned"]["coverage"] for trial in trials]) - coverages
    return (
        name,
        _shown(figures["coverage"], figures["coverage_interval"]),
        *(_shown(mean([score["coverage"] for score in scores if score["shirt"] == shirt])) for shirt in (0, 1)),
        _shown(figures["grasp_success"], figures["grasp_success_interval"], ".0%"),
        _shown(mean(lead), mean_interval(lead)),
        _shown(mean([score["grasps"] for score in scores]), form=".1f"),
        *(_shown(max(score[key] for score in scores)) for key in ("peak_tension_n", "widest_gap_m")),
        sum(score["collisions"] for score in scores),
        sum((score.get("outcome") == "held") != score["held"] for score in scores),
    )


def _shown(value, interval=None, form=".2f"):
    if value is None:
        return ""
    return f"{value:{form}} ({interval[0]:{form}}–{interval[1]:{form}})" if interval else f"{value:{form}}"


if __name__ == "__main__":
    run_protocol(__doc__, coverage, speed, seed=2000, selectors=SELECTORS)
