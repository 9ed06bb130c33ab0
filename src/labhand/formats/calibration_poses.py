"""Poses as CSV: one a row, under a header x,y,z,qx,qy,qz,qw."""

import re
from pathlib import Path

import numpy as np

from labhand.errors import InputError
from labhand.formats.files import write_whole
from labhand.formats.meshes import METRES_PER_UNIT
from labhand.formats.tables import Table, numbers_in
from labhand.geometry.arrays import Floats
from labhand.geometry.transforms import from_xyz_quaternion, quaternion

COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
MAX_POSES = 2000
MAX_BYTES = 2_000_000
FARTHEST = 10.0
_TITLE = re.compile(r"\s*(q[_ ]?[xyzw]|[xyz])(?:[\s_(\[]+([^\s)\]]*)[)\]]?)?\s*", re.IGNORECASE)


def read_poses(path: Path) -> Floats:
    """Columns go by name, in any order and among others. A length's title may give its unit, as in `x [mm]`."""
    table = Table(path, MAX_BYTES, 100 * MAX_POSES)
    header, delimiter, width, titles = _find_header(table, path)
    units = [_metres(titles[name][1], path) for name in COLUMNS[:3]]
    poses = []
    for place, cells in table.rows(header, delimiter, width, [titles[name][0] for name in COLUMNS]):
        values = np.ravel([numbers_in(cell, 1, name, place) for name, cell in zip(COLUMNS, cells, strict=True)])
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
    rows = [",".join(f"{value:.9f}" for value in (*X[:3, 3], *quaternion(X))) for X in poses]
    write_whole(path, "\n".join([",".join(COLUMNS), *rows, ""]).encode())


def _find_header(table: Table, path: Path) -> tuple[int, str, int, dict[str, tuple[int, str]]]:
    """Its line, its delimiter, its width, and each column's place and unit."""
    for number, delimiter, cells in table.possible_headers():
        matches = [(i, match) for i, cell in enumerate(cells) if (match := _TITLE.fullmatch(cell))]
        titles = {re.sub("[_ ]", "", match[1].lower()): (i, (match[2] or "").lower()) for i, match in matches}
        if len(titles) == len(COLUMNS) < len(matches):
            raise InputError(f"{path}: line {number} names a column twice; keep one pose a row")
        if len(titles) == len(COLUMNS):
            return number, delimiter, len(cells), titles
    raise InputError(f"{path} has no header with the columns {','.join(COLUMNS)}")


def _metres(unit: str, path: Path) -> float:
    if unit and unit not in METRES_PER_UNIT:
        raise InputError(f"{path}: the header's unit {unit!r} is unknown; use m, cm, mm or in")
    return METRES_PER_UNIT[unit or "m"]
