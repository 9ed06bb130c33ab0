"""The interface of cloth grasp selectors."""

from typing import Protocol

from labhand.cell.model import CellModel


class ClothSelector(Protocol): ...


def make_cloth_selector(name: str, model: CellModel) -> ClothSelector:
    raise NotImplementedError
