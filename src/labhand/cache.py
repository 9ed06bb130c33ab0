"""Arrays that are slow to compute, kept on disk under a hash of what they were computed from."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import ArrayLike, NDArray


def cache_folder() -> Path:
    return Path(os.environ.get("LABHAND_CACHE") or platformdirs.user_cache_dir("labhand"))


def cached_arrays(
    kind: str, inputs: list[ArrayLike], compute: Callable[[], Mapping[str, NDArray[Any]]]
) -> dict[str, NDArray[Any]]:
    """Return `compute()`, from disk if it ran before for these inputs. Change `kind` when the computation changes."""
    digest = hashlib.sha256()
    for array in map(np.ascontiguousarray, inputs):
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    path = cache_folder() / kind / f"{digest.hexdigest()[:32]}.npz"
    try:
        with np.load(path) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        arrays = dict(compute())
    # A full or read-only disk costs only time. Nodes may compute an entry at once, so it appears whole or not at all.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
            np.savez(draft := Path(drafts, path.name), allow_pickle=False, **arrays)
            draft.replace(path)
    return arrays
