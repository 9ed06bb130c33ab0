"""The search for one part in one scene: vote, sift, refine, verify; then again on what is left unexplained."""

from dataclasses import dataclass

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Mask, Transform
from labhand.geometry.camera import Intrinsics
from labhand.perception.pose.alignment import align, rate
from labhand.perception.pose.background import wide_planes
from labhand.perception.pose.model import PAIR_REACH, PartModel, nearest_views
from labhand.perception.pose.scene import Scene
from labhand.perception.pose.shortlist import shortlist
from labhand.perception.pose.thinning import thin
from labhand.perception.pose.verification import Evidence, verify
from labhand.perception.pose.views import view_of
from labhand.perception.pose.voting import vote

ROUNDS = 2
ANCHORS = 900
PEAKS = 3
SETTLED = 0.6
"""A pose with this score has explained its pixels, and later rounds leave them alone."""
FEWEST_PIXELS_ACROSS = 14
SHARED = 0.3
"""The share of a pose's pixels that better poses may have claimed."""


@dataclass(frozen=True, eq=False)
class Candidate:
    X_camera_model: Transform
    evidence: Evidence
    score: float


def search(model: PartModel, scene: Scene, mask: Mask) -> list[Candidate]:
    """Poses that do not share pixels, best first. `mask` is in the scene's pixels."""
    size, lens = model.diameter, scene.intrinsics.lens
    tolerance = scene.tolerance(size, scene.typical_depth)
    background = wide_planes(scene.smooth, scene.normals, lens, tolerance, 1.2 * size).astype(bool)
    free = mask & ~background & (scene.depth < size * lens[0] / FEWEST_PIXELS_ACROSS)
    random = np.random.default_rng(0)
    candidates: list[Candidate] = []
    for _ in range(ROUNDS):
        points, counts = thin(scene.oriented_points(free), model.spacing)
        points = points[counts >= 0.15 * (model.spacing * lens[0] / points[:, 2]) ** 2]
        anchors = points[random.permutation(len(points))[: min(ANCHORS, len(points) // 2)]]
        poses = vote(model.pairs, anchors, points, model.spacing, PAIR_REACH * size, PEAKS)
        poses = _sift(model, scene, poses, free, (48, 0), (0.1, 0.07, 0.05), rivals=16, most=500)
        poses = _sift(model, scene, poses, free, (128, 48), (0.07, 0.05, 0.04, 0.03), rivals=3, most=100)
        candidates = _disjoint(candidates + [examine(model, scene, X) for X in poses], scene)
        for candidate in candidates:
            if candidate.score > SETTLED:
                free.ravel()[candidate.evidence.pixels] = False
    return candidates


def examine(model: PartModel, scene: Scene, X: Transform) -> Candidate:
    X = refined(
        model,
        X,
        scene.depth,
        scene.normals,
        scene.intrinsics,
        scene.noise,
        scene.tolerance(model.diameter, X[2, 3]) * np.array([1.5, 1.2, 1.0, 1.0]),
        400,
    )
    evidence = verify(model, scene, X)
    return Candidate(X, evidence, evidence.score)


def refined(
    model: PartModel,
    X: Transform,
    depth: Depth,
    normals: Floats,
    intrinsics: Intrinsics,
    noise: float,
    reaches: Floats,
    points: int,
) -> Transform:
    """The pose after alignment of the very view that the camera has of it."""
    surface, outline = view_of(model.mesh, model.normals, X, intrinsics, points, points // 4)
    poses = X[None].copy()
    align(
        poses,
        np.zeros(1, np.int64),
        surface[None],
        outline[None],
        len(surface),
        len(outline),
        depth,
        normals,
        intrinsics.lens,
        reaches,
        4 * noise,
        model.diameter,
    )
    return poses[0]


def _sift(
    model: PartModel,
    scene: Scene,
    poses: Floats,
    free: Mask,
    counts: tuple[int, int],
    reaches: tuple[float, ...],
    rivals: int,
    most: int,
) -> Floats:
    """Align all the poses by their stored views, and keep the best."""
    size, lens, jump = model.diameter, scene.intrinsics.lens, 4 * scene.noise
    tolerance = scene.tolerance(size, scene.typical_depth)
    stored = model.surfaces, model.outlines
    steps = np.maximum(size * np.array(reaches), tolerance)
    align(poses, nearest_views(poses), *stored, *counts, scene.depth, scene.normals, lens, steps, jump, size)
    ratings, matches = rate(
        poses,
        nearest_views(poses),
        *stored,
        2 * counts[0],
        max(counts[1], 24),
        scene.smooth,
        scene.normals,
        free,
        lens,
        max(tolerance, 0.8 * steps[-1]),
        jump,
        size,
    )
    order = np.argsort(-ratings, kind="stable")[: np.count_nonzero(ratings > 0.02)]
    return poses[
        shortlist(order, poses, matches, model.symmetries.sampled(), scene.depth.shape, 0.07 * size, rivals, most)
    ]


def _disjoint(candidates: list[Candidate], scene: Scene) -> list[Candidate]:
    claimed = np.zeros(scene.depth.size, bool)
    kept = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        pixels = candidate.evidence.pixels
        if np.count_nonzero(claimed[pixels]) < SHARED * len(pixels):
            claimed[pixels] = True
            kept.append(candidate)
    return kept
