"""Folders that take the place of no other."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path


def new_folder(parent: Path, names: Iterable[str]) -> Path:
    """Make the first of these that does not exist."""
    parent.mkdir(parents=True, exist_ok=True)
    for name in names:
        with suppress(FileExistsError):
            (parent / name).mkdir()
            return parent / name
    raise FileExistsError(f"every name in {parent} is taken")


def numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
