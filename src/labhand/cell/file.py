"""Reading a cell file."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from labhand.cell.schema import Cell
from labhand.errors import InputError

MAX_BYTES = 256 * 1024


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would silently drop an obstacle."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} appears twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_cell(path: Path) -> Cell:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a cell file is at most {MAX_BYTES // 1024} KiB")
        values = yaml.load(path.read_bytes(), _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}: line {line}: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not YAML text; save it as UTF-8") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: not a cell file; it needs the keys 'format' and 'arms'")
    return Cell.checked(values, str(path))
