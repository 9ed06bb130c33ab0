"""Writing a measurement into the user's cell file. Its comments stay, and so does a copy of the old file."""

import io
import json
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from scipy.spatial.transform import Rotation

from labhand.cell.file import MAX_BYTES, parse_cell
from labhand.errors import InputError, LabhandError
from labhand.folders import numbered
from labhand.formats.files import read_bytes, write_whole
from labhand.geometry.arrays import Transform
from labhand.resources import SHARE, built_in_or_file


def own_cell_file(name: str) -> Path:
    path = built_in_or_file("cell", name)
    if path.parent == SHARE / "config" / "cells":
        raise InputError(f"{name} is built in, and stays as it is; make your own with: labhand cell {name} lab.yaml")
    return path


def pose_entry(X: Transform) -> dict[str, list[float]]:
    with warnings.catch_warnings(action="ignore"):
        # At a pitch of 90° SciPy warns that the angles are not unique, but they are right.
        rpy = Rotation.from_matrix(X[:3, :3]).as_euler("xyz")
    return {"xyz": (X[:3, 3].round(5) + 0.0).tolist(), "rpy": (rpy.round(6) + 0.0).tolist()}


def unused_path(path: Path, what: str) -> Path:
    """Beside `path`, with the time in its name."""
    names = numbered(f"{path.name}.{what}-{time.strftime('%Y%m%d-%H%M%S')}")
    return next(candidate for name in names if not (candidate := path.with_name(name)).exists())


def update_cell(path: Path, section: str, name: str, entries: Mapping[str, Mapping[str, Any]]) -> Path:
    """Set some keys of one camera or fixture. Returns where the old file is kept."""
    kept = unused_path(path, "before")
    try:
        old = read_bytes(path, MAX_BYTES)
        before, new = parse_cell(old, path).model_dump(), _edited(old, section, name, entries)
        after = parse_cell(new, path).model_dump()
        for key in entries:
            before[section][name][key] = after[section][name][key]
        if after != before:
            raise InputError(f"saving would change other entries of {path} too")
        write_whole(kept, old, synced=True)
        write_whole(path, new, synced=True)
    except LabhandError as error:
        lines = "".join(f"\n  {key}: {json.dumps(values, default=str)}" for key, values in entries.items())
        raise InputError(f"{error}. The cell file is as it was; enter this under {section}.{name}:{lines}") from None
    return kept


def _edited(old: bytes, section: str, name: str, entries: Mapping[str, Mapping[str, Any]]) -> bytes:
    editor, text = YAML(), io.BytesIO()
    editor.width, editor.preserve_quotes = 120, True
    document = editor.load(old)
    # A copy, in case another entry shares this one through an alias.
    document[section][name] = entry = document[section][name].copy()
    entry.yaml_set_anchor(None)
    for key, values in entries.items():
        entry[key] = CommentedMap(values)
        entry[key].fa.set_flow_style()
    editor.dump(document, text)
    # Comments keep Windows's line ends, and no other line does.
    return text.getvalue().replace(b"\r\n", b"\n")
