"""Meshes as users have them: STL, OBJ, PLY or GLB, in any unit, with faces wound either way."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labhand.cache import cached_arrays
from labhand.errors import InputError
from labhand.geometry.mesh import Mesh

if TYPE_CHECKING:
    import trimesh

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
SUFFIXES = (".stl", ".obj", ".ply", ".glb", ".gltf")
SELF_CONTAINED = (".stl", ".ply", ".glb")
PLAUSIBLE_METRES = (0.005, 1.0)
"""A unit is inferred when it gives the part a longest side in this range."""
LARGEST_FILE_BYTES = 500_000_000
TEXTURED_FACES = 40_000


@dataclass(frozen=True, eq=False)
class LoadedMesh:
    mesh: Mesh
    unit: str
    """The file's unit, as given or inferred."""


def load_mesh(path: Path, unit: str | None = None) -> LoadedMesh:
    """Without a `unit`, metres or millimetres, whichever makes a part that an arm could pick."""
    if unit is not None and unit not in METRES_PER_UNIT:
        raise InputError(f"unknown mesh unit '{unit}': use one of {', '.join(METRES_PER_UNIT)}")
    mesh = _load(Path(path))
    unit = unit or _infer_unit(path, float(np.ptp(mesh.vertices, axis=0).max()))
    return LoadedMesh(replace(mesh, vertices=mesh.vertices * METRES_PER_UNIT[unit]), unit)


def _infer_unit(path: Path, length: float) -> str:
    for unit in ("m", "mm"):
        if PLAUSIBLE_METRES[0] <= length * METRES_PER_UNIT[unit] <= PLAUSIBLE_METRES[1]:
            return unit
    raise InputError(
        f"{path} is {length:.4g} units long, which is an unlikely part in both metres and millimetres. "
        f"Give its unit ({', '.join(METRES_PER_UNIT)}): --mesh-unit for a command, part_unit:= for a task"
    )


def _load(path: Path) -> Mesh:
    if not path.is_file():
        raise InputError(f"no mesh file at {path}")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a mesh that labhand reads: export it as STL, OBJ, PLY or GLB")
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is over {LARGEST_FILE_BYTES // 10**6} MB: export it with fewer triangles")
    if path.suffix.lower() not in SELF_CONTAINED:
        return _read(path)

    def arrays() -> dict[str, Any]:
        return {name: array for name, array in vars(_read(path)).items() if array is not None}

    # Importing the parser takes longer than finding the part, so even small meshes gain from the cache.
    try:
        return Mesh(**cached_arrays("mesh-file-1", [np.fromfile(path, np.uint8)], arrays))
    except PermissionError as error:
        raise InputError(f"cannot open {error.filename}: {error.strerror}") from error


def _read(path: Path) -> Mesh:
    import trimesh

    from labhand.geometry.winding import wound_outward

    try:
        pieces = [
            piece for piece in trimesh.load_scene(path, process=False).dump() if isinstance(piece, trimesh.Trimesh)
        ]
        meshes = [_coloured(piece) for piece in pieces if len(piece.faces)]
    except Exception as error:  # trimesh's parsers fail on damaged files in every way there is.
        raise InputError(f"cannot read the mesh {path}: it is truncated or damaged ({error})") from error
    if _stops_short(path, pieces):
        raise InputError(f"the mesh {path} is truncated: it ends before all its faces are listed")
    if not meshes:
        raise InputError(f"{path} holds no triangles: it is empty, truncated or a point cloud")
    if any(mesh.vertices.shape[1:] != (3,) or mesh.faces.shape[1:] != (3,) for mesh in meshes):
        raise InputError(f"the mesh {path} is damaged: a vertex or a face lacks some of its numbers")
    offsets = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    vertices = np.concatenate([mesh.vertices for mesh in meshes])
    faces = np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=False)])
    if faces.min() < 0 or faces.max() >= len(vertices) or not np.isfinite(vertices[faces]).all():
        raise InputError(f"the mesh {path} is damaged: its faces use vertices that are missing or not numbers")
    colours = [mesh.colours for mesh in meshes if mesh.colours is not None]
    return wound_outward(
        _welded(Mesh(vertices, faces, np.concatenate(colours) if len(colours) == len(meshes) else None))
    )


def _stops_short(path: Path, pieces: list["trimesh.Trimesh"]) -> bool:
    """Text formats parse wherever they are cut, and would give part of the shape."""
    if path.suffix.lower() == ".ply":
        with path.open("rb") as file:
            declared = re.search(rb"element face (\d+)", file.read(10_000))
        return declared is not None and int(declared[1]) > sum(len(piece.faces) for piece in pieces)
    if path.suffix.lower() == ".obj":
        # OBJ declares no counts. A cut leaves the last line open, and vertices that no face has used yet.
        text = path.read_bytes()
        return not text.endswith(b"\n") and text.count(b"\nv ") > sum(len(piece.vertices) for piece in pieces)
    return False


def _coloured(piece: "trimesh.Trimesh") -> Mesh:
    """Textures and face colours become vertex colours."""
    import trimesh

    vertices, faces, visual = np.asarray(piece.vertices), np.asarray(piece.faces), piece.visual
    colours = None
    if isinstance(visual, trimesh.visual.ColorVisuals) and visual.defined:
        colours = visual.vertex_colors
    elif isinstance(visual, trimesh.visual.TextureVisuals) and visual.uv is not None:
        with_uv = np.hstack([vertices, visual.uv])
        material: Any = visual.material
        if material.to_color(visual.uv[:1]) is not None:
            while 4 * len(faces) <= TEXTURED_FACES:
                with_uv, faces = trimesh.remesh.subdivide(with_uv, faces)[:2]  # type: ignore[no-untyped-call]
            vertices = with_uv[:, :3]
            colours = np.broadcast_to(material.to_color(with_uv[:, 3:]), (len(vertices), 4))
    return Mesh(vertices, faces, None if colours is None else np.array(colours, np.uint8)[:, :3])


def _welded(mesh: Mesh) -> Mesh:
    """One vertex for each position in use. STL repeats them for every triangle."""
    used = np.flatnonzero(np.bincount(mesh.faces.ravel(), minlength=len(mesh.vertices)))
    order = used[np.lexsort(mesh.vertices[used].T)]
    first = np.append(True, np.diff(mesh.vertices[order], axis=0).any(axis=1))
    index = np.zeros(len(mesh.vertices), np.int64)
    index[order] = np.cumsum(first) - 1
    kept = order[first]
    return Mesh(mesh.vertices[kept], index[mesh.faces], None if mesh.colours is None else mesh.colours[kept])
