"""Cloth between two grippers that float free of any arm: for reference holds, piles, and outcomes to learn from."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.schema import Fixture
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.transforms import transform
from labhand.motion.jaws import Jaws
from labhand.sim.cloth_unfolding.body import ClothBody
from labhand.sim.cloth_unfolding.dynamics import TICK
from labhand.sim.cloth_unfolding.garments import Garment

PARKED = (transform(translation=(0, 2, 2)), transform(translation=(0, -2, 2)))


class HandShapes:
    """A gripper's solids in its TCP's frame, for evenly spaced widths."""

    def __init__(self, jaws: Jaws) -> None:
        self.jaws = jaws
        shapes = [jaws.shapes(width) for width in np.linspace(0, jaws.max_width, 33)]
        self._poses = np.array([[shape.X for shape in row] for row in shapes])
        self.sizes = np.array([[*shape.half, shape.radius] for shape in shapes[0]])
        first, second = np.flatnonzero((self.sizes[:, [0, 2]] == jaws.pad_half_size).all(axis=1))
        self.pads = int(first), int(second)

    def at(self, widths: Floats) -> Floats:
        place = np.clip(widths / self.jaws.max_width, 0, 1 - 1e-9) * (len(self._poses) - 1)
        below, share = place.astype(int), (place % 1)[..., None, None, None]
        return np.asarray(self._poses[below] * (1 - share) + self._poses[below + 1] * share)


class FloatingHands:
    def __init__(self, garment: Garment, hand: HandShapes, table: Fixture) -> None:
        self._hand, self._X_world_table = hand, table.pose.matrix
        sizes = np.concatenate([hand.sizes, hand.sizes, [[*np.array(table.size) / 2, 0]]])
        first, second = hand.pads
        self.cloth = ClothBody(garment, sizes, [hand.pads, (first + len(hand.sizes), second + len(hand.sizes))])
        self.X_world_tcps, self.widths = np.array(PARKED), np.full(2, hand.jaws.max_width)

    def put(self, hand: int, X_world_tcp: Transform) -> None:
        self.X_world_tcps[hand] = X_world_tcp
        self.cloth.forget_solids()

    def move(
        self, seconds: float, X_world_tcps: Sequence[Transform] | None = None, widths: Sequence[float] | None = None
    ) -> Floats:
        """Returns the force on each hand at the end."""
        start, end = self.X_world_tcps, self.X_world_tcps if X_world_tcps is None else np.array(X_world_tcps)
        time = np.linspace(0, 1, math.ceil(seconds / TICK) + 1)[1:, None]
        share = (time * time * (3 - 2 * time))[..., None]
        turn = Rotation.from_matrix(start[:, :3, :3].transpose(0, 2, 1) @ end[:, :3, :3]).as_rotvec()
        turns = Rotation.from_rotvec((share * turn).reshape(-1, 3)).as_matrix().reshape(-1, 2, 3, 3)
        path = start + share[..., None] * (end - start)
        path[..., :3, :3] = start[:, :3, :3] @ turns
        openings = self.widths + time * (0 if widths is None else np.array(widths) - self.widths)
        solids = (path[:, :, None] @ self._hand.at(openings)).reshape(len(path), -1, 4, 4)
        tables = np.broadcast_to(self._X_world_table, (len(path), 1, 4, 4))
        for X_world_solids in np.concatenate([solids, tables], axis=1):
            forces = self.cloth.step(X_world_solids)
        self.X_world_tcps, self.widths = end, openings[-1]
        return np.asarray(forces[:-1].reshape(2, -1, 3).sum(axis=1))

    def stretch(self, tension: float, max_gap: float) -> None:
        """Back the hands, which face each other along y, away to this tension or gap."""
        felt = 0.0
        while felt < 0.95 * tension and (room := max_gap - np.ptp(self.X_world_tcps[:, 1, 3])) > 1e-6:
            back = transform(translation=(0, 0, -min(max(0.003 * (tension - felt), 0.001), room / 2)))
            felt = float(np.ptp(self.move(0.05, list(self.X_world_tcps @ back))[:, 1])) / 2
