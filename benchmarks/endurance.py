"""Many picks through the graph, and graphs whose nodes are killed at random."""

import math
import os
import random
import re
import signal
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
from graph_support import Observer, launched, observer
from sensor_msgs.msg import JointState

from benchmarks.common import progress, run_protocol, scratch, table
from labhand.folders import new_folder, numbered
from labhand.nodes.launching.domains import claim_private_domain

TASKS = [("bin_picking", "count:=1"), ("insertion", "stage:=insert"), ("cloth_unfolding",)]
AT_REST = 0.05
"""Radians a second."""


def megabytes(pid):
    """Of the process's own memory. The pages of its libraries come and go as the kernel likes."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def picks(options):
    count, parts = (4, 2) if options.quick else (options.count or 500, 20)
    arguments = "bin_picking", f"count:={parts}", f"trials:={math.ceil(count / parts)}", f"seed:={options.seed}"
    folder = new_folder(options.out, numbered("picks"))
    with observer() as watcher, launched(watcher, folder, *arguments) as launch:
        launch.until(lambda: (folder / "result.json").exists() and launch.result["placed"])
        nodes = launch.nodes()

        def rows():
            for mark in np.linspace(parts, 0.97 * count, 6).round():
                while launch.result["placed"] < mark and launch.process.poll() is None:
                    time.sleep(1)
                if launch.nodes() == nodes:
                    yield launch.result["placed"], *(f"{megabytes(pid):.0f}" for pid in nodes.values())

        table(("Placed", *(f"`{name}` (MB)" for name in nodes)), rows())
        launch.process.wait()
        result = launch.result
    print(", ".join(f"{key} {result[key]}" for key in ("status", "error", *result["headline"])), end=".\n\n")
    if result["error"]:
        raise SystemExit(1)


def kill_one(task, folder, rng, domain):
    """Returns the victim, some counts, and what went wrong."""
    with closing(Observer(domain)) as watcher:
        joints, segments = watcher.listen(JointState, "/joint_states"), set(Path("/dev/shm").iterdir())

        def speed():
            state = joints[-1]
            return np.abs(state.velocity)[["finger" not in name and "knuckle" not in name for name in state.name]].max()

        with launched(watcher, folder, *task, "trials:=100", f"seed:={rng.randrange(10_000)}") as launch:
            launch.until(lambda: joints and speed() > 0.3)
            time.sleep(rng.uniform(0, 8))
            victim, pid = rng.choice(sorted(launch.nodes().items()))
            finished = launch.result["trial_results"][:-1]
            if rng.random() < 0.5:
                launch.until(lambda: speed() > 0.3)
            moving = int(speed() > AT_REST)
            os.kill(pid, signal.SIGKILL)
            launch.process.wait(30)
        time.sleep(0.2)
        faults = {
            # A dead simulator has no arm left to stop.
            "arm moving": victim != "simulator" and speed() > AT_REST,
            "process left": launch.nodes(),
            "trial lost": launch.result["trial_results"][: len(finished)] != finished,
            "cause not named": f"{victim} node was killed" not in launch.result["error"],
        }
    faults["shared memory left"] = set(Path("/dev/shm").iterdir()) - segments
    return victim, {"kills": 1, "moving": moving, "trials": len(finished)}, [name for name in faults if faults[name]]


def kills(options):
    rng, counts, faults = random.Random(options.seed), {task: Counter() for task in TASKS}, []
    victims, domain = {task: set() for task in TASKS}, claim_private_domain()
    for number in range(len(TASKS) if options.quick else options.count or 100):
        task = TASKS[number % len(TASKS)]
        with scratch() as folder:
            victim, facts, found = kill_one(task, folder, rng, domain)
        counts[task].update(facts | {"faults": len(found)})
        victims[task].add(victim)
        faults += [f"{task[0]}, {victim} killed: {fault}" for fault in found]
        progress(number + 1, task[0], victim, *found)
    columns = "Task", "Nodes", "Kills", "While an arm moved", "Finished trials by then", "Faults"
    table(columns, ((f"`{task[0]}`", len(victims[task]), *map(int, counts[task].values())) for task in TASKS))
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    run_protocol(__doc__, picks, kills, count=0, seed=5000)
