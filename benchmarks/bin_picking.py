"""The protocols of docs/bin_picking.md.

./labhand exec python benchmarks/bin_picking.py PROTOCOL [--models FOLDER] [--seeds FIRST COUNT] [--log FILE]

FOLDER holds further meshes, such as the models of a BOP data set. Trials go seed by seed, so a run that is cut short is
still balanced; with --log it keeps each trial, and goes on from there when it is started again.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import trimesh
from pose.parts import PARTS

from labhand.errors import LabhandError
from labhand.jobs.bin_picking.job import GOOD
from labhand.jobs.direct import DirectRig
from labhand.jobs.job import make_job
from labhand.resources import built_in_or_file
from labhand.tasks.bin_picking.task import BinPicking

COLUMNS = ("Cell", "Part", "Placed", "Attempts that succeed", "Doubles: true, noticed, false", "Drags", "Regrasps",
           "Collisions", "Stops", "Seconds a part")  # fmt: skip


def cases(protocol, cells, parts, folder):
    if protocol == "stock":
        for cell in cells:
            path = folder / f"{cell}_with_stock_fingers.yaml"
            path.write_text(built_in_or_file("cell", cell).read_text().replace("fingers: long", "fingers: stock"))
        cells = [str(folder / f"{cell}_with_stock_fingers.yaml") for cell in cells]
    if protocol == "unknown":
        return [{"cell": cell + tool, "part": "unknown"} for cell in cells for tool in ("", "_suction")]
    if protocol == "mixed":
        parts = [",".join(parts[first : first + 3]) for first in range(0, len(parts) - 1, 3)]
    place = "oriented" if protocol == "oriented" else "bin"
    return [{"cell": cell, "part": part, "place": place} for part in parts for cell in cells]


def until_stopped(looks, counts):
    try:
        yield from looks
    except LabhandError as error:
        print(error, file=sys.stderr)
        counts.update(stops=1, attempts=1)


def trial(arguments, seed):
    """Computing is charged by CPU time, so that a busy machine gives the seconds of one idle core."""
    job = make_job("bin_picking", arguments)
    with closing(job.simulator()) as simulator:
        task = BinPicking(DirectRig(simulator, timer=time.process_time), job.settings, job.parts, job.rests)
        simulator.reset(seed)
        counts, seconds, doubles = Counter(), Counter(), 0
        for look in until_stopped(task.run(), counts):
            seconds.update(look.seconds)
            double, doubles = (now := simulator.score()["doubles"]) > doubles, now
            said = look.outcome in ("double", "put_back")
            counts.update({look.outcome: 1, "noticed": int(double and said), "false_alarms": int(said and not double)})
            if look.grasp is not None and look.view.name == job.settings.source:
                counts.update(attempts=1, successes=look.outcome in GOOD and not double)
        return {**counts, **simulator.score(), "seconds": sum(seconds.values())}, dict(seconds)


def row(cell, part, total):
    cells = [
        cell,
        part,
        f"{total['placed']} of {total['parts']}",
        f"{total['successes']} of {total['attempts']}",
        f"{total['doubles']}, {total['noticed']}, {total['false_alarms']}",
        *(total[key] for key in ("dragged", "set_down", "collisions", "stops")),
        f"{total['seconds'] / max(total['placed'], 1):.2f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def tabulate(records):
    totals = defaultdict(Counter)
    for record in records:
        totals[record["cell"], record["part"]].update(record["counts"])
    for record in records:
        totals[record["cell"], "all"].update(record["counts"])
    print(f"| {' | '.join(COLUMNS)} |\n" + "|---" * len(COLUMNS) + "|")
    for (cell, part), total in totals.items():
        print(row(cell, part, total))


def graph_overhead(cells, count, seed):
    """By the wall clock, so the machine must be idle."""
    for cell in cells:
        seconds = {}
        for verb in ("run", "launch"):
            with tempfile.TemporaryDirectory() as out:
                words = [
                    verb,
                    "bin_picking",
                    "--json",
                    f"cell:={cell}",
                    f"count:={count}",
                    f"seed:={seed}",
                    f"out:={out}",
                ]
                done = subprocess.run([sys.executable, "-m", "labhand", *words], capture_output=True, check=True)
            seconds[verb] = json.loads(done.stdout)["seconds_per_part"]
        added = seconds["launch"] / seconds["run"] - 1
        print(f"{cell}: {seconds['run']:.2f} s a part by run, {seconds['launch']:.2f} s by launch: {added:+.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("protocol", choices=["bin", "stock", "oriented", "mixed", "unknown", "graph"])
    parser.add_argument("--models", type=Path)
    parser.add_argument("--parts", nargs="*", default=["bolt", "link", "channel"], choices=list(PARTS))
    parser.add_argument("--cells", nargs="+", default=["fr3_bin", "ur5e_bin"])
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seeds", type=int, nargs=2, default=[400, 5], metavar=("FIRST", "COUNT"))
    parser.add_argument("--log", type=Path)
    options = parser.parse_args()
    if options.protocol == "graph":
        return graph_overhead(options.cells, options.count, options.seeds[0])
    logged = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    records = [json.loads(line) for line in logged]
    with tempfile.TemporaryDirectory() as folder:
        parts = [str(path) for path in sorted(options.models.glob("*.ply"))] if options.models else []
        for name in options.parts:
            parts.append(f"{folder}/{name}.stl")
            trimesh.util.concatenate(PARTS[name].pieces).apply_scale(1000).export(parts[-1])
        for seed in range(options.seeds[0], sum(options.seeds)):
            for case in cases(options.protocol, options.cells, parts, Path(folder)):
                part = "+".join(Path(path).stem for path in case["part"].split(","))
                key = {"cell": Path(case["cell"]).stem, "part": part, "seed": seed}
                if any(record.items() >= key.items() for record in records):
                    continue
                counts, seconds = trial(case | {"count": options.count}, seed)
                records.append(key | {"counts": counts, "seconds": seconds})
                print(seed, row(key["cell"], part, Counter(counts)), file=sys.stderr, flush=True)
                if options.log:
                    with options.log.open("a") as log:
                        print(json.dumps(records[-1]), file=log)
    return tabulate(records)


if __name__ == "__main__":
    main()
