"""Reading a cell file."""

from pathlib import Path

from labhand.cell.schema import Cell
from labhand.errors import InputError
from labhand.formats.yaml_text import load_yaml

MAX_BYTES = 256 * 1024


def read_cell(path: Path) -> Cell:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a cell file is at most {MAX_BYTES // 1024} KiB")
        values = load_yaml(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: not a cell file; it needs the keys 'format' and 'arms'")
    return Cell.checked(values, str(path))
