"""The BOP results file: one row for each estimated pose."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labhand.errors import InputError
from labhand.formats.bop import ImageId, pose_from_bop
from labhand.formats.tables import Table, numbers_in
from labhand.geometry.arrays import Transform

COLUMNS = ("scene_id", "im_id", "obj_id", "score", "R", "t", "time")
HEADER = ",".join(COLUMNS)
LARGEST_FILE_BYTES, MOST_LINES = 300_000_000, 1_000_000


@dataclass(frozen=True, eq=False)
class BopResult:
    image: ImageId
    object: int
    score: float
    X_camera_part: Transform
    seconds: float
    """For the whole image."""

    def row(self) -> str:
        rotation = " ".join(f"{value:.9f}" for value in self.X_camera_part[:3, :3].ravel())
        translation = " ".join(f"{1000 * value:.5f}" for value in self.X_camera_part[:3, 3])
        ids = f"{self.image.scene},{self.image.image},{self.object}"
        return f"{ids},{self.score:.9g},{rotation},{translation},{self.seconds:.4f}"


def results_text(rows: Iterable[str]) -> str:
    return "\n".join([HEADER, *rows]) + "\n"


def load_results(path: Path) -> list[BopResult]:
    """The header is optional, as in the BOP toolkit; with one, columns may come in any order."""
    if not (table := Table(path, LARGEST_FILE_BYTES, MOST_LINES)):
        raise InputError(f"{path} is empty: expected the header {HEADER} and a row for each pose")
    return [_parse(cells, place) for place, cells in table.rows(*_layout(table, path))]


def _layout(table: Table, path: Path) -> tuple[int, str, int, list[int]]:
    for number, delimiter, cells in table.possible_headers():
        names = [cell.strip().lower().replace(" ", "_") for cell in cells]
        if all(names.count(name.lower()) == 1 for name in COLUMNS):
            return number, delimiter, len(cells), [names.index(name.lower()) for name in COLUMNS]
        if len(names) >= len(COLUMNS) and all(name.isdecimal() for name in names[:3]):
            # Whatever stands above rows without a header is read too, and so refused.
            return 0, delimiter, len(COLUMNS), list(range(len(COLUMNS)))
    raise InputError(f"{path}: expected the header {HEADER}, or rows of these")


def _parse(cells: list[str], place: str) -> BopResult:
    scene, image, number, score, rotation, translation, seconds = (
        numbers_in(cell, {"R": 9, "t": 3}.get(name, 1), name, place) for name, cell in zip(COLUMNS, cells, strict=True)
    )
    if not all(value.is_integer() for value in scene + image + number):
        raise InputError(f"{place}: scene_id, im_id and obj_id must be whole numbers")
    X = pose_from_bop(rotation, translation)
    if np.abs(X[:3, :3] @ X[:3, :3].T - np.eye(3)).max() > 0.05:
        raise InputError(f"{place}: R is not a rotation: {cells[4]!r}")
    return BopResult(ImageId(int(scene[0]), int(image[0])), int(number[0]), score[0], X, seconds[0])
