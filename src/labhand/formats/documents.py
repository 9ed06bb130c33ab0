"""JSON and YAML files, checked against a schema."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from labhand.errors import InputError
from labhand.formats.files import read_bytes
from labhand.validation import explained

_Schema = TypeVar("_Schema")


def read_document(path: Path, largest_bytes: int, first_of_many: bool = False) -> Any:
    """JSON if the name says so, else YAML."""
    return parse_document(read_bytes(path, largest_bytes), path, first_of_many)


def parse_document(text: bytes, path: Path, first_of_many: bool = False) -> Any:
    try:
        if path.suffix.lower() == ".json":
            return json.loads(text, object_pairs_hook=_without_repeats)
        from labhand.formats.yaml_text import load_yaml

        return load_yaml(text, first_of_many)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is truncated or not valid: {error}") from error


def checked(schema: type[_Schema], content: Any, path: Path) -> _Schema:
    try:
        return TypeAdapter(schema).validate_python(content)
    except ValidationError as error:
        raise explained(error, str(path)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
    return mapping
