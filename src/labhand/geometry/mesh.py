"""Triangle meshes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labhand.geometry.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices in metres, in the frame of the user's file; faces wind anticlockwise seen from outside."""

    vertices: Floats
    faces: Ints
    colours: NDArray[np.uint8] | None = None
    """RGB of each vertex."""


def face_normals_and_areas(mesh: Mesh) -> tuple[Floats, Floats]:
    a, b, c = (mesh.vertices[mesh.faces[:, corner]] for corner in range(3))
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    return normals / np.maximum(lengths, 1e-300)[:, None], lengths / 2


def surface_centre(mesh: Mesh) -> Floats:
    """The centroid of the surface: every symmetry leaves it in place, however the mesh is tessellated."""
    _, areas = face_normals_and_areas(mesh)
    return np.asarray(sum(areas @ mesh.vertices[corner] for corner in mesh.faces.T) / (3 * areas.sum()))


def diameter(points: Floats) -> float:
    """The largest distance between two of the points, to within 0.5%."""
    extremes = extreme_points(points, 300)
    return float(np.linalg.norm(extremes[:, None] - extremes, axis=-1).max())


def extreme_points(points: Floats, count: int) -> Floats:
    """The farthest of the points in each of `count` directions."""
    offsets = (points - points[0]).astype(np.float32)
    return points[[int(np.argmax(offsets @ direction)) for direction in sphere_directions(count).astype(np.float32)]]


def sphere_directions(count: int) -> Floats:
    """Unit vectors spread evenly over the sphere, along a golden-angle spiral."""
    z = 1 - (2 * np.arange(count) + 1) / count
    azimuth = np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(azimuth), np.sqrt(1 - z**2) * np.sin(azimuth), z])
