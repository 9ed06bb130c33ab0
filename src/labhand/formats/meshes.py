"""Meshes as users have them: STL, OBJ, PLY, GLB or DAE, in any unit, with faces wound either way."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from labhand.cache import cached_arrays
from labhand.errors import InputError
from labhand.formats.files import read_bytes
from labhand.geometry.mesh import Mesh

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
SUFFIXES = (".stl", ".obj", ".ply", ".glb", ".gltf", ".dae")
PLAUSIBLE_METRES = (0.005, 1.0)
"""A unit is inferred when it gives the part a longest side in this range."""
LARGEST_FILE_BYTES = 500_000_000
_OTHER_FILES = {".obj": b"mtllib", ".ply": b"TextureFile", ".glb": b'"uri"', ".gltf": b'"uri"', ".dae": b"<init_from"}
"""The sign that a mesh takes its colours or its data from files beside it."""
_COLLADA_UNIT = re.compile(rb"""<unit\s[^>]*?meter=["'](\d*\.?\d+(?:[eE]-?\d+)?)["']""")


@dataclass(frozen=True, eq=False)
class LoadedMesh:
    mesh: Mesh
    unit: str
    """The file's unit, as given or inferred."""


def load_mesh(path: Path, unit: str | None = None) -> LoadedMesh:
    """Without a `unit`, the file's own; else metres or millimetres, whichever makes a part that an arm could pick."""
    if unit is not None and unit not in METRES_PER_UNIT:
        raise InputError(f"unknown mesh unit '{unit}': use one of {', '.join(METRES_PER_UNIT)}")
    path = Path(path)
    if not path.is_file():
        raise InputError(f"no mesh file at {path}")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a mesh that labhand reads: export it as STL, OBJ, PLY, GLB or DAE")
    data = read_bytes(path, LARGEST_FILE_BYTES)
    mesh = _parsed(data, path)
    unit = unit or _stated_unit(data, path) or _infer_unit(path, float(np.ptp(mesh.vertices, axis=0).max()))
    return LoadedMesh(replace(mesh, vertices=mesh.vertices * METRES_PER_UNIT[unit]), unit)


def _parsed(data: bytes, path: Path) -> Mesh:
    def arrays() -> dict[str, Any]:
        from labhand.formats.mesh_parsing import parse_mesh

        return {name: array for name, array in vars(parse_mesh(data, path)).items() if array is not None}

    if (sign := _OTHER_FILES.get(path.suffix.lower())) and sign in data:
        return Mesh(**arrays())
    # Importing the parser takes longer than finding the part, so even small meshes gain from the cache.
    return Mesh(**cached_arrays("mesh-file-2", [np.frombuffer(data, np.uint8)], arrays))


def _stated_unit(data: bytes, path: Path) -> str | None:
    """Only COLLADA has one. Exporters that do not know theirs write metres, so that says nothing."""
    if path.suffix.lower() != ".dae" or not (stated := _COLLADA_UNIT.search(data)) or float(stated[1]) == 1:
        return None
    for unit, metres in METRES_PER_UNIT.items():
        if math.isclose(float(stated[1]), metres, rel_tol=1e-5):
            return unit
    raise InputError(f"{path} is in units of {float(stated[1]):g} m: export it in {', '.join(METRES_PER_UNIT)}")


def _infer_unit(path: Path, length: float) -> str:
    for unit in ("m", "mm"):
        if PLAUSIBLE_METRES[0] <= length * METRES_PER_UNIT[unit] <= PLAUSIBLE_METRES[1]:
            return unit
    raise InputError(
        f"{path} is {length:.4g} units long, which is an unlikely part in both metres and millimetres. "
        f"Give its unit ({', '.join(METRES_PER_UNIT)}): --mesh-unit for a command, part_unit:= for a task"
    )
