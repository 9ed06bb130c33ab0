"""The makers' meshes, thinned out enough to render quickly without a GPU."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labhand.cache import cached_arrays
from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.mesh import Mesh
from labhand.geometry.simplify import simplified

FACES = 4000


def coloured_pieces(path: Path) -> list[tuple[Floats, Ints, Floats]]:
    """Vertices, faces and RGBA for each material of a mesh file."""
    identity = f"{path.parent.parent.name}/{path.name} {path.stat().st_size}"
    arrays = cached_arrays("appearance-1", [np.frombuffer(identity.encode(), np.uint8)], lambda: _load(path))
    return [(arrays[f"vertices{i}"], arrays[f"faces{i}"], rgba) for i, rgba in enumerate(arrays["colours"])]


def _load(path: Path) -> dict[str, NDArray[Any]]:
    import trimesh

    pieces: list[Any] = trimesh.load_scene(path).dump()
    total = sum(len(piece.faces) for piece in pieces)
    arrays = {"colours": np.array([getattr(p.visual, "material", p.visual).main_color / 255 for p in pieces])}
    for i, piece in enumerate(pieces):
        mesh = simplified(Mesh(piece.vertices, piece.faces), max(FACES * len(piece.faces) // total, 400))
        arrays |= {f"vertices{i}": np.asarray(mesh.vertices), f"faces{i}": np.asarray(mesh.faces)}
    return arrays
