"""The ways in which a body can lie on a table."""

import math

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.mesh import Mesh, face_normals_and_areas, surface_centre
from labhand.geometry.transforms import transform


def centre_of_mass(mesh: Mesh) -> Floats:
    """Of a closed mesh, filled evenly."""
    corners = (mesh.vertices - mesh.vertices[0])[mesh.faces]
    return np.asarray(mesh.vertices[0] + np.average(corners.sum(axis=1) / 4, axis=0, weights=np.linalg.det(corners)))


def balance_point(mesh: Mesh) -> Floats:
    """The centre of mass, or that of the surface if the mesh is not closed."""
    normals, areas = face_normals_and_areas(mesh)
    volume = areas @ np.einsum("ij,ij->i", normals, mesh.vertices[mesh.faces[:, 0]] - mesh.vertices[0]) / 3
    closed = np.linalg.norm(areas @ normals) < 1e-4 * areas.sum() and volume > 1e-4 * areas.sum() ** 1.5
    return centre_of_mass(mesh) if closed else surface_centre(mesh)


def resting_poses(vertices: Floats, centre: Floats) -> list[Transform]:
    """`X_table_body` for each face of its hull that the body stays on, lowest first and at least 20° apart.

    The centre of mass is above the origin.
    """
    points = vertices - centre
    planes = ConvexHull(points).equations
    heights = -planes[:, 3]
    # A body rests on a face if its centre, dropped onto that face's plane, is still inside the hull.
    feet = planes[:, :3] * heights[:, None]
    chunks = np.array_split(feet, len(feet) // 500 + 1)
    stable = np.concatenate([(some @ planes[:, :3].T - heights).max(axis=1) < 1e-6 for some in chunks])
    downs: list[Floats] = []
    poses: list[Transform] = []
    for face in np.flatnonzero(stable)[np.argsort(heights[stable].round(5), kind="stable")]:
        down = planes[face, :3]
        if all(down @ other < math.cos(math.radians(20)) for other in downs):
            downs.append(down)
            rotation = Rotation.align_vectors([0, 0, -1], down)[0].as_matrix()
            poses.append(transform(rotation, (0, 0, heights[face])) @ transform(None, -centre))
    return poses
