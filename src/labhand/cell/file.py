"""Reading a cell file."""

from pathlib import Path

from labhand.cell.schema import Cell
from labhand.errors import InputError
from labhand.formats.documents import parse_document
from labhand.formats.files import read_bytes, require_format

FORMAT = 1
MAX_BYTES = 300_000


def read_cell(path: Path) -> Cell:
    return parse_cell(read_bytes(path, MAX_BYTES), path)


def parse_cell(text: bytes, path: Path) -> Cell:
    values = parse_document(text, path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: not a cell file; it needs the keys 'format' and 'arms'")
    if "format" in values:
        require_format(values["format"], FORMAT, path)
    return Cell.checked(values, str(path))
