"""The interface of cloth grasp selectors, and how they are found."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from typing import Protocol

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Mask, Transform
from labhand.validation import suggest

ENTRY_POINT_GROUP = "labhand.cloth_selectors"
_BUILT_IN = {
    "learned": "labhand.grasping.cloth.learned:LearnedSelector",
    "polygon": "labhand.grasping.cloth.baselines:PolygonSelector",
    "sharp_edge": "labhand.grasping.cloth.baselines:SharpEdgeSelector",
    "lowest": "labhand.grasping.cloth.baselines:LowestSelector",
    "random": "labhand.grasping.cloth.baselines:RandomSelector",
}


@dataclass(frozen=True, eq=False)
class HangingCloth:
    frame: Frame
    mask: Mask
    """The cloth's pixels, each of which has a depth."""
    held_point: Floats
    """Where the holding gripper's TCP is, in the world."""
    arm: str
    """The arm that is to grasp."""


@dataclass(frozen=True, eq=False)
class ClothGrasp:
    X_world_tcp: Transform
    """Where the fully open gripper stops and closes."""
    score: float


class ClothSelector(Protocol):
    def select(self, cloth: HangingCloth) -> list[ClothGrasp]:
        """Best first. They are tried in turn until one can be planned."""


def find_cloth_selector(name: str) -> Callable[[CellModel], ClothSelector]:
    if name in _BUILT_IN:
        entry = metadata.EntryPoint(name, _BUILT_IN[name], ENTRY_POINT_GROUP)
    elif name in (added := metadata.entry_points(group=ENTRY_POINT_GROUP)).names:
        entry = added[name]
    else:
        raise InputError(f"there is no cloth selector {name!r}; {suggest(name, [*_BUILT_IN, *sorted(added.names)])}")
    try:
        make: Callable[[CellModel], ClothSelector] = entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"the cloth selector {name!r} cannot be loaded from {entry.value}: {error}") from None
    return make


def make_cloth_selector(name: str, model: CellModel) -> ClothSelector:
    return find_cloth_selector(name)(model)
