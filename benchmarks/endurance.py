"""Many picks through the graph, and graphs whose nodes are killed at random.

./labhand exec python benchmarks/endurance.py picks|kills [COUNT]
"""

import argparse
import math
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState

sys.path.append(str(Path(__file__).parents[1] / "test"))
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"

from graph_support import launched, observer

TASKS = [("bin_picking", "count:=1"), ("insertion", "stage:=insert"), ("cloth_unfolding",)]


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def picks(count, folder):
    arguments = ("bin_picking", "count:=20", f"trials:={math.ceil(count / 20)}")
    with observer() as watcher, launched(watcher, folder, *arguments) as launch:
        launch.until(lambda: (folder / "result.json").exists() and launch.result["placed"])
        nodes, shown = launch.nodes(), 0
        print("| Placed | " + " | ".join(f"{name} (MB)" for name in nodes) + " |\n|---" + "|---" * len(nodes) + "|")
        while launch.process.poll() is None:
            if shown <= (placed := launch.result["placed"]) < count - 2:
                print(
                    f"| {placed} | " + " | ".join(f"{megabytes(pid):.0f}" for pid in nodes.values()) + " |", flush=True
                )
                shown = min(shown + count // 5, count - 5) if shown < count - 5 else count
            time.sleep(2)
    print({key: launch.result[key] for key in ("status", "error", *launch.result["headline"])})


def kill_one(task, folder, rng):
    """Returns the victim, and what went wrong."""
    with observer() as watcher:
        joints, segments = watcher.listen(JointState, "/joint_states"), set(Path("/dev/shm").iterdir())
        with launched(watcher, folder, *task, "trials:=100", f"seed:={rng.randrange(10_000)}") as launch:
            launch.until(lambda: joints and np.abs(joints[-1].velocity).max() > 0.3)
            time.sleep(rng.uniform(0, 8))
            victim, pid = rng.choice(sorted(launch.nodes().items()))
            finished = launch.result["trial_results"][:-1]
            os.kill(pid, signal.SIGKILL)
            launch.process.wait(30)
        time.sleep(0.2)
        arms = np.array(["finger" not in name and "knuckle" not in name for name in joints[-1].name])
        faults = {
            # A dead simulator has no arm left to stop.
            "arm moving": victim != "simulator" and np.abs(joints[-1].velocity)[arms].max() > 0.05,
            "process left": launch.nodes(),
            "trial lost": launch.result["trial_results"][: len(finished)] != finished,
            "cause not named": f"{victim} node was killed" not in launch.result["error"],
        }
    faults["shared memory left"] = set(Path("/dev/shm").iterdir()) - segments
    return victim, [fault for fault, found in faults.items() if found]


def kills(count, folder):
    rng, faults = random.Random(0), Counter()
    for number in range(count):
        task = TASKS[number % len(TASKS)]
        (folder / str(number)).mkdir()
        victim, found = kill_one(task, folder / str(number), rng)
        faults.update(found)
        print(task[0], victim, *found, sep=", ", flush=True)
    print(f"{count} kills; faults: {dict(faults) or 'none'}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("protocol", choices=("picks", "kills"))
parser.add_argument("count", type=int, nargs="?")
options = parser.parse_args()
protocol, usual = {"picks": (picks, 500), "kills": (kills, 100)}[options.protocol]
with tempfile.TemporaryDirectory(prefix="labhand-") as scratch:
    protocol(options.count or usual, Path(scratch))
