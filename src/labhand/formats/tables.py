"""Tables of numbers in CSV, as programs and spreadsheets save them."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

from labhand.errors import InputError
from labhand.formats.files import read_bytes

LINES_ABOVE_HEADER = 50


class Table:
    def __init__(self, path: Path, largest_bytes: int, most_lines: int) -> None:
        data = read_bytes(path, largest_bytes)
        if max(data.count(b"\n"), data.count(b"\r")) > most_lines:
            raise InputError(f"{path} has over {most_lines:,} lines")
        try:
            self._path, self._lines = path, data.decode("utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None

    def __bool__(self) -> bool:
        return any(map(str.strip, self._lines))

    def possible_headers(self) -> Iterator[tuple[int, str, list[str]]]:
        """The first lines with their numbers, split by each delimiter in turn."""
        for number, line in enumerate(self._lines[:LINES_ABOVE_HEADER], 1):
            for delimiter in ",;\t| ":
                cells = next(csv.reader([line[:10_000].lstrip("# ")], delimiter=delimiter, skipinitialspace=True), [])
                yield number, delimiter, cells

    def rows(self, header: int, delimiter: str, width: int, columns: list[int]) -> Iterator[tuple[str, list[str]]]:
        """Those columns of each row below the line `header`, after the row's place for an error to name."""
        reader = csv.reader(self._lines[header:], delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                # A whole row that begins with # may hold a spreadsheet's error, which must not be passed over.
                if not "".join(row).strip() or (row[0].startswith("#") and len(row) < width):
                    continue
                place = f"{self._path}: line {header + reader.line_num}"
                if len(row) <= max(columns) or "".join(row[width:]).strip():
                    raise InputError(f"{place} has {len(row)} values where the header has {width}")
                cells = [row[column] for column in columns]
                if "," in (text := "".join(cell for cell in cells if " " not in cell.strip())) and "." in text:
                    raise InputError(f"{place} has numbers with commas and with points; save them without thousands")
                yield place, cells
        except csv.Error as error:
            line = header + reader.line_num
            raise InputError(f"{self._path}: line {line}: {error}; is a quotation mark left open?") from None


def numbers_in(cell: str, count: int, column: str, place: str) -> list[float]:
    try:
        values = [float(word) for word in cell.replace(",", ".").replace("−", "-").split()]
    except ValueError:
        values = []
    if len(values) != count or not all(map(math.isfinite, values)):
        wanted = "a number" if count == 1 else f"{count} numbers separated by spaces"
        raise InputError(f"{place}: {column} is {cell[:120]!r}, but must be {wanted}")
    return values
