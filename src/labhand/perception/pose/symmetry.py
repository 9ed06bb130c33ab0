"""The turns that map a part onto itself, wholly or nearly, found from its surface."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.geometry.arrays import Floats
from labhand.perception.pose.icp import SurfaceGrid, register

TOLERANCE = 0.012
"""In diameters: how far a point may land from the surface and still count as on it."""
STRAYS = 0.002
"""The share of points that a symmetry may leave off the surface."""
LOOKALIKE_STRAYS = 0.35
MOST_LOOKALIKES = 12
STEPS_ABOUT_AXIS = 36
DISTINCT = np.radians(14)


class Symmetries(NamedTuple):
    """In the frame of the surface they were found on, whose origin is its centroid."""

    discrete: Floats
    """N×4×4, the identity first."""
    axes: Floats
    """Axes about which any turn is a symmetry: none, one, or three for a sphere."""
    lookalikes: Floats
    """N×4×4 moves that map most of the surface onto itself, but not all: the poses that are easy to confuse."""

    def sampled(self) -> Floats:
        """Every symmetry as N×4×4, with turns about an axis in steps."""
        if not len(self.axes):
            return self.discrete
        turns = _turns(np.outer(np.arange(STEPS_ABOUT_AXIS) * 2 * np.pi / STEPS_ABOUT_AXIS, self.axes[0]))
        return np.asarray((turns[:, None] @ self.discrete).reshape(-1, 4, 4))

    def angle(self, X: Floats) -> float:
        """How far this move turns the part, at the least, up to its symmetries."""
        if len(self.axes) > 1:
            return 0.0
        return float(np.arccos(min(_cosines(X, self.discrete, self.axes).max(), 1.0)))

    def __str__(self) -> str:
        if len(self.axes) > 1:
            return "the same from every side"
        if len(self.axes):
            axis = self.axes[0] * np.sign(self.axes[0][np.argmax(np.abs(self.axes[0]))])
            ends = ", and the same end for end" if len(self.discrete) > 1 else ""
            return f"round about the axis ({', '.join(f'{round(value, 2) + 0:g}' for value in axis)}){ends}"
        return f"the same in {len(self.discrete)} orientations" if len(self.discrete) > 1 else "not symmetric"


def find_symmetries(grid: SurfaceGrid, diameter: float) -> Symmetries:
    random = np.random.default_rng(0)
    points = random.permutation(grid.points)[:3000].astype(np.float64)

    def strays(moves: Floats, count: int) -> Floats:
        positions = points[:count, :3] @ moves[:, :3, :3].transpose(0, 2, 1) + moves[:, None, :3, 3]
        nearest = grid.points[grid.nearest_to(positions)]
        offsets = positions - nearest[..., :3]
        off_plane = np.abs(np.einsum("...i,...i", offsets, nearest[..., 3:])) > TOLERANCE * diameter
        return np.asarray((off_plane | (np.linalg.norm(offsets, axis=-1) > 2.2 * grid.frame[3])).mean(axis=1))

    # A turn about an axis of symmetry moves no point along its normal.
    moments = np.cross(points[:, :3], points[:, 3:])
    turn_axes = np.linalg.eigh(moments.T @ moments)[1].T
    angles = np.array([0.3, 0.7, 1.3, 2.0, 2.9])
    axes = np.array([a for a in turn_axes if strays(_turns(np.outer(angles, a)), len(points)).max() <= STRAYS])
    found = Symmetries(np.eye(4)[None], axes.reshape(-1, 3), np.empty((0, 4, 4)))
    if len(axes) > 1:
        return found

    principal = np.vstack([np.linalg.eigh(np.cov(points[:, :3].T))[1].T, turn_axes])
    about_principal = (principal[:, None] * (np.arange(1, 24) * np.pi / 12)[:, None]).reshape(-1, 3)
    starts = _turns(np.vstack([about_principal, Rotation.random(400, rng=random).as_rotvec()]))
    moves = register(grid, points[:150, :3], starts, 0.3 * diameter, 12)
    moves = register(grid, points[:300, :3], moves, 0.04 * diameter, 8)
    rough = strays(moves, 300)
    for move in moves[np.argsort(rough, kind="stable")[: np.count_nonzero(rough < LOOKALIKE_STRAYS)]]:
        if _is_known(move, found):
            continue
        move = register(grid, points[:, :3], move[None], 0.03 * diameter, 8)
        if _is_known(move[0], found):
            continue
        if strays(move, len(points))[0] <= STRAYS:
            found = found._replace(discrete=np.vstack([found.discrete, move]))
        elif len(found.lookalikes) < MOST_LOOKALIKES:
            found = found._replace(lookalikes=np.vstack([found.lookalikes, move]))
    return found


def _is_known(move: Floats, found: Symmetries) -> bool:
    known = np.vstack([found.discrete, (found.lookalikes[:, None] @ found.discrete).reshape(-1, 4, 4)])
    return bool(_cosines(move, known, found.axes).max() > np.cos(DISTINCT))


def _cosines(move: Floats, others: Floats, axes: Floats) -> Floats:
    """Of the angle from a move to each of the others, leaving out turns about an axis of symmetry."""
    if len(axes):
        return np.asarray((others[:, :3, :3] @ axes[0]) @ (move[:3, :3] @ axes[0]))
    return np.asarray((np.einsum("nij,ij->n", others[:, :3, :3], move[:3, :3]) - 1) / 2)


def _turns(rotation_vectors: Floats) -> Floats:
    turns = np.tile(np.eye(4), (len(rotation_vectors), 1, 1))
    turns[:, :3, :3] = Rotation.from_rotvec(rotation_vectors).as_matrix()
    return turns
