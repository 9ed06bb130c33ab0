"""Where each piece of an assembly goes, and in what order, from the shapes alone.

A piece comes straight down, turned as it likes about z. It belongs in a pocket: a spot where it sinks lower than
all around, and does not stick out beyond the base. Of the ways to pocket every piece, the one that sinks them
deepest is the assembly.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from manifold3d import CrossSection, OpType
from numpy.typing import NDArray

from labhand.cache import cached_arrays
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.prisms import TOLERANCE, Layer, Solid, centroid, convex_partition
from labhand.geometry.transforms import from_xyz_rpy
from labhand.tasks.insertion.kit import Kit, Piece

MAX_PIECES = 8
LOOSEST_POCKET = 0.012
"""A piece with more play than this merely lies in a recess."""
LEAST_CLEARANCE = 5e-5
_SAME_LEVEL = 1e-4


@dataclass(frozen=True)
class Pocket:
    x: float
    y: float
    z: float
    degrees: int
    clearance: float

    @property
    def X_base_part(self) -> Transform:
        return from_xyz_rpy((self.x, self.y, self.z), (0, 0, math.radians(self.degrees)))


def assemble(base_name: str, base: Solid, parts: Mapping[str, Solid]) -> Kit:
    if not 0 < len(parts) <= MAX_PIECES:
        raise InputError(f"an assembly has a base and from 1 to {MAX_PIECES} pieces, not {len(parts)}")
    names, solids = list(parts), list(parts.values())
    twins = [next(j for j, other in enumerate(solids) if other.is_like(solid)) for solid in solids]

    def solve() -> dict[str, NDArray[Any]]:
        # Square turns first: they are what most designs use, and six times fewer.
        for step in (90, 15):
            if plan := _Search(base, solids, step).best(frozenset(), tuple(sorted(twins))):
                return {"plan": np.array([(index, *vars(pocket).values()) for index, pocket in plan])}
        raise InputError(
            f"there is no order in which {', '.join(names)} can each be lowered into a snug place on {base_name}. "
            "Every mesh must stand as it does when assembled, with z up, and fit with a little clearance"
        )

    plan = cached_arrays("assembly-1", [solid.mesh.vertices for solid in (base, *solids)], solve)["plan"]
    pieces = [
        Piece(names[int(index)], solids[int(index)], Pocket(*pocket).X_base_part, pocket[-1])
        for index, *pocket in plan.tolist()
    ]
    return Kit(base_name, base, pieces)


def pockets(part: Solid, others: Sequence[Solid], degrees: int) -> list[Pocket]:
    """Every pocket of the part at this turn. `others` stand on a table at z = 0, and the first is the base."""
    own_layers = _placed(part, Pocket(0, 0, 0, degrees, 0)).layers
    # Each pair of layers keeps the part's origin out of some area while the part is below some level.
    blocks = [
        (other.top - own.bottom, _blocked(other, own)) for own in own_layers for s in others for other in s.layers
    ]
    base, outer = (_bounds(layers) for layers in (others[0].layers, own_layers))
    middle, room = (base - outer).mean(axis=0), np.abs(np.ptp(base, axis=0) - np.ptp(outer, axis=0)) / 2
    found: list[Pocket] = []
    for level in sorted({0.0, *(round(top, 4) for top, _ in blocks if top > 0)}):
        blocked = CrossSection.batch_boolean([area for top, area in blocks if top > level + _SAME_LEVEL], OpType.Add)
        outline = blocked.hull()
        for gap in (outline - blocked).decompose():
            x_min, y_min, x_max, y_max = gap.bounds()
            narrowest, widest = sorted((x_max - x_min, y_max - y_min))
            if gap.area() < max(narrowest / 2, LEAST_CLEARANCE) ** 2 or widest > LOOSEST_POCKET:
                continue
            known = any(x_min <= pocket.x <= x_max and y_min <= pocket.y <= y_max for pocket in found)
            x, y = centroid(gap).round(5).tolist()
            overhangs = (np.abs((x, y) - middle) > room + LOOSEST_POCKET).any()
            if not (known or overhangs) and (gap.offset(1e-5) - outline).is_empty():
                found.append(Pocket(x, y, level, degrees, narrowest / 2))
    return found


def _bounds(layers: Sequence[Layer]) -> Floats:
    corners = np.reshape([layer.section.bounds() for layer in layers], (-1, 2))
    return np.array([corners.min(axis=0), corners.max(axis=0)])


@lru_cache(1024)
def _placed(part: Solid, pocket: Pocket) -> Solid:
    return part.moved(pocket.X_base_part)


@lru_cache(4096)
def _blocked(other: Layer, own: Layer) -> CrossSection:
    """Where the origin of `own` may not be if the two outlines are not to overlap: their Minkowski difference."""
    around_each = [
        CrossSection.batch_boolean(
            [CrossSection.hull_points((a[:, None] - b).reshape(-1, 2)) for b in _coarse_pieces(own)], OpType.Add
        ).simplify(TOLERANCE)
        for a in _coarse_pieces(other)
    ]
    return CrossSection.batch_boolean(around_each, OpType.Add).simplify(TOLERANCE)


@lru_cache(1024)
def _coarse_pieces(layer: Layer) -> list[Floats]:
    return convex_partition(layer.section.simplify(2 * LEAST_CLEARANCE))


class _Search:
    def __init__(self, base: Solid, solids: Sequence[Solid], step: int) -> None:
        self._base, self._solids = base, solids
        self._turns = [_distinct_turns(solid, step) for solid in solids]
        self.best = cache(self._best)

    def _best(self, placed: frozenset[tuple[int, Pocket]], left: tuple[int, ...]) -> list[tuple[int, Pocket]] | None:
        """The deepest way to add the pieces that are left."""
        if not left:
            return []
        standing = [self._base, *(_placed(self._solids[index], pocket) for index, pocket in placed)]
        plans = []
        for index in dict.fromkeys(left):
            rest = left[: left.index(index)] + left[left.index(index) + 1 :]
            for pocket in (p for turn in self._turns[index] for p in pockets(self._solids[index], standing, turn)):
                if (later := self.best(placed | {(index, pocket)}, rest)) is not None:
                    plans.append([(index, pocket), *later])
        return min(plans, key=_cost, default=None)


def _distinct_turns(solid: Solid, step: int) -> list[int]:
    """Multiples of `step` degrees, of which no two are the same to a solid with this one's symmetry."""
    period = 360 // len(Piece("", solid, np.eye(4), 0).seats)
    return sorted({degrees % period for degrees in range(0, 360, step)})


def _cost(plan: list[tuple[int, Pocket]]) -> tuple[float, float, list[float]]:
    """Deepest, then snuggest; and of equal orders, the one that builds from the bottom up."""
    levels = [pocket.z for _, pocket in plan]
    return round(sum(levels), 4), round(sum(pocket.clearance for _, pocket in plan), 4), levels
