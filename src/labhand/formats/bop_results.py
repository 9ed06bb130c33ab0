"""The BOP results file: one row for each estimated pose."""

import csv
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labhand.errors import InputError
from labhand.formats.bop import ImageId, pose_from_bop
from labhand.geometry.arrays import Transform

COLUMNS = ("scene_id", "im_id", "obj_id", "score", "R", "t", "time")
HEADER = ",".join(COLUMNS)
LARGEST_FILE_BYTES = 300_000_000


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
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"{path} is over {LARGEST_FILE_BYTES // 10**6} MB, too large for a results file")
        text = path.read_text(encoding="utf-8-sig")
        # Spreadsheets save with semicolons or tabs in some regions. No field of this format holds any of the three.
        rows = csv.reader(text.splitlines(), delimiter=max(",;\t", key=text[:1000].count), skipinitialspace=True)
        lines = [(number, row) for number, row in enumerate(rows, 1) if "".join(row).strip()]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file in UTF-8: {error}") from error
    if not lines:
        raise InputError(f"{path} is empty: expected the header {HEADER} and a row for each pose")
    places = list(range(len(COLUMNS)))
    if not lines[0][1][0].strip().isdecimal():
        number, header = lines.pop(0)
        names = [name.strip().lower() for name in header]
        if any(names.count(name.lower()) != 1 for name in COLUMNS):
            raise InputError(
                f"{path}, line {number}: expected the header {HEADER}, but found {','.join(header)[:80]!r}"
            )
        places = [names.index(name.lower()) for name in COLUMNS]
        width = len(header)
    else:
        width = len(COLUMNS)
    results = []
    for number, row in lines:
        try:
            if len(row) <= max(places) or "".join(row[width:]).strip():
                raise ValueError(f"it has {len(row)} fields, not {width}")
            results.append(_parse([row[place] for place in places]))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from error
    return results


def _parse(fields: list[str]) -> BopResult:
    scene, image, number, score, rotation, translation, seconds = (
        _numbers(name, text, {"R": 9, "t": 3}.get(name, 1)) for name, text in zip(COLUMNS, fields, strict=True)
    )
    if not all(value.is_integer() for value in scene + image + number):
        raise ValueError("scene_id, im_id and obj_id must be whole numbers")
    X = pose_from_bop(rotation, translation)
    if np.abs(X[:3, :3] @ X[:3, :3].T - np.eye(3)).max() > 0.05:
        raise ValueError(f"R is not a rotation: {fields[4]!r}")
    return BopResult(ImageId(int(scene[0]), int(image[0])), int(number[0]), score[0], X, seconds[0])


def _numbers(name: str, text: str, count: int) -> list[float]:
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != count or not all(map(math.isfinite, values)):
        wanted = "a number" if count == 1 else f"{count} numbers separated by spaces"
        raise ValueError(f"{name} must be {wanted}, but is {text!r}")
    return values
