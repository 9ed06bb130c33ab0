"""Grasps near the top of a layered solid that leave the rest of it free to go into a hole."""

import math
from dataclasses import dataclass

import numpy as np

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.prisms import Solid
from labhand.geometry.transforms import from_xyz_rpy, transform
from labhand.motion.jaws import Jaws

PITCHES = np.radians([0, 30, -30, 45, -45, 60, -60, 75, -75, 90, -90])
SIDESTEPS = (0, 0.003, -0.003, 0.006, -0.006, 0.009, -0.009)
"""Off the middle of the contact: a thin peg that lies on the table leaves no room for a grasp through its middle."""
SPARE_OPENING = 0.008
GRIP_DEPTH = 0.014
"""From the top of the part to the middle of the pads."""
_SKIN = 6e-5


@dataclass(frozen=True, eq=False)
class Hold:
    X_part_tcp: Transform
    width: float
    pitch: float
    """The angle between the gripper's approach and the way that the part goes in."""
    cost: float


def holds_on(solid: Solid, jaws: Jaws) -> list[Hold]:
    """Cheapest first: square to the part, on broad faces, and near its centre of mass."""
    top = solid.layers[-1]
    deep = min(GRIP_DEPTH, (top.top - top.bottom) / 2)
    # From the top of the part: how the pads lean, shift and turn, and what that costs.
    stances = [
        (from_xyz_rpy((sidestep, 0, depth), (0, pitch, 0)) @ from_xyz_rpy((0, 0, 0), (0, 0, turn)), abs(pitch), cost)
        for pitch in PITCHES.tolist()
        for sidestep, depth in ([(step, deep) for step in SIDESTEPS] if pitch else [(0, deep), (0, deep / 2)])
        for cost in [0.3 * abs(pitch) + 20 * (abs(sidestep) + deep - depth)]
        for turn in (0, math.pi)
    ]
    holds = []
    for island in top.section.decompose():
        outline = max(island.to_polygons(), key=lambda loop: float(np.ptp(loop, axis=0).sum()))
        for yaw, middle, width, cost in _pinches(outline, solid.centre[:2], jaws):
            X_part_top = from_xyz_rpy((*middle, top.top), (math.pi, 0, yaw))
            X_pads_tcp = transform(None, (0, 0, -float(jaws.pad_depth(np.array(width)))))
            holds += [Hold(X_part_top @ X @ X_pads_tcp, width, pitch, cost + extra) for X, pitch, extra in stances]
    return sorted(holds, key=lambda hold: hold.cost)


def _pinches(outline: Floats, centre: Floats, jaws: Jaws) -> list[tuple[float, Floats, float, float]]:
    """Each way for two pads to touch an outline opposite each other: yaw, midpoint, width and cost."""
    edges = np.roll(outline, -1, axis=0) - outline
    lengths = np.linalg.norm(edges, axis=1)
    shares = [np.arange(0, 1, 0.0005 / length)[:, None] for length in lengths]
    points = np.concatenate([start + share * edge for start, edge, share in zip(outline, edges, shares, strict=True)])
    along_faces = np.degrees(np.arctan2(edges[:, 1], edges[:, 0]))[lengths > 0.008]
    pinches = []
    for yaw in np.radians(np.unique(np.round([*along_faces, *range(0, 180, 6)], 1) % 180)).tolist():
        axes = np.array([(math.cos(yaw), math.sin(yaw)), (-math.sin(yaw), math.cos(yaw))])
        x, y = axes @ points.T
        near, far = x[y < y.min() + _SKIN], x[y > y.max() - _SKIN]
        opposite = near[np.abs(near[:, None] - far).min(axis=1) < 0.001]
        width = float(np.ptp(y))
        if not len(opposite) or width > jaws.max_width - SPARE_OPENING:
            continue
        breadths = np.array([np.ptp(opposite[np.abs(opposite - at) < jaws.pad_half_size[0]]) for at in opposite])
        costs = 25 * (2 * jaws.pad_half_size[0] - breadths) + 8 * np.abs(opposite - axes[0] @ centre) + 4 * width
        # A long face is also worth holding away from its middle, where something may be in the way.
        stretches = np.round((opposite - opposite[costs.argmin()]) / 0.05)
        for stretch in np.unique(stretches):
            best = np.where(stretches == stretch, costs, np.inf).argmin()
            pinches.append((yaw, np.array([opposite[best], y.min() + width / 2]) @ axes, width, float(costs[best])))
    return pinches
