"""Each command from its start to its end, twice: the first run prepares any mesh, and the second finds it cached."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from foreign_bags import Messages, millimetres, png, write_bag
from hardware_stand_ins.calibration_samples import pairs

from benchmarks.common import COMMAND, sample
from benchmarks.speed.inputs import SEED, write_part, write_sharper_cell
from labhand.cache import cache_folder
from labhand.formats.calibration_poses import write_poses
from labhand.jobs.job import make_job

COLUMNS = "Command", "Input", "First (s)", "Again (s)", "Memory (MB)"


def cases(folder):
    """Each has the command, a title for its input, and its other words."""
    yield "--help", "", []
    yield "launch", "`--help`", ["--help"]
    yield "doctor", "", []
    yield from _pose_cases(folder)
    for count in (30, 300):
        files = [folder / f"{name}_{count}.csv" for name in ("hand", "target")]
        for file, poses in zip(files, pairs("eye-in-hand", np.random.default_rng(SEED), count), strict=False):
            write_poses(file, poses)
        yield "calibrate solve", f"{count} pairs", ["--setup", "eye-in-hand", "--hand", files[0], "--target", files[1]]
    if bins := sample("bins"):
        yield "bop estimate", "`bins`, 12 frames", [bins, "--out", folder / "bins.csv", "--overwrite"]
        yield "bop score", "`bins`, 198 targets", [bins, folder / "bins.csv"]
    if cloth := sample("cloth"):
        for action in ("select", "coverage"):
            yield f"cloth {action}", "A real 2208×1242 observation", [cloth / "sample_000001"]
    run = f"seed:={SEED}", f"out:={folder / 'run'}"
    for command in ("run", "launch"):
        yield command, "`bin_picking count:=1`", ["bin_picking", "count:=1", *run]
        for task in ("insertion", "cloth_unfolding"):
            yield command, f"`{task}`", [task, *run]


def _pose_cases(folder):
    part = write_part(folder)
    usual = _photograph(part, count=8)
    yield "pose", "8 parts", _image(folder / "usual", usual, part)
    sharper = _photograph(part, count=8, cell=str(write_sharper_cell(folder, "fr3_bin")))
    yield "pose", "10× pixels", _image(folder / "sharper", sharper, part)
    for times in (16, 64):
        yield "pose", f"{times}× triangles", _image(folder / "usual", usual, write_part(folder, times))
    yield "pose", "80 parts", _image(folder / "full", _photograph(part, count=80), part)
    make = Messages()
    for count in (10, 100):
        entries = [(0, "/camera_info", make.info(0, "eye", usual.intrinsics))]
        entries += [(i, "/depth", make.image(i, "eye", millimetres(usual.depth), "16UC1")) for i in range(count)]
        yield "pose", f"A bag of {count} frames", [write_bag(folder / f"bag_{count}", entries), "--mesh", part]


def _photograph(part, **arguments):
    with closing(make_job("bin_picking", {"part": str(part), **arguments}).simulator()) as simulator:
        simulator.reset(SEED)
        return simulator.cameras["camera"].capture()


def _image(stem, frame, part):
    depth, camera = stem.with_suffix(".png"), stem.with_suffix(".json")
    depth.write_bytes(png(millimetres(frame.depth)))
    camera.write_text(json.dumps(vars(frame.intrinsics)))
    return [depth, "--camera", camera, "--mesh", part]


def empty_cache(folder):
    """It holds only what is part of the set-up."""
    (folder / "cache").mkdir()
    (folder / "cache" / "ros").symlink_to(cache_folder() / "ros")
    return folder / "cache"


def measure(cache, command, title, words):
    runs = [_run([*COMMAND, *command.split(), *map(str, words)], cache) for _ in range(2)]
    memory = "" if command in ("launch", "--help") else f"{max(megabytes for _, megabytes in runs):.0f}"
    return f"`{command}`", title, *(f"{seconds:.2f}" for seconds, _ in runs), memory


def _run(words, cache):
    """Seconds, and the peak memory of the first process."""
    log, began, megabytes = cache / "log.txt", time.perf_counter(), 0.0
    with log.open("w") as output:
        process = subprocess.Popen(words, env=os.environ | {"LABHAND_CACHE": str(cache)}, stdout=output, stderr=output)
    while process.poll() is None:
        # The kernel's own account of a child includes the memory of the parent that forked it.
        with suppress(OSError, TypeError):
            megabytes = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1000
        time.sleep(0.01)
    if process.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{log.read_text()}")
    return time.perf_counter() - began, megabytes
