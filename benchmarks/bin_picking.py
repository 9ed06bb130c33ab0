"""Simulated bins of twenty parts.

Trials go seed by seed, so that a run which is cut short is still balanced. Those that --out holds are not run again.
"""

import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import trimesh

from benchmarks.common import progress, remembered, run_protocol, run_task, samples, table
from benchmarks.pose.parts import PARTS
from labhand.errors import LabhandError
from labhand.jobs.bin_picking.steps import GOOD
from labhand.jobs.direct import DirectRig
from labhand.jobs.job import make_job
from labhand.resources import built_in_or_file
from labhand.tasks.bin_picking.task import BinPicking

COLUMNS = ("Cell", "Part", "Placed", "Attempts that succeed", "Doubles: true, noticed, false", "Drags", "Regrasps",
           "In the tray", "Collisions", "Stops", "Seconds a part", "Of those, waiting")  # fmt: skip
WAITING = ("capture", "segment", "pose", "count", "grasp", "plan")
"""The stages in which the arm stands while the camera or the computer works."""


def into_bin(options):
    _tabulate(options, options.cells, _meshes(options), seeds=5)


def stock(options):
    """The makers' fingers in the same cells."""
    cells = [options.out / f"{cell}_with_stock_fingers.yaml" for cell in options.cells]
    for cell, path in zip(options.cells, cells, strict=True):
        path.write_text(built_in_or_file("cell", cell).read_text().replace("fingers: long", "fingers: stock"))
    _tabulate(options, list(map(str, cells)), _meshes(options)[:3])


def oriented(options):
    _tabulate(options, options.cells, _meshes(options), place="oriented")


def mixed(options):
    meshes = _meshes(options)
    _tabulate(options, options.cells, [",".join(meshes[first : first + 3]) for first in range(0, len(meshes) - 1, 3)])


def unknown(options):
    _tabulate(options, [cell + tool for cell in options.cells for tool in ("", "_suction")], ["unknown"], seeds=2)


def graph(options):
    """What the node graph adds. It goes by the wall clock, so the machine must be idle."""

    def row(cell):
        words = "bin_picking", f"cell:={cell}", f"count:={1 if options.quick else 10}", f"seed:={options.seed}"
        direct, launched = (run_task(verb, *words)["seconds_per_part"] for verb in ("run", "launch"))
        return cell, f"{direct:.2f}", f"{launched:.2f}", f"{launched / direct - 1:+.1%}"

    cells = options.cells[: 1 if options.quick else None]
    table(("Cell", "Seconds a part by `run`", "By `launch`", "Added"), map(row, cells))


def _meshes(options):
    """The sample data's three, then the generated ones."""
    paths = [path for folder in samples("bins").values() for path in sorted(folder.glob("models/*.ply"))]
    for name in options.parts:
        paths.append(options.out / f"{name}.stl")
        trimesh.util.concatenate(PARTS[name].pieces).apply_scale(1000).export(paths[-1])
    return list(map(str, paths))


def _tabulate(options, cells, parts, seeds=1, place="bin"):
    cases = [{"cell": cell, "part": part, "place": place, "count": 20} for part in parts for cell in cells]
    if options.quick:
        cases, seeds = [cases[0] | {"count": len(parts[0].split(","))}], 1
    totals = defaultdict(Counter)
    for seed in range(options.seed, options.seed + seeds):
        for case in cases:
            counts = remembered(options.out / "bin_picking.jsonl", [case, seed], _trial, case, seed)
            cell, part = Path(case["cell"]).stem, "+".join(Path(path).stem for path in case["part"].split(","))
            progress(f"{cell}, {part}, seed {seed}: {counts['placed']} of {counts['parts']}")
            for key in {(cell, "all"), (cell, part), ("all", part)}:
                totals[key].update(counts)
    table(COLUMNS, (_row(*key, totals[key]) for key in sorted(totals, key=lambda key: (key[1] != "all", key))))


def _until_stopped(looks, counts):
    try:
        yield from looks
    except LabhandError as error:
        progress(error)
        counts.update(stops=1, attempts=1)


def _trial(arguments, seed):
    """Computing is charged by CPU time, so that a busy machine gives the seconds of one idle core."""
    job = make_job("bin_picking", arguments)
    with closing(job.simulator()) as simulator:
        task = BinPicking(DirectRig(simulator, timer=time.process_time), job.settings, job.parts, job.rests)
        simulator.reset(seed)
        counts, seconds, doubles = Counter(), Counter(), 0
        for look in _until_stopped(task.run(), counts):
            seconds.update(look.seconds)
            double, doubles = (now := simulator.score()["doubles"]) > doubles, now
            said = look.outcome in ("double", "put_back")
            counts.update({look.outcome: 1, "noticed": int(double and said), "false_alarms": int(said and not double)})
            if look.grasp is not None and look.view.name == job.settings.source:
                counts.update(attempts=1, successes=look.outcome in GOOD and not double)
        waiting = sum(taken for stage, taken in seconds.items() if stage in WAITING)
        return {**counts, **simulator.score(), "seconds": sum(seconds.values()), "waiting": waiting}


def _row(cell, part, total):
    return (
        cell,
        part,
        f"{total['placed']} of {total['parts']}",
        f"{total['successes']} of {total['attempts']}",
        f"{total['doubles']}, {total['noticed']}, {total['false_alarms']}",
        *(total[key] for key in ("dragged", "set_down", "in_tray", "collisions", "stops")),
        *(f"{total[key] / max(total['placed'], 1):.2f}" for key in ("seconds", "waiting")),
    )


if __name__ == "__main__":
    protocols = into_bin, stock, oriented, mixed, unknown, graph
    run_protocol(__doc__, *protocols, seed=400, cells=["fr3_bin", "ur5e_bin"], parts=["bolt", "link", "channel"])
