"""Every benchmark, in the order of docs/figures.md."""

import shutil
import tempfile
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.common import sample


class Benchmark(NamedTuple):
    command: str
    """The module under `benchmarks`, and its protocol."""
    section: str
    minutes: int
    lack: Callable[[bool], str | None] = lambda quick: None
    """Why it cannot run here."""
    peers: bool = False


def _data(*names):
    def lack(quick):
        absent = [name for name in names if not sample(name)]
        return f"LABHAND_TEST_DATA names no folder that holds {' and '.join(absent)}" if absent else None

    return lack


def _gazebo(quick):
    from labhand.errors import LabhandError
    from labhand.nodes.simulators.foreign_simulators import find_bridge, find_gazebo

    try:
        find_gazebo(), find_bridge()
    except LabhandError as absence:
        return str(absence)


def _disk(quick):
    if not quick and shutil.disk_usage(tempfile.gettempdir()).free < 11e9:
        return f"it needs 11 GB in {tempfile.gettempdir()}; TMPDIR names another folder"


BENCHMARKS = {
    "picking": Benchmark("bin_picking into_bin", "Bin picking", 45),
    "picking_stock": Benchmark("bin_picking stock", "Bin picking", 8, _data("bins")),
    "picking_oriented": Benchmark("bin_picking oriented", "Bin picking", 20),
    "picking_mixed": Benchmark("bin_picking mixed", "Bin picking", 4),
    "picking_unknown": Benchmark("bin_picking unknown", "Bin picking", 6),
    "picking_graph": Benchmark("bin_picking graph", "Bin picking", 3),
    "picking_real": Benchmark("real_picks draw", "Bin picking", 1, _data("icbin")),
    "insertion": Benchmark("insertion generated", "Insertion", 12),
    "insertion_boards": Benchmark("insertion boards", "Insertion", 6, _data("fmb")),
    "cloth": Benchmark("cloth_unfolding coverage", "Cloth unfolding", 15),
    "cloth_speed": Benchmark("cloth_unfolding speed", "Cloth unfolding", 2, _data("cloth")),
    "pose": Benchmark("pose.accuracy recall", "Pose estimation", 5),
    "pose_false_alarms": Benchmark("pose.accuracy false_alarms", "Pose estimation", 4),
    "pose_piles": Benchmark("pose.speed piles", "Pose estimation", 15, _data("bins"), peers=True),
    "pose_real": Benchmark("pose.speed real", "Pose estimation", 1, _data("ycbv", "lmo")),
    "pose_icp": Benchmark("pose.speed icp", "Pose estimation", 1, _data("lmo"), peers=True),
    "pose_tracking": Benchmark("pose.speed tracking", "Pose estimation", 2),
    "planning": Benchmark("planning queries", "Planning", 2, peers=True),
    "calibration": Benchmark("calibration accuracy", "Calibration", 5),
    "calibration_graph": Benchmark("calibration graph", "Calibration", 3),
    "stopping": Benchmark("stopping faults", "Stopping", 4),
    "gazebo": Benchmark("simulators gazebo", "Gazebo", 20, _gazebo),
    "bag_replay": Benchmark("bags replay", "Bags", 6),
    "bag_reading": Benchmark("bags reading", "Bags", 1),
    "bag_memory": Benchmark("bags memory", "Bags", 10, _disk),
    "skills": Benchmark("speed skills", "Speed", 7),
    "commands": Benchmark("speed commands", "Speed", 7),
    "picks": Benchmark("endurance picks", "Endurance", 35),
    "kills": Benchmark("endurance kills", "Endurance", 30),
}
