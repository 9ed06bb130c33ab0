"""Whole files: read within a limit, and written so that a failure leaves the old one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labhand.errors import InputError, LabhandError


def read_bytes(path: Path, largest: int) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size.
            data = file.read(largest + 1) if (size := path.stat().st_size) <= largest else b""
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if max(size, len(data)) > largest:
        raise InputError(f"{path} is over {largest / 10**6:.3g} MB, the limit for this kind of file")
    return data


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """The error of a full disk does not name the file."""
    try:
        yield
    except OSError as error:
        raise LabhandError(f"cannot write {path}: {error.strerror or error}") from None


def write_whole(path: Path, data: bytes, synced: bool = False) -> None:
    """If `synced`, a power cut also leaves the old file or the new."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    with writing_to(path):
        try:
            with draft.open("wb") as file:
                if path.exists() and path.stat().st_mode != draft.stat().st_mode:
                    draft.chmod(path.stat().st_mode)
                file.write(data)
                if synced:
                    file.flush()
                    os.fsync(file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def require_format(found: object, newest: int, source: object) -> None:
    """Every release reads the formats of those before it."""
    if type(found) is not int or found < 1:
        raise InputError(
            f"{source}: format is {'missing' if found is None else repr(found)[:40]}; it should be {newest}"
        )
    if found > newest:
        raise InputError(f"{source} has format {found}, and this labhand reads up to format {newest}; update labhand")
