"""Errors of an estimated pose against the true one, as the BOP benchmark and PoseCNN define them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from labhand.geometry.arrays import Depth, Floats, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import Patch, render_patch
from labhand.geometry.transforms import apply


def add(X_estimated: Transform, X_true: Transform, vertices: Floats) -> float:
    """The mean distance that a vertex is displaced."""
    return float(np.linalg.norm(apply(X_estimated, vertices) - apply(X_true, vertices), axis=1).mean())


def add_s(X_estimated: Transform, X_true: Transform, vertices: Floats) -> float:
    """The mean distance from a true vertex to the nearest estimated one."""
    return float(np.mean(KDTree(apply(X_estimated, vertices)).query(apply(X_true, vertices))[0]))


def area_under_curve(errors: Floats, limit: float = 0.1) -> float:
    """Of recall against threshold, from 0 to `limit`, as a share of the most there could be."""
    return float(np.clip(1 - errors / limit, 0, 1).mean())


def mssd(X_estimated: Transform, X_true: Transform, vertices: Floats, symmetries: Floats) -> float:
    """The largest displacement of a vertex, under the symmetry that makes it least."""
    return _least_largest(X_estimated, X_true @ symmetries, vertices, lambda points: points)


def mspd(
    X_estimated: Transform, X_true: Transform, vertices: Floats, symmetries: Floats, intrinsics: Intrinsics
) -> float:
    """As MSSD, in pixels."""
    with np.errstate(divide="ignore", invalid="ignore"):  # A wrong pose may put a vertex in the camera's plane.
        return _least_largest(X_estimated, X_true @ symmetries, vertices, intrinsics.project)


def _least_largest(X_estimated: Transform, truths: Floats, vertices: Floats, seen: Callable[[Floats], Floats]) -> float:
    # A few vertices bound each symmetry's error from below, which rules most of them out without changing the result.
    few = vertices[:: len(vertices) // 40 + 1]
    moved = few @ truths[:, :3, :3].transpose(0, 2, 1) + truths[:, None, :3, 3]
    bounds = np.linalg.norm(seen(moved) - seen(apply(X_estimated, few)), axis=-1).max(axis=1)
    estimated, least = seen(apply(X_estimated, vertices)), np.inf
    for index in np.argsort(bounds):
        if bounds[index] >= least:
            break
        least = min(least, float(np.linalg.norm(seen(apply(truths[index], vertices)) - estimated, axis=1).max()))
    return least


def render_for_vsd(mesh: Mesh, X_camera_part: Transform, intrinsics: Intrinsics) -> Patch:
    """The BOP toolkit renders with OpenGL, which samples each pixel half a pixel right of and below our centre."""
    return render_patch(mesh, X_camera_part, replace(intrinsics, cx=intrinsics.cx - 0.5, cy=intrinsics.cy - 0.5))


def vsd(estimated: Patch, true: Patch, depth: Depth, intrinsics: Intrinsics, taus: Floats, delta: float) -> Floats:
    """For each of the `taus`, the share of the visible pixels of either pose at which the two differ by that much."""
    windows = list(zip(estimated.window, true.window, strict=True))
    if any(a.start >= b.stop or b.start >= a.stop for a, b in windows):
        return np.ones(len(taus))
    rows, columns = (slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in windows)
    v, u = np.ogrid[rows, columns]
    ray_length = np.sqrt(1 + ((u - intrinsics.cx) / intrinsics.fx) ** 2 + ((v - intrinsics.cy) / intrinsics.fy) ** 2)
    measured = depth[rows, columns] * ray_length

    def distances(patch: Patch) -> Floats:
        before = patch.top - rows.start, patch.left - columns.start
        after = rows.stop - patch.window[0].stop, columns.stop - patch.window[1].stop
        return np.asarray(np.pad(patch.depth, list(zip(before, after, strict=True))) * ray_length)

    at_estimate, at_truth = distances(estimated), distances(true)
    seen_estimate, seen_truth = (
        (at > 0) & ((at - measured <= delta) | (measured == 0)) for at in (at_estimate, at_truth)
    )
    seen_estimate |= seen_truth & (at_estimate > 0)
    union = np.count_nonzero(seen_estimate | seen_truth)
    differences = np.abs(at_estimate - at_truth)[seen_estimate & seen_truth]
    return np.asarray(1 - (differences[:, None] < taus).sum(axis=0) / max(union, 1))
