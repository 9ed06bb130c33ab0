"""Timings beside the peers, on the BOP sets in LABHAND_TEST_DATA. Needs the `benchmarks` dependency group."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from make_scenes import BIN, photograph
from parts import PARTS
from sensors import industrial

from labhand.evaluation.bop_score import score_results
from labhand.evaluation.pose_errors import mssd
from labhand.formats.bop import BopDataset
from labhand.formats.bop_results import BopResult
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh, diameter
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import apply, from_xyz_rotvec, from_xyz_rpy, invert, transform
from labhand.perception.pose import PoseEstimate, PoseEstimator, PoseTracker
from labhand.perception.pose.icp import register, surface_grid

CAMERAS = Intrinsics(640, 480, 620, 620, 319.5, 239.5), Intrinsics(2208, 1242, 1049, 1049, 1104, 621)
X_CAMERA_BIN = from_xyz_rpy((0, 0, 0.6), (np.pi, 0.1, 0))


def clocks() -> np.ndarray:
    children = os.times()
    return np.array([time.perf_counter(), time.process_time() + children.children_user + children.children_system])


def timed(work: Callable, *arguments: object) -> tuple[np.ndarray, object]:
    """Seconds on the clock and of CPU, summed over threads. Only the second means much on a busy machine."""
    start = clocks()
    result = work(*arguments)
    return clocks() - start, result


def shown(seconds: np.ndarray) -> str:
    return f"{1000 * seconds[0]:.2f} ms ({1000 * seconds[1]:.2f} ms of CPU)"


def ours(mesh: Mesh, threads: int | None = None) -> Callable:
    estimator = PoseEstimator({"": mesh}, threads=threads)
    estimator.warm_up()
    return lambda depth, camera, count: [
        pose.X_camera_part for pose in estimator.estimate(depth, camera, counts={"": count}, min_score=0)
    ]


def whole_images(name: str, methods: dict[str, Callable]) -> None:
    dataset = BopDataset.open(Path(os.environ["LABHAND_TEST_DATA"]) / name)
    for label, method in methods.items():
        finders = {number: method(dataset.mesh(number)) for number in dataset.objects()}
        seconds, results = [], []
        for image, counts in dataset.targets().items():
            for number, count in counts.items():
                taken, poses = timed(finders[number], *dataset.depth(image), count)
                seconds.append(taken)
                results += [BopResult(image, number, -rank, X, taken[0]) for rank, X in enumerate(poses)]
        scores = score_results(dataset, results)
        print(
            f"{name}, {label}: {shown(np.mean(seconds, axis=0))} a part, AR {scores.ar:.3f}, VSD {scores.vsd:.3f}",
            flush=True,
        )


def piles() -> None:
    from peers import Open3dPoses, OpenCvPoses

    whole_images(
        "bins",
        {"labhand": ours, "one thread": lambda mesh: ours(mesh, 1), "Open3D": Open3dPoses, "OpenCV": OpenCvPoses},
    )


def real() -> None:
    for name in ("ycbv", "lmo"):
        whole_images(name, {"labhand": ours, "one thread": lambda mesh: ours(mesh, 1)})


def icp() -> None:
    """One view with 0.8 mm of noise, from about 5° and 3 mm off. Each method indexes the same points beforehand."""
    from peers import icp_peers, sampled

    dataset, random = BopDataset.open(Path(os.environ["LABHAND_TEST_DATA"]) / "lmo"), np.random.default_rng(0)
    for camera in CAMERAS:
        table = defaultdict(list)
        for number in dataset.objects():
            mesh = dataset.mesh(number)
            size = diameter(mesh.vertices)
            surface, reach = sampled(mesh, 20_000), 0.1 * size
            grid = surface_grid(np.hstack([surface.points, surface.normals]).astype(np.float32))
            methods = icp_peers(surface, reach)
            methods["labhand"] = partial(
                lambda grid, reach, points: register(grid, points, np.eye(4)[None], reach)[0], grid, reach
            )
            for trial in range(16):
                X = from_xyz_rotvec(
                    (0, 0, 6 * size * (640 / camera.width) ** 0.5),
                    random.normal(0, 2, 3),
                )
                depth = render_depth(mesh, X, camera)
                points = camera.unproject(depth + random.normal(0, 8e-4, depth.shape))[depth > 0]
                slip = from_xyz_rotvec(random.normal(0, 0.002, 3), random.normal(0, 0.05, 3))
                points = apply(invert(X @ slip), points)
                for label, method in methods.items():
                    taken, found = timed(method, points)
                    if trial:
                        table[label].append(
                            (len(points), *taken, 1000 * mssd(found, slip, mesh.vertices, np.eye(4)[None]))
                        )
        for label, rows in table.items():
            points, *seconds, error = np.median(rows, axis=0)
            print(
                f"ICP of {points:.0f} points, {label}: {shown(seconds)}, error {error:.2f} mm, "
                f"{np.mean(np.array(rows)[:, -1] < 2):.0%} under 2 mm"
            )


def bin_with(mesh: Mesh, X: np.ndarray, camera: Intrinsics, random: np.random.Generator) -> np.ndarray:
    scenery = trimesh.util.concatenate([trimesh.creation.box(size, transform(translation=at)) for size, at in BIN])
    depth, masks, _ = photograph([mesh], [X], scenery, X_CAMERA_BIN, camera)
    return industrial(depth, camera, masks[0], random)


def tracking() -> None:
    """A part that tumbles at up to 5 mm and 3° a frame."""
    random = np.random.default_rng(0)
    path = [
        X_CAMERA_BIN @ from_xyz_rpy((0.1 * np.sin(i / 20), 0, 0.06), np.array([0.03, 0.02, 0.04]) * i)
        for i in range(60)
    ]
    for camera in CAMERAS:
        seconds, errors = [], []
        for mesh in (PARTS[name].mesh for name in ("step", "elbow", "angle")):
            tracker = PoseTracker(mesh, PoseEstimate(path[0], 1, ""))
            for X in path[1:]:
                taken, pose = timed(tracker.track, bin_with(mesh, X, camera, random), camera)
                seconds.append(taken)
                errors.append(mssd(pose.X_camera_part, X, mesh.vertices, np.eye(4)[None]) if pose else np.inf)
        print(
            f"Tracking in {camera.width}×{camera.height}: {shown(np.mean(seconds[1:], axis=0))}, "
            f"median error {1000 * np.median(errors):.2f} mm, {np.isinf(errors).sum()} of {len(errors)} frames lost"
        )


def command() -> None:
    """`labhand pose` from start to end, with the kernels compiled: a new mesh, then the same mesh again."""
    meshes = {"a simple part": trimesh.util.concatenate(PARTS["step"].pieces)}
    meshes["a million triangles"] = trimesh.creation.torus(0.03, 0.01, 1000, 500).apply_scale((1, 0.7, 1))
    for label, solid in meshes.items():
        for camera in CAMERAS:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["LABHAND_CACHE"] = folder
                mesh, X = Mesh(solid.vertices, solid.faces), X_CAMERA_BIN @ from_xyz_rpy((0, 0, 0.04), (0.4, 0.3, 0))
                solid.export(f"{folder}/part.stl")
                np.save(f"{folder}/depth.npy", bin_with(mesh, X, camera, np.random.default_rng(0)))
                Path(folder, "camera.yaml").write_text(
                    "".join(f"{key}: {value}\n" for key, value in vars(camera).items())
                )
                report = "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
                line = [sys.executable, "-c", f"from labhand.cli.main import main; main(); {report}"]
                line += ["pose", "depth.npy", "--camera", "camera.yaml", "--mesh", "part.stl"]
                for state in ("new", "cached"):
                    taken, out = timed(
                        lambda line=line: subprocess.check_output(
                            line, cwd=folder, text=True, stderr=subprocess.DEVNULL
                        )
                    )
                    found, megabytes = out.split()[0], int(out.split()[-1]) / 1024
                    print(
                        f"{label}, {camera.width}×{camera.height}, {state}: "
                        f"{shown(taken)}, {megabytes:.0f} MB, {found} found"
                    )


if __name__ == "__main__":
    JOBS = {job.__name__: job for job in (piles, real, icp, tracking, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    for job in parser.parse_args().jobs:
        JOBS[job]()
