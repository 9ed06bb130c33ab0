"""Poses as CSV: one a row, under a header x,y,z,qx,qy,qz,qw."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labhand.errors import InputError
from labhand.geometry.arrays import Floats
from labhand.geometry.transforms import from_xyz_quaternion, quaternion

COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
MAX_POSES = 2000
MAX_BYTES = 2_000_000
FARTHEST = 10.0
_METRES = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_TITLE = re.compile(r"\s*(q[_ ]?[xyzw]|[xyz])(?:[\s_(\[]+([^\s)\]]*)[)\]]?)?\s*", re.IGNORECASE)


def read_poses(path: Path) -> Floats:
    """Columns go by name, in any order and among others. A length's title may give its unit, as in `x [mm]`."""
    lines = _read_lines(path)
    start, delimiter, width, titles = _find_header(lines, path)
    units = [_metres(titles[name][1], path) for name in COLUMNS[:3]]
    poses = []
    for number, row in _rows(lines, start + 1, delimiter, path):
        # A whole row that begins with # may hold a spreadsheet's error, and skipping it would upset the pairs.
        if not "".join(row).strip() or (row[0].startswith("#") and len(row) < width):
            continue
        place = f"{path}: line {number}"
        if len(row) <= max(column for column, _ in titles.values()) or "".join(row[width:]).strip():
            raise InputError(f"{place} has {len(row)} values where the header has {width}")
        values = np.array([_number(row[titles[name][0]], name, place) for name in COLUMNS])
        if np.abs(position := values[:3] * units).max() > FARTHEST:
            raise InputError(f"{place}: lengths are in metres; for millimetres, title the columns x_mm, y_mm and z_mm")
        if abs((length := np.linalg.norm(values[3:])) - 1) > 0.02:
            raise InputError(f"{place}: qx, qy, qz, qw must be a unit quaternion, but its length is {length:.3g}")
        poses.append(from_xyz_quaternion(position, values[3:]))
        if len(poses) > MAX_POSES:
            raise InputError(f"{path} has over {MAX_POSES} poses; keep those at which the arm stood still")
    if not poses:
        raise InputError(f"{path} has no poses under its header")
    return np.array(poses)


def write_poses(path: Path, poses: Floats) -> None:
    rows = [[*X[:3, 3], *quaternion(X)] for X in poses]
    np.savetxt(path, rows, "%.9f", ",", header=",".join(COLUMNS), comments="")


def _rows(lines: list[str], first: int, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each with the number of its line."""
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((first + reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise InputError(f"{path}: line {first + reader.line_num}: {error}; is a quotation mark left open?") from None


def _read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB; at most {MAX_POSES} poses are taken")
        return path.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None


def _find_header(lines: list[str], path: Path) -> tuple[int, str, int, dict[str, tuple[int, str]]]:
    """Its line, its delimiter, its width, and each column's place and unit."""
    for number, line in enumerate(lines[:50]):
        for delimiter in ",;\t| ":
            cells = next(csv.reader([line[:10_000].lstrip("# ")], delimiter=delimiter, skipinitialspace=True), [])
            matches = [(i, match) for i, cell in enumerate(cells) if (match := _TITLE.fullmatch(cell))]
            titles = {re.sub("[_ ]", "", match[1].lower()): (i, (match[2] or "").lower()) for i, match in matches}
            if len(titles) == len(COLUMNS) < len(matches):
                raise InputError(f"{path}: line {number + 1} names a column twice; keep one pose a row")
            if len(titles) == len(COLUMNS):
                return number, delimiter, len(cells), titles
    raise InputError(f"{path} has no header with the columns {','.join(COLUMNS)}")


def _metres(unit: str, path: Path) -> float:
    if unit not in _METRES:
        raise InputError(f"{path}: the header's unit {unit!r} is unknown; use m, cm, mm or in")
    return _METRES[unit]


def _number(text: str, column: str, place: str) -> float:
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise InputError(f"{place}: {column} is {text[:40]!r}, which is no number")
    return value
