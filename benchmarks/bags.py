"""The figures of docs/bags.md and docs/viewing.md.

Run: ./labhand exec python benchmarks/bags.py FOLDER [reading] [memory] [bin_picking] [insertion] [cloth_unfolding]
`memory` needs 10 GB in FOLDER while it runs. A task is recorded, watched in Chromium, and replayed.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.append(str(Path(__file__).parents[1] / "test"))

from browser import browsing
from foreign_bags import Messages, millimetres, write_bag
from pose.scenes import BIN, CAMERA, STEP, heap, photograph, save_mesh
from rosbags.highlevel import AnyReader
from support import COMMAND, labhand, until

from labhand.formats.bags.frames import read_frames
from labhand.formats.bags.reader import Bag
from labhand.formats.bags.streams import Survey
from labhand.formats.geometry_messages import from_pose
from labhand.formats.sensor_messages import stamp_of
from labhand.geometry.camera import Intrinsics

ZED = Intrinsics(2208, 1242, 1400, 1400, 1104, 621)
ARGUMENTS = {"bin_picking": ["count:=12"], "insertion": ["trials:=6"], "cloth_unfolding": []}


def reading(folder):
    """CPU time a frame, beside rosbags' own reading of the same messages, which decodes no image."""
    for lens in (CAMERA, ZED):
        depth = photograph([(STEP, X) for X in heap(0, 8)], lens, BIN)[0]
        for storage, kind in [
            *((storage, "16UC1") for storage in ("mcap", "sqlite3", "ros1")),
            *(("mcap", kind) for kind in ("32FC1", "png", "rvl", "cloud")),
        ]:
            m = Messages(storage == "ros1")
            if kind == "cloud":
                message = m.cloud(0, "eye", lens.unproject(depth))
            elif kind in ("png", "rvl"):
                message = m.compressed_depth(0, "eye", depth, "16UC1", kind)
            else:
                message = m.image(0, "eye", depth if kind == "32FC1" else millimetres(depth), kind)
            count = 100 if lens is CAMERA else 12
            entries = [(0, "/info", m.info(0, "eye", lens)), *((i / 30, "/depth", message) for i in range(count))]
            path = write_bag(folder / "reading/bag", entries, storage)
            bag = Bag(path)
            stream, began = Survey(bag).stream("/depth"), time.process_time()
            assert sum(1 for _ in read_frames(bag, [stream])) == count
            ours = time.process_time() - began
            with AnyReader([path]) as reader:
                began = time.process_time()
                for connection, _, data in reader.messages():
                    reader.deserialize(data, connection.msgtype)
                theirs = time.process_time() - began
            print(
                f"{lens.width} {storage:8}{kind:6}{1000 * ours / count:7.1f} ms, rosbags {1000 * theirs / count:.1f} ms"
            )
            shutil.rmtree(folder / "reading")
            (folder / "reading").mkdir()


def memory(folder, size=10**10):
    m, (depth, rgb) = Messages(), photograph([(STEP, X) for X in heap(0, 4)], ZED, BIN)
    bgra = np.dstack([rgb, rgb[..., :1]])
    count = size // (depth.nbytes + bgra.nbytes) + 1

    def entries():
        for t in np.arange(count) / 15:
            yield t, "/zed/depth/camera_info", m.info(t, "eye", ZED)
            yield t, "/zed/depth/depth_registered", m.image(t, "eye", depth, "32FC1")
            yield t, "/zed/rgb/image_rect_color", m.image(t, "eye", bgra, "bgra8")

    path, mesh, lines = write_bag(folder / "large", entries()), save_mesh(STEP, folder / "step.stl"), folder / "out"
    try:
        replay = "bin_picking", "backend:=bag", f"bag:={path}", f"part:={mesh}", f"out:={folder / 'replay'}"
        for words, written in (
            (["pose", path, "--mesh", mesh, "--json"], lines),
            (["run", *replay], folder / "replay/frames.jsonl"),
        ):
            with (
                lines.open("w") as out,
                subprocess.Popen([*COMMAND, *words], stdout=out, stderr=subprocess.DEVNULL) as run,
            ):
                peaks = {}
                while run.poll() is None:
                    done = len(written.read_text().splitlines()) if written.exists() else 0
                    if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text()):
                        peaks[10 * done // count] = int(peak[1]) // 1000
                    time.sleep(0.5)
            frames = len(written.read_text().splitlines())
            print(f"{words[0]}: {frames} of {count} frames; peak MB by tenths: {list(peaks.values())}", flush=True)
    finally:
        shutil.rmtree(path)


def task(folder, name):
    out, log = folder / name, folder / f"{name}.log"
    words = [*COMMAND, "launch", name, *ARGUMENTS[name], "record:=true", "view:=true", f"out:={out}"]
    with log.open("w") as file, subprocess.Popen(words, stdout=file, stderr=file) as launch:
        url = until(lambda: re.search(r"Watch at (\S+)(?s:.*)\n +2  ", log.read_text()), 600)[1]
        before, began = _cpu_seconds(launch), time.monotonic()
        time.sleep(3)
        shares = {node: (now - before[node]) / (time.monotonic() - began) for node, now in _cpu_seconds(launch).items()}
        print(name, "share of a core:", {node: f"{share:.0%}" for node, share in shares.items()})
        with browsing(url, folder / f"{name}-chromium") as page:
            until(lambda: "Masks" in page.text)
            until(lambda: _shows_markers(page.screenshot()))
            picture = page.screenshot()
        Image.fromarray(picture).save(folder / f"{name}.png")
    assert launch.returncode == 0, log.read_text()
    done = labhand("launch", name, "backend:=bag", f"bag:={out / 'bag'}", f"out:={out}-replay", "--json")
    result, bag = json.loads(done.stdout), Bag(out / "bag")
    lines = {
        line["stamp"]: line for line in map(json.loads, Path(f"{out}-replay/frames.jsonl").read_text().splitlines())
    }
    same = []
    for answer in (message.content for message in bag.messages(["/grasp_candidates"])):
        recorded = [from_pose(grasp.pose) for grasp in answer.grasps if not grasp.refusal]
        replayed = [grasp["X_world_tcp"] for grasp in lines[stamp_of(answer)]["grasps"]]
        same.append(len(recorded) == len(replayed) and np.allclose(recorded, replayed, atol=1e-6))
    megabytes = sum(file.stat().st_size for file in bag.path.iterdir()) / 1e6
    figures = {key: result[key] for key in result["headline"]}
    print(f"{name}: {megabytes:.1f} MB, {figures}, the same grasps in {sum(same)} of {len(same)} frames", flush=True)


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
    root = Path(sys.argv[1]).resolve()
    (root / "reading").mkdir(parents=True, exist_ok=True)
    for part in sys.argv[2:] or ["reading", "memory", *ARGUMENTS]:
        task(root, part) if part in ARGUMENTS else {"reading": reading, "memory": memory}[part](root)
