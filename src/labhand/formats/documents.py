"""JSON and YAML files, checked against a schema."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from labhand.errors import InputError

_Schema = TypeVar("_Schema")


def read_document(path: Path, largest_bytes: int = 1_000_000_000) -> Any:
    """JSON if the name says so, else YAML."""
    try:
        if path.stat().st_size > largest_bytes:
            raise InputError(f"{path} is over {largest_bytes // 10**6} MB, too large for this kind of file")
        if path.suffix.lower() == ".json":
            return json.loads(path.read_bytes())
        return _read_yaml(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is truncated or not valid: {' '.join(str(error).split())}") from error


def checked(schema: type[_Schema], content: Any, path: Path) -> _Schema:
    try:
        return TypeAdapter(schema).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        found = f" (found {first['input']!r})" if isinstance(first["input"], str | int | float) else ""
        raise InputError(f"{path}: {place}: {first['msg']}{found}") from error


def _read_yaml(path: Path) -> Any:
    from labhand.formats.yaml_text import load_yaml

    return load_yaml(path.read_bytes())
