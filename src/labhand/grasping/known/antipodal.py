"""Every way to pinch a part between parallel pads, from its mesh alone."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labhand.cache import cached_arrays
from labhand.geometry.arrays import Floats, Ints, Mask
from labhand.geometry.kernels import kernel, minus, moved, origin, read, turned_back
from labhand.geometry.mesh import Mesh, face_normals_and_areas, surface_centre
from labhand.geometry.thinning import thin
from labhand.grasping.fingers import FINGER_CLEARANCES, Envelope, distance_to_sweep

SURFACE_POINTS = 4000
PINCHES = 500
APPROACHES = 20
FRICTION_CONE = math.radians(20)
TIP_DEPTH = 0.004
"""How far the shallowest grasp reaches past its point of contact."""
SKIN = 0.0008
"""What lies this close to a pad counts as touching it."""


@dataclass(frozen=True, eq=False)
class PartGrasps:
    X_part_tcp: Floats
    widths: Floats
    qualities: Floats
    """0 to 1: how squarely and how broadly the pads meet the part."""
    spare: Floats
    """How far each could move back along its approach and still hold."""
    fits: Mask
    """For each of `FINGER_CLEARANCES`, whether the open gripper passes the rest of the part."""
    surface: Floats
    """Evenly spaced points on the part, each followed by its normal."""
    centre: Floats


def grasps_on(mesh: Mesh, envelope: Envelope) -> PartGrasps:
    inputs = [mesh.vertices, mesh.faces, envelope.boxes]
    return PartGrasps(**cached_arrays("antipodal-grasps-3", list(inputs), lambda: _compute(mesh, envelope)))


def _compute(mesh: Mesh, envelope: Envelope) -> dict[str, NDArray[Any]]:
    jaws, centre = envelope.jaws, surface_centre(mesh)
    surface, spacing = _sample_surface(mesh, centre)
    widest = envelope.widest
    X_part_pads, spans = _candidates(surface, spacing, widest, jaws.pad_half_size[1])
    widths, qualities, spare = _close_pads(surface, X_part_pads, spans, jaws.pad_half_size, spacing)
    firm = (qualities > 0) & (widths <= widest)
    X_part_tcp, widths, qualities, spare = X_part_pads[firm], widths[firm], qualities[firm], spare[firm]
    X_part_tcp[:, :3, 3] -= X_part_tcp[:, :3, 2] * jaws.pad_depth(widths)[:, None]
    fits = np.column_stack(
        [
            _fingers_fit(surface, X_part_tcp, envelope.boxes, openings.copy(), min(0.0029, 0.6 * clearance))
            for openings, clearance in zip(envelope.openings_for(widths).T, FINGER_CLEARANCES, strict=True)
        ]
    )
    free = fits.any(axis=1)
    X_part_tcp[:, :3, 3] += centre
    surface[:, :3] += centre
    return {
        "X_part_tcp": X_part_tcp[free],
        "widths": widths[free],
        "qualities": qualities[free],
        "spare": spare[free],
        "fits": fits[free],
        "surface": surface,
        "centre": centre,
    }


def _sample_surface(mesh: Mesh, centre: Floats) -> tuple[Floats, float]:
    rng = np.random.default_rng(0)
    normals, areas = face_normals_and_areas(mesh)
    faces = rng.choice(len(areas), 20 * SURFACE_POINTS, p=areas / areas.sum())
    points = np.einsum("ij,ijk->ik", rng.dirichlet(np.ones(3), len(faces)), mesh.vertices[mesh.faces[faces]]) - centre
    spacing = math.sqrt(areas.sum() / SURFACE_POINTS)
    return thin(np.hstack([points, normals[faces]]).astype(np.float32), spacing)[0].astype(float), spacing


def _candidates(surface: Floats, spacing: float, widest: float, pad_half_length: float) -> tuple[Floats, Floats]:
    """Poses of the point between the pads' centres, and the distance between the two faces that each aims at."""
    points, normals = surface[:, :3], surface[:, 3:]
    principal_axes = np.linalg.eigh(np.cov(points.T))[1].T
    pinches = []
    for point, normal in zip(points[::2], normals[::2], strict=True):
        facing = points[normals @ normal < -math.cos(FRICTION_CONE)] - point
        behind = -facing @ normal
        on_line = np.linalg.norm(facing + behind[:, None] * normal, axis=1) < spacing + 0.05 * np.abs(behind)
        spans = behind[on_line & (behind > 0) & (behind < widest)]
        if len(spans):
            pinches += [(*(point - normal * span / 2), *normal, span) for span in {spans.min(), spans.max()}]
    poses, widths = [np.empty((0, 4, 4))], [np.empty(0)]
    angles = np.arange(APPROACHES)[:, None] * math.tau / APPROACHES
    for pinch in _spread_out(np.reshape(pinches, (-1, 7))):
        middle, closing, span = pinch[:3], pinch[3:6], pinch[6]
        # Starting from a face's normal puts the approaches square to the part's sides, where it has any.
        sides = normals[np.abs(normals @ closing) < 0.05]
        first = np.cross(closing, sides[0] if len(sides) else principal_axes[np.abs(principal_axes @ closing).argmin()])
        first /= np.linalg.norm(first)
        approach = np.cos(angles) * first + np.sin(angles) * np.cross(closing, first)
        for depth in (TIP_DEPTH, pad_half_length):
            X = np.repeat(np.eye(4)[None], APPROACHES, axis=0)
            X[:, :3, 0], X[:, :3, 1], X[:, :3, 2] = np.cross(closing, approach), closing, approach
            X[:, :3, 3] = middle + (depth - pad_half_length) * approach
            poses.append(X)
            widths.append(np.full(APPROACHES, span))
    return np.concatenate(poses), np.concatenate(widths)


def _spread_out(pinches: Floats) -> Floats:
    """The `PINCHES` that differ most in place, axis and width."""
    axes = pinches[:, 3:6]
    features = np.column_stack(
        [pinches[:, :3], 0.02 * np.einsum("ni,nj->nij", axes, axes).reshape(-1, 9), pinches[:, 6]]
    )
    distances = 1 - np.linalg.norm(pinches[:, :3], axis=1)
    chosen: list[int] = []
    while len(chosen) < PINCHES and distances.max(initial=0) > 0.002:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(features - features[chosen[-1]], axis=1))
    return pinches[chosen]


@kernel
def _close_pads(
    surface: Floats, X_part_pads: Floats, spans: Floats, pad: Floats, spacing: float
) -> tuple[Floats, Floats, Floats]:
    """The width at which both pads touch, the quality and the depth to spare. Centres each pose on its contacts."""
    widths, qualities, spare = np.zeros(len(spans)), np.zeros(len(spans)), np.zeros(len(spans))
    between = np.empty((len(surface), 4))
    for grasp in range(len(spans)):
        X, count = X_part_pads[grasp], 0
        low, high = np.inf, -np.inf
        for i in range(len(surface)):
            x, y, z = turned_back(X, minus(read(surface, i, 0), origin(X)))
            if abs(x) < pad[0] and abs(z) < pad[1] and abs(y) < spans[grasp] / 2 + 0.008:
                between[count, 0], between[count, 1], between[count, 2] = x, y, z
                between[count, 3] = turned_back(X, read(surface, i, 3))[1]
                low, high, count = min(low, y), max(high, y), count + 1
        if count == 0:
            continue
        area, squareness = np.inf, 1.0
        # The corners of the stretch of each pad that is touched: their overlap carries the squeeze.
        left, right, top, bottom = -np.inf, np.inf, -np.inf, np.inf
        for sign, face in ((1.0, high), (-1.0, low)):
            touching, facing = 0, 0.0
            x_low, x_high, z_low, z_high = np.inf, -np.inf, np.inf, -np.inf
            for i in range(count):
                if abs(between[i, 1] - face) < SKIN and sign * between[i, 3] > math.cos(FRICTION_CONE):
                    touching, facing = touching + 1, facing + sign * between[i, 3]
                    x_low, x_high = min(x_low, between[i, 0]), max(x_high, between[i, 0])
                    z_low, z_high = min(z_low, between[i, 2]), max(z_high, between[i, 2])
            area, squareness = min(area, touching * spacing**2), min(squareness, facing / max(touching, 1))
            left, right, top, bottom = max(left, x_low), min(right, x_high), max(top, z_low), min(bottom, z_high)
        # A contact only at the very edge of the pads is lost with the first millimetre of error.
        purchase = min(pad[0] - left, pad[0] + right, pad[1] - top, pad[1] + bottom)
        if area > 0 and right + spacing / 2 >= left and bottom + spacing / 2 >= top and purchase > 0.003:
            breadth = min(math.hypot(right - left + spacing, bottom - top + spacing) / 0.02, 1.0)
            qualities[grasp] = squareness**8 * breadth * min(area / 1e-4, 1.0) ** 0.3 * min(purchase / 0.009, 1.0)
            widths[grasp], spare[grasp] = high - low, max(pad[1] - min((top + bottom) / 2, top + 0.005), 0.0)
            X[0, 3], X[1, 3], X[2, 3] = moved(X, (0.0, (low + high) / 2, 0.0))
    return widths, qualities, spare


@kernel
def _fingers_fit(surface: Floats, X_part_tcp: Floats, boxes: Floats, openings: Ints, margin: float) -> Mask:
    fit = np.ones(len(openings), np.bool_)
    for grasp in range(len(openings)):
        X, swept = X_part_tcp[grasp], boxes[openings[grasp]]
        for i in range(len(surface)):
            if distance_to_sweep(swept, turned_back(X, minus(read(surface, i, 0), origin(X)))) < margin:
                fit[grasp] = False
                break
    return fit
