"""Writing a measurement into the user's cell file. Its comments stay, and so does a copy of the old file."""

import io
import itertools
import shutil
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from scipy.spatial.transform import Rotation

from labhand.cell.file import read_cell
from labhand.errors import InputError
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
    stem = f"{path.name}.{what}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (stem + (f"-{number}" if number > 1 else "") for number in itertools.count(1))
    return next(candidate for name in names if not (candidate := path.with_name(name)).exists())


def update_cell(path: Path, section: str, name: str, entries: Mapping[str, Mapping[str, Any]]) -> Path:
    """Set some keys of one camera or fixture. Returns where the old file is kept."""
    editor, text = YAML(), io.BytesIO()
    editor.width, editor.preserve_quotes = 120, True
    draft, kept = path.with_name(f"{path.name}.part"), unused_path(path, "before")
    try:
        document = editor.load(path.read_bytes())
        # A copy, in case another entry shares this one through an alias.
        document[section][name] = entry = document[section][name].copy()
        entry.yaml_set_anchor(None)
        for key, values in entries.items():
            entry[key] = CommentedMap(values)
            entry[key].fa.set_flow_style()
        editor.dump(document, text)
        draft.write_bytes(text.getvalue())
        read_cell(draft)
        shutil.copy2(path, kept)
        shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot save {path}: {error.strerror}; the new entries are {dict(entries)}") from None
    finally:
        draft.unlink(missing_ok=True)
    return kept
