"""Where the project's own files are, in a checkout and in an installed package."""

from pathlib import Path

from labhand.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
SHARE = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]
"""Holds config/, urdf/, interfaces/, portable_ros/ and the colcon package's files."""


def built_in_or_file(kind: str, name: str) -> Path:
    """The built-in `kind` ("cell" or "part") of that name, or else the user's file."""
    built_in = {path.stem: path for path in sorted((SHARE / "config" / f"{kind}s").iterdir())}
    path = built_in.get(name) or Path(name).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"no {kind} file {name!r}; give a path, or one of: {', '.join(built_in)}")
    return path
