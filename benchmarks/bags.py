"""Bags: how well a replay agrees with its run, and the time and memory that reading takes."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
from foreign_bags import Messages, millimetres, write_bag
from PIL import Image
from pose.scenes import BIN, CAMERA, STEP, heap, photograph, save_mesh
from rosbags.highlevel import AnyReader
from support import until

from benchmarks.browser import CHROMIUM, browsing
from benchmarks.common import COMMAND, run_command, run_protocol, scratch, table, timed
from labhand.formats.bags.frames import read_frames
from labhand.formats.bags.reader import Bag
from labhand.formats.bags.streams import Survey
from labhand.formats.geometry_messages import from_pose
from labhand.formats.sensor_messages import stamp_of
from labhand.geometry.camera import Intrinsics

ZED = Intrinsics(2208, 1242, 1400, 1400, 1104, 621)
TASKS = [("bin_picking", "count:=12"), ("insertion", "trials:=6"), ("cloth_unfolding",)]
ENCODINGS = [
    *((storage, "16UC1") for storage in ("mcap", "sqlite3", "ros1")),
    *(("mcap", kind) for kind in ("32FC1", "png", "rvl", "cloud")),
]


def replay(options):
    """A task is recorded, watched in Chromium if that is installed, and replayed through the graph."""
    tasks = [("bin_picking", "count:=4")] if options.quick else TASKS
    columns = "Recorded run", "Bag", "Frames", "Poses reproduced", "The same grasps", "Share of a core", "In Chromium"
    with scratch() as folder:
        table(columns, (_replay_row(task, folder, options.out) for task in tasks))


def reading(options):
    """CPU time a frame, beside rosbags' own reading of the same messages, which decodes no image."""
    sizes = [(CAMERA, 2)] if options.quick else [(CAMERA, 100), (ZED, 12)]
    rows = (_reading_row(*size, *encoding) for size in sizes for encoding in ENCODINGS)
    table(("Image", "Storage", "Encoding", "labhand, ms", "`rosbags`, ms"), rows)


def memory(options):
    """Over a bag of 10 GB."""
    m, (depth, rgb) = Messages(), photograph([(STEP, X) for X in heap(0, 4)], ZED, BIN)
    bgra = np.dstack([rgb, rgb[..., :1]])
    count = 2 if options.quick else 10**10 // (depth.nbytes + bgra.nbytes) + 1

    def entries():
        for t in np.arange(count) / 15:
            yield t, "/zed/depth/camera_info", m.info(t, "eye", ZED)
            yield t, "/zed/depth/depth_registered", m.image(t, "eye", depth, "32FC1")
            yield t, "/zed/rgb/image_rect_color", m.image(t, "eye", bgra, "bgra8")

    with scratch() as folder:
        bag, mesh, out = write_bag(folder / "large", entries()), save_mesh(STEP, folder / "step.stl"), folder / "out"
        task = "bin_picking", "backend:=bag", f"bag:={bag}", f"part:={mesh}", f"out:={folder / 'replay'}"
        runs = [(["pose", bag, "--mesh", mesh, "--json"], out), (["run", *task], folder / "replay/frames.jsonl")]
        table(("Command", "Frames", "Peak MB, by tenths of the bag"), (_memory_row(*run, out, count) for run in runs))


def _replay_row(task, folder, pictures):
    name = task[0]
    out, again, log = folder / name, folder / f"{name}-replay", folder / f"{name}.log"
    words = [*COMMAND, "launch", *task, "record:=true", "view:=true", f"out:={out}"]
    with log.open("w") as file, subprocess.Popen(words, stdout=file, stderr=file) as launch:
        url = until(lambda: re.search(r"Watch at (\S+)(?s:.*)\n +2  ", log.read_text()), 600)[1]
        before, began = _cpu_seconds(launch), time.monotonic()
        time.sleep(3)
        shares = {node: (now - before[node]) / (time.monotonic() - began) for node, now in _cpu_seconds(launch).items()}
        if CHROMIUM:
            with browsing(url, folder / f"{name}-chromium") as page:
                until(lambda: "Masks" in page.text)
                until(lambda: _shows_markers(page.screenshot()))
                Image.fromarray(page.screenshot()).save(pictures / f"{name}.png")
    assert launch.returncode == 0, log.read_text()
    result, bag = run_command("launch", name, "backend:=bag", f"bag:={out / 'bag'}", f"out:={again}"), Bag(out / "bag")
    lines = {line["stamp"]: line for line in map(json.loads, (again / "frames.jsonl").read_text().splitlines())}
    same = []
    for answer in (message.content for message in bag.messages(["/grasp_candidates"])):
        recorded = [from_pose(grasp.pose) for grasp in answer.grasps if not grasp.refusal]
        replayed = [grasp["X_world_tcp"] for grasp in lines[stamp_of(answer)]["grasps"]]
        same.append(len(recorded) == len(replayed) and np.allclose(recorded, replayed, atol=1e-6))
    return (
        f"`{' '.join(task)}`",
        f"{sum(file.stat().st_size for file in bag.path.iterdir()) / 1e6:.0f} MB",
        result["frames"],
        f"{result.get('reproduced', 0)} of {result.get('recorded_poses', 0)}",
        f"in {sum(same)} of {len(same)} frames",
        ", ".join(f"{node} {shares[node]:.0%}" for node in ("recorder", "display", "browser_view")),
        f"[shows markers]({name}.png)" if CHROMIUM else "not installed",
    )


def _reading_row(lens, count, storage, kind):
    m, depth = Messages(storage == "ros1"), photograph([(STEP, X) for X in heap(0, 8)], lens, BIN)[0]
    if kind == "cloud":
        message = m.cloud(0, "eye", lens.unproject(depth))
    elif kind in ("png", "rvl"):
        message = m.compressed_depth(0, "eye", depth, "16UC1", kind)
    else:
        message = m.image(0, "eye", depth if kind == "32FC1" else millimetres(depth), kind)
    entries = [(0, "/info", m.info(0, "eye", lens)), *((i / 30, "/depth", message) for i in range(count))]
    with scratch() as folder:
        path = write_bag(folder / "bag", entries, storage)
        bag = Bag(path)
        ours, read = timed(sum, (1 for _ in read_frames(bag, [Survey(bag).stream("/depth")])))
        assert read == count
        with AnyReader([path]) as reader:
            messages = (reader.deserialize(data, connection.msgtype) for connection, _, data in reader.messages())
            theirs, _ = timed(sum, (1 for _ in messages))
    return f"{lens.width}×{lens.height}", storage, kind, *(f"{1000 * s.cpu / count:.1f}" for s in (ours, theirs))


def _memory_row(words, written, out, count):
    peaks = {}
    with out.open("w") as file, subprocess.Popen([*COMMAND, *words], stdout=file, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            done = len(written.read_text().splitlines()) if written.exists() else 0
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text()):
                peaks[10 * done // count] = int(peak[1]) // 1000
            time.sleep(0.5)
    assert run.returncode == 0, f"labhand {words[0]} failed"
    return f"`{words[0]}`", f"{len(written.read_text().splitlines())} of {count}", ", ".join(map(str, peaks.values()))


def _shows_markers(picture):
    """Whether it has the green of a part or a grasp, or the cyan of a path. No cell has either."""
    red, green, _ = np.moveaxis(picture[:, :750].astype(int), -1, 0)
    return np.count_nonzero((green > red + 70) & (green > 185)) > 100


def _cpu_seconds(launch):
    found = {}
    for child in Path(f"/proc/{launch.pid}/task/{launch.pid}/children").read_text().split():
        name = re.search(r"__node:=(\w+)", Path(f"/proc/{child}/cmdline").read_text())[1]
        found[name] = sum(map(int, Path(f"/proc/{child}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")
    return found


if __name__ == "__main__":
    run_protocol(__doc__, replay, reading, memory)
