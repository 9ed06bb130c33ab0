"""How long pose estimation, ICP and tracking take, beside the peers."""

from collections import defaultdict
from functools import partial

import numpy as np
import trimesh

from benchmarks.common import run_protocol, sample, table, timed
from benchmarks.pose.parts import PARTS
from benchmarks.pose.scenes import BIN, photograph
from benchmarks.pose.sensors import industrial
from labhand.evaluation.bop_score import score_results
from labhand.evaluation.pose_errors import mssd
from labhand.formats.bop import BopDataset
from labhand.formats.bop_results import BopResult
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import diameter
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import apply, from_xyz_rotvec, from_xyz_rpy, invert, transform
from labhand.perception.pose import PoseEstimate, PoseEstimator, PoseTracker
from labhand.perception.pose.icp import register, surface_grid

CAMERAS = Intrinsics(640, 480, 620, 620, 319.5, 239.5), Intrinsics(2208, 1242, 1049, 1049, 1104, 621)
X_CAMERA_BIN = from_xyz_rpy((0, 0, 0.6), (np.pi, 0.1, 0))
TIMES = ("Clock, ms", "CPU, ms")
PATIENCE = 300
"""Seconds after which a method is given no further image."""


def piles(options):
    from benchmarks.pose.peers import Open3dPoses, OpenCvPoses

    # At the usual voxel, OpenCV spends minutes on learning each mesh.
    opencv = partial(OpenCvPoses, voxel=0.15) if options.quick else OpenCvPoses
    _whole_images(["bins"], {"Open3D": Open3dPoses, "OpenCV": opencv}, options.quick)


def real(options):
    """One part at a time."""
    _whole_images(["lmo"] if options.quick else ["ycbv", "lmo"], {}, options.quick)


def icp(options):
    """One view with 0.8 mm of noise, from about 5° and 3 mm off. Each method indexes the same points beforehand."""
    dataset, random = BopDataset.open(sample("lmo")), np.random.default_rng(0)
    cameras, parts, trials = (CAMERAS[:1], 1, 2) if options.quick else (CAMERAS, None, 16)
    meshes = [dataset.mesh(number) for number in dataset.objects()[:parts]]
    rows = (row for camera in cameras for row in _icp_rows(meshes, camera, trials, random))
    table(("Points", "Method", *TIMES, "Median error, mm", "Under 2 mm"), rows)


def tracking(options):
    """A part that tumbles at up to 5 mm and 3° a frame."""
    random = np.random.default_rng(0)
    cameras, names, frames = (CAMERAS[:1], ["step"], 3) if options.quick else (CAMERAS, ["step", "elbow", "angle"], 60)
    path = [
        X_CAMERA_BIN @ from_xyz_rpy((0.1 * np.sin(i / 20), 0, 0.06), np.array([0.03, 0.02, 0.04]) * i)
        for i in range(frames)
    ]

    def row(camera):
        seconds, errors = [], []
        for mesh in (PARTS[name].mesh for name in names):
            tracker = PoseTracker(mesh, PoseEstimate(path[0], 1, ""))
            for X in path[1:]:
                taken, pose = timed(tracker.track, _bin_with(mesh, X, camera, random), camera)
                seconds.append(taken)
                errors.append(mssd(pose.X_camera_part, X, mesh.vertices, np.eye(4)[None]) if pose else np.inf)
        error, lost = f"{1000 * np.median(errors):.2f}", f"{np.isinf(errors).sum()} of {len(errors)}"
        return f"{camera.width}×{camera.height}", *_shown(np.mean(seconds[1:], axis=0)), error, lost

    table(("Image", *TIMES, "Median error, mm", "Frames lost"), map(row, cameras))


def _shown(seconds):
    return [f"{1000 * each:.1f}" for each in seconds]


def _ours(mesh, threads=None):
    estimator = PoseEstimator({"": mesh}, threads=threads)
    estimator.warm_up()
    return lambda depth, camera, count: [
        pose.X_camera_part for pose in estimator.estimate(depth, camera, counts={"": count}, min_score=0)
    ]


def _whole_images(sets, peers, quick):
    methods = {"labhand": _ours, "labhand, one thread": partial(_ours, threads=1), **peers}
    rows = ((name, label, *_search(name, method, quick)) for name in sets for label, method in methods.items())
    table(("Set", "Method", *TIMES, "Searches", "AR", "VSD"), rows)


def _search(name, method, quick):
    """The mean time to seek one part in one image, and the scores if every search was made."""
    dataset, finders, seconds, results = BopDataset.open(sample(name)), {}, [], []
    searches = [(image, *target) for image, counts in dataset.targets().items() for target in counts.items()]
    for image, number, count in [(*searches[0][:2], 1)] if quick else searches:
        if sum(taken.clock for taken in seconds) > PATIENCE:
            break
        if number not in finders:
            finders[number] = method(dataset.mesh(number))
        depth, camera = dataset.depth(image)
        if quick:
            depth = np.pad(depth[180:-180, 260:-260], ((180, 180), (260, 260)))
        taken, poses = timed(finders[number], depth, camera, count)
        seconds.append(taken)
        results += [BopResult(image, number, -rank, X, taken.clock) for rank, X in enumerate(poses)]
    row = *_shown(np.mean(seconds, axis=0)), f"{len(seconds)} of {len(searches)}"
    if len(seconds) < len(searches):
        return *row, "", ""
    scores = score_results(dataset, results)
    return *row, f"{scores.ar:.3f}", f"{scores.vsd:.3f}"


def _icp_rows(meshes, camera, trials, random):
    from benchmarks.pose.peers import icp_peers, sampled

    runs = defaultdict(list)
    for mesh in meshes:
        size = diameter(mesh.vertices)
        surface, reach = sampled(mesh, 20_000), 0.1 * size
        grid = surface_grid(np.hstack([surface.points, surface.normals]).astype(np.float32))
        methods = icp_peers(surface, reach) | {"labhand": partial(_our_icp, grid, reach)}
        for trial in range(trials):
            X = from_xyz_rotvec((0, 0, 6 * size * (640 / camera.width) ** 0.5), random.normal(0, 2, 3))
            depth = render_depth(mesh, X, camera)
            points = camera.unproject(depth + random.normal(0, 8e-4, depth.shape))[depth > 0]
            slip = from_xyz_rotvec(random.normal(0, 0.002, 3), random.normal(0, 0.05, 3))
            points = apply(invert(X @ slip), points)
            for label, method in methods.items():
                taken, found = timed(method, points)
                if trial:
                    runs[label].append((len(points), *taken, 1000 * mssd(found, slip, mesh.vertices, np.eye(4)[None])))
    for label, rows in runs.items():
        points, *seconds, error = np.median(rows, axis=0)
        yield f"{points:.0f}", label, *_shown(seconds), f"{error:.2f}", f"{np.mean(np.array(rows)[:, -1] < 2):.0%}"


def _our_icp(grid, reach, points):
    return register(grid, points, np.eye(4)[None], reach)[0]


def _bin_with(mesh, X, camera, random):
    scenery = trimesh.util.concatenate([trimesh.creation.box(size, transform(translation=at)) for size, at in BIN])
    depth, masks, _ = photograph([mesh], [X], scenery, X_CAMERA_BIN, camera)
    return industrial(depth, camera, masks[0], random)


if __name__ == "__main__":
    run_protocol(__doc__, piles, real, icp, tracking)
