"""Meshes with fewer triangles and the same shape."""

import numpy as np

from labhand.geometry.mesh import Mesh, face_normals_and_areas

CLUSTERED_VERTICES = 40_000


def simplified(mesh: Mesh, face_count: int) -> Mesh:
    """About `face_count` triangles at most, without colours."""
    if len(mesh.faces) <= face_count:
        return Mesh(mesh.vertices, mesh.faces)
    # Collapsing edges keeps corners, but it is slow, needs shared vertices, and stalls on the slivers of a finely
    # tessellated bore. Clustering first sees to all three.
    size = float(np.ptp(mesh.vertices, axis=0).max())
    cell = float(np.sqrt(face_normals_and_areas(mesh)[1].sum() / CLUSTERED_VERTICES))
    welding = [] if len(mesh.faces) > 3 * CLUSTERED_VERTICES else [0.0]
    for width in (*welding, cell, 2 * cell):
        light = _collapsed(_clustered(mesh, max(width, size * 1e-5)), face_count, size)
        if len(light.faces) <= 1.2 * face_count:
            break
    return light


def _collapsed(mesh: Mesh, face_count: int, size: float) -> Mesh:
    if len(mesh.faces) <= face_count:
        return mesh
    import fast_simplification

    scale = 10 / size  # The library's error thresholds are absolute.
    vertices, faces = fast_simplification.simplify(mesh.vertices * scale, mesh.faces, target_count=face_count, agg=5)
    return Mesh(np.asarray(vertices, np.float64) / scale, np.asarray(faces, np.int64))


def _clustered(mesh: Mesh, cell: float) -> Mesh:
    cells = ((mesh.vertices - mesh.vertices.min(axis=0)) / cell).astype(np.int64)
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    _, cluster, counts = np.unique(keys, return_inverse=True, return_counts=True)
    vertices = np.column_stack([np.bincount(cluster, coordinate) / counts for coordinate in mesh.vertices.T])
    faces = cluster[mesh.faces]
    return Mesh(vertices, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)])
