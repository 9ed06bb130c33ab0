"""What there is to put together. In each part's frame z is up as assembled, and its lowest face is at z = 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labhand.geometry.arrays import Transform
from labhand.geometry.prisms import Solid, are_alike, centroid
from labhand.geometry.transforms import from_xyz_rpy, transform

NEAR_MISS = 0.004
"""How far off its seat a piece may come down."""


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    """Pieces of one shape share it."""
    solid: Solid
    X_base_seat: Transform
    clearance: float
    """The least gap on each side when it is seated."""
    engaged: float = math.inf
    """How much of its height must fit, and so has a say in which turns of it are as good as any other."""

    @cached_property
    def seats(self) -> list[Transform]:
        """Every pose in the base's frame in which it is properly seated."""
        engaged = Solid(tuple(layer for layer in self.solid.layers if layer.bottom < self.engaged - 1e-6))
        pivot = transform(translation=(*centroid(engaged.layers[0].section), 0))
        for folds in (24, 6, 5, 4, 3, 2, 1):
            turns = [pivot @ from_xyz_rpy((0, 0, 0), (0, 0, i * math.tau / folds)) for i in range(folds)]
            turns = [turn @ np.linalg.inv(pivot) for turn in turns]
            if engaged.moved(turns[-1]).is_like(engaged):
                break
        return [self.X_base_seat @ turn for turn in turns]

    @cached_property
    def ends(self) -> list[Transform]:
        """The identity, and the half turn that swaps its two ends if those are alike."""
        section, ends = self.solid.layers[0].section, [transform()]
        if len(self.solid.layers) == 1 and are_alike(section.mirror((1, 0)), section, 1e-4):
            ends.append(from_xyz_rpy((0, 0, self.solid.height), (0, math.pi, 0)))
        return ends

    def ledges(self, others: Sequence[Solid]) -> list[float]:
        """Heights above its seat at which it lands on something if it comes down a little to one side."""
        heights = {
            round(other.top - own.bottom, 4)
            for own in self.solid.moved(self.X_base_seat).layers
            for other in (layer for solid in others for layer in solid.layers)
            if other.top > own.bottom + 0.001 and not (own.section.offset(NEAR_MISS) ^ other.section).is_empty()
        }
        return sorted(heights, reverse=True)


@dataclass(frozen=True, eq=False)
class Kit:
    base_name: str
    base: Solid
    pieces: Sequence[Piece]
    """In the order in which they go in."""

    @property
    def is_assembly(self) -> bool:
        return len(self.pieces) > 1

    @property
    def solids(self) -> dict[str, Solid]:
        return {self.base_name: self.base} | {piece.name: piece.solid for piece in self.pieces}

    def built_before(self, index: int) -> list[Solid]:
        """What stands when this piece's turn comes, in the base's frame."""
        return [self.base, *(piece.solid.moved(piece.X_base_seat) for piece in self.pieces[:index])]
