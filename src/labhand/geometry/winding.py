"""Faces wound anticlockwise as seen from outside."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from labhand.geometry.mesh import Mesh


def wound_outward(mesh: Mesh) -> Mesh:
    """Each connected shell is wound one way, the way that gives it a positive volume. Needs shared vertices."""
    count = len(mesh.faces)
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
    edges = np.minimum(starts, ends) * len(mesh.vertices) + np.maximum(starts, ends)
    order = np.argsort(edges)
    same = np.concatenate([[False], np.diff(edges[order]) == 0, [False]])
    shared_by_two = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    a, b = order[shared_by_two], order[shared_by_two + 1]

    # Node f is face f as it stands and node count + f is its mirror. Neighbours agree when they run along their
    # shared edge in opposite directions, so each shell falls into two components, one for each winding.
    clash = starts[a] == starts[b]
    rows = np.concatenate([a // 3, a // 3 + count]).astype(np.int32)
    columns = np.concatenate([b // 3 + count * clash, b // 3 + count * ~clash]).astype(np.int32)
    graph = coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(2 * count, 2 * count))
    components, label = connected_components(graph, directed=False)

    centred = mesh.vertices - mesh.vertices.mean(axis=0)
    first, second, third = (centred[corner] for corner in mesh.faces.T)
    volumes = np.einsum("ij,ij->i", first, np.cross(second, third))
    flip = np.bincount(label, np.concatenate([volumes, -volumes]), components)[label[:count]] < 0
    return Mesh(mesh.vertices, np.where(flip[:, None], mesh.faces[:, ::-1], mesh.faces), mesh.colours)
