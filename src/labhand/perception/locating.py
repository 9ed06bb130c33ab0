"""Where a known part is, to a fraction of a millimetre: on the table, or near where it is expected."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Location:
    X_world_part: Transform
    score: float
    """0 to 1: how well the image bears it out."""


class Locator(Protocol):
    def find(self, frame: Frame, part: str, table: str, area: Floats, upright: bool) -> Location:
        """The part where it rests on the table, within `area`: least x and y in the world, then greatest."""

    def refine(self, frame: Frame, part: str, X_world_part: Transform) -> Location:
        """The part within about 15 mm and 5° of this pose."""


class RenderingLocator:
    def __init__(self, model: CellModel, parts: Mapping[str, Mesh]) -> None:
        self._model, self._parts = model, parts
