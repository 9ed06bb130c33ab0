"""The figures of docs/safety.md, and a calibration through the real graph. No hardware is involved.

Run: ./labhand exec python benchmarks/hardware.py [PART ...]
"""

import json
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "test"))

from hardware_stand_ins.arm_node import GRAPH_FAULTS, arm_node
from hardware_stand_ins.benches import FAULTS, bench_for, cell_file, driver_for
from hardware_stand_ins.calibration_samples import apart
from hardware_stand_ins.process import Remote
from hardware_stand_ins.ur_cell import CAMERA
from support import labhand

from labhand.cell.file import read_cell
from labhand.nodes.launching.domains import graph_environment

REPEATS = 10


def show(title, timings):
    (detection, reaction), (slowest, latest) = 1000 * np.median(timings, axis=0), 1000 * np.max(timings, axis=0)
    print(f"{title:30}detected in {detection:.0f} ms (worst {slowest:.0f}), stopped in {reaction:.0f} ({latest:.0f})")


def drivers():
    for make, fault in FAULTS:
        with bench_for(make, watchdog=0.2) as bench:
            show(f"{make}: {fault}", [bench.recover() or bench.time_fault(fault) for _ in range(REPEATS)])
            bench.recover()


def graph():
    with tempfile.TemporaryDirectory() as folder, arm_node(Path(folder)) as node:
        for fault in GRAPH_FAULTS:
            show(fault, [node.recover() or node.time_fault(fault)[:2] for _ in range(REPEATS)])


def calibration():
    environment = graph_environment("sim")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Remote("hardware_stand_ins.ur_cell.UrCell", environment, board=True)) as robot,
    ):
        cell = cell_file(Path(folder), "ur5e_bin_stock", driver_for("ur", robot), CAMERA, watchdog=2)
        run = labhand(
            "calibrate", "run", cell, "--backend", "real", "--views", 12, "--json", env=os.environ | environment
        )
        if run.returncode:
            sys.exit(run.stderr)
        millimetres, degrees = apart(read_cell(cell).cameras["camera"].pose.matrix, robot.true_camera_pose())
        held_back = json.loads(run.stdout)["held_back_error_mm"]
        print(
            f"saved {millimetres:.2f} mm and {degrees:.3f}° from the truth; held back {held_back} mm; {robot.score()}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (drivers, graph, calibration)}
    for name in sys.argv[1:] or parts:
        parts[name]()
