"""A mesh file as one welded mesh, by trimesh. What that library would misread is mended or refused here."""

import io
import json
import logging
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from labhand.errors import InputError
from labhand.formats.obj import plain_obj
from labhand.geometry.mesh import Mesh, face_normals_and_areas
from labhand.geometry.winding import wound_outward

MOST_TRIANGLES = 10_000_000
MOST_TEXTURE_PIXELS = 8192 * 8192
TEXTURED_FACES = 40_000
_STL_HEADER, _STL_TRIANGLE = 84, 50

# It logs a traceback for each thing that it gets round.
logging.getLogger("trimesh").addHandler(logging.NullHandler())


def parse_mesh(data: bytes, path: Path) -> Mesh:
    """In the file's own unit."""
    kind = path.suffix.lower()[1:]
    try:
        with warnings.catch_warnings(action="ignore"):
            meshes = [_coloured(piece) for piece in _pieces(_mended(data, kind, path), kind, path) if len(piece.faces)]
    except InputError:
        raise
    except Exception as error:  # trimesh's parsers fail on damaged files in every way there is.
        advice = "; if it is whole, export it triangulated" if kind == "ply" and "length" in str(error) else ""
        raise InputError(f"cannot read the mesh {path}: it is truncated or damaged ({error}){advice}") from error
    if _stops_short(data, kind, meshes):
        raise InputError(f"the mesh {path} is truncated: it ends before all its faces are listed")
    if not meshes:
        raise InputError(f"{path} holds no triangles: it is empty, truncated or a point cloud")
    mesh = _welded(_joined(meshes, path))
    if not face_normals_and_areas(Mesh(mesh.vertices, mesh.faces[:: len(mesh.faces) // 10_000 + 1]))[1].any():
        raise InputError(f"the mesh {path} has no surface: all its triangles are lines or points")
    mesh = wound_outward(_one_sided(mesh))
    has_polygons = len(mesh.faces) > _declared_faces(data) if kind == "ply" else kind == "dae" and b"<poly" in data
    if has_polygons and _is_folded(mesh):
        raise InputError(f"the mesh {path} has concave faces: export it triangulated")
    return mesh


def _mended(data: bytes, kind: str, path: Path) -> bytes:
    if kind == "obj":
        return plain_obj(data)
    if kind == "stl":
        # Some exporters end a binary file with a few more bytes.
        length = _STL_HEADER + _STL_TRIANGLE * int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], "little")
        return data[:length] if 0 <= len(data) - length < _STL_TRIANGLE else data.decode("ascii", "ignore").encode()
    if kind == "ply":
        header, end, body = data.partition(b"end_header")
        return header.decode("utf-8-sig", "replace").encode() + end + body
    if kind in ("glb", "gltf"):
        document = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if kind == "glb" else data)
        # trimesh would make up zeros for these, as many as the file says.
        for accessor in (accessor for accessor in document.get("accessors", ()) if "bufferView" not in accessor):
            if "sparse" not in accessor or accessor["count"] > MOST_TRIANGLES:
                raise InputError(f"the mesh {path} is compressed or lacks its data: export it without Draco")
    return data


def _pieces(data: bytes, kind: str, path: Path) -> list[trimesh.Trimesh]:
    beside = trimesh.resolvers.FilePathResolver(str(path))
    scene = trimesh.load_scene(io.BytesIO(data), kind, beside, process=False)
    shapes = [scene.geometry[scene.graph[node][1]] for node in scene.graph.nodes_geometry]
    if sum(len(getattr(shape, "faces", ())) for shape in shapes) > MOST_TRIANGLES:
        raise InputError(f"{path} has over {MOST_TRIANGLES:,} triangles: export it with fewer")
    for shape in scene.geometry.values():
        material = getattr(getattr(shape, "visual", None), "material", None)
        image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
        if image is not None and image.width * image.height > MOST_TEXTURE_PIXELS:
            raise InputError(f"{path} has a texture of over {MOST_TEXTURE_PIXELS // 2**20} megapixels")
    return [piece for piece in scene.dump() if isinstance(piece, trimesh.Trimesh)]


def _stops_short(data: bytes, kind: str, meshes: list[Mesh]) -> bool:
    """Text formats parse wherever they are cut, and would give part of the shape."""
    if kind == "ply":
        return _declared_faces(data) > sum(len(mesh.faces) for mesh in meshes)
    if kind == "obj":
        # OBJ declares no counts. A cut leaves the last line open, and vertices that no face has used yet.
        return not data.endswith((b"\n", b"\r")) and data.count(b"\nv ") > sum(len(mesh.vertices) for mesh in meshes)
    ending = data[-1000:].lower()
    return kind == "stl" and ending.rfind(b"endloop") > ending.rfind(b"endsolid") and b"\0" not in ending


def _declared_faces(ply: bytes) -> int:
    return int(declared[1]) if (declared := re.search(rb"element face (\d{1,20})", ply[:10_000])) else 0


def _coloured(piece: trimesh.Trimesh) -> Mesh:
    """Textures and face colours become vertex colours."""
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


def _joined(meshes: list[Mesh], path: Path) -> Mesh:
    for mesh in meshes:
        if mesh.vertices.shape[1:] != (3,) or mesh.faces.shape[1:] != (3,):
            raise InputError(f"the mesh {path} is damaged: a vertex or a face lacks some of its numbers")
        sound = np.abs(mesh.vertices).max(axis=1) < 1e30
        if mesh.faces.min() < 0 or mesh.faces.max() >= len(sound) or not sound[mesh.faces].all():
            raise InputError(f"the mesh {path} is damaged: its faces use vertices that are missing or not numbers")
    offsets = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    colours = [mesh.colours for mesh in meshes if mesh.colours is not None]
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=False)]),
        np.concatenate(colours) if len(colours) == len(meshes) else None,
    )


def _welded(mesh: Mesh) -> Mesh:
    """One vertex for each position in use. STL repeats them for every triangle."""
    used = np.flatnonzero(np.bincount(mesh.faces.ravel(), minlength=len(mesh.vertices)))
    order = used[np.lexsort(mesh.vertices[used].T)]
    first = np.append(True, np.diff(mesh.vertices[order], axis=0).any(axis=1))
    index = np.zeros(len(mesh.vertices), np.int64)
    index[order] = np.cumsum(first) - 1
    kept = order[first]
    return Mesh(mesh.vertices[kept], index[mesh.faces], None if mesh.colours is None else mesh.colours[kept])


def _one_sided(mesh: Mesh) -> Mesh:
    """A two-sided export has every face twice, which leaves no inside to find."""
    # A surface has about two faces to a vertex.
    if len(mesh.faces) <= 2.5 * len(mesh.vertices):
        return mesh
    _, firsts = np.unique(np.sort(mesh.faces, axis=1), axis=0, return_index=True)
    return (
        Mesh(mesh.vertices, mesh.faces[np.sort(firsts)], mesh.colours) if 2 * len(firsts) <= len(mesh.faces) else mesh
    )


def _is_folded(mesh: Mesh) -> bool:
    """A concave face that is fanned into triangles has some that lie back on their neighbours."""
    normals, areas = face_normals_and_areas(mesh)
    pairs = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).face_adjacency
    folded = pairs[np.einsum("ij,ij->i", normals[pairs[:, 0]], normals[pairs[:, 1]]) < -0.9999]
    return bool(areas[folded].min(axis=1).sum() > 1e-3 * areas.sum())
