"""Everything that is computed once from a part's mesh, and kept in the cache."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labhand.cache import cached_arrays
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Ints, Transform
from labhand.geometry.mesh import (
    Mesh,
    diameter,
    extreme_points,
    face_normals_and_areas,
    sphere_directions,
    surface_centre,
)
from labhand.geometry.simplify import simplified
from labhand.geometry.thinning import thin
from labhand.geometry.transforms import invert, transform
from labhand.perception.pose.icp import SurfaceGrid, surface_grid
from labhand.perception.pose.symmetry import Symmetries, find_symmetries
from labhand.perception.pose.views import view_from
from labhand.perception.pose.voting import PairTable, pair_table

CACHE_KIND = "pose-model-3"
FACES = 2000
VIEW_DIRECTIONS = sphere_directions(400).astype(np.float32)
SURFACE_POINTS = 256
OUTLINE_POINTS = 96
VOTING_POINTS = 450
PAIR_REACH = 0.65
"""In diameters. Points farther apart than this seldom lie on the same part of a pile."""


@dataclass(frozen=True, eq=False)
class PartModel:
    """Its frame is the part's, shifted to the centroid of the surface."""

    X_model_part: Transform
    diameter: float
    spacing: float
    """Between the points that vote."""
    mesh: Mesh
    normals: Floats
    """Of the mesh's faces, pointing either way."""
    surfaces: Floats
    """The surface points of the view from each of VIEW_DIRECTIONS."""
    outlines: Floats
    areas: Floats
    """Of each view's silhouette."""
    extremes: Floats
    """A few vertices that span the part."""
    grid: SurfaceGrid
    colours: NDArray[np.uint8]
    """Of the grid's points; empty if the mesh has no colours to tell poses by."""
    symmetries: Symmetries
    pairs: PairTable

    @cached_property
    def thickness(self) -> float:
        points = self.grid.points[:, :3]
        return float(np.ptp(points @ np.linalg.eigh(np.cov(points.T))[1][:, 0]))

    @cached_property
    def breadth(self) -> float:
        """The diameter, or less for a slender part, which needs finer pixels."""
        return min(self.diameter, 1.8 * float(np.sqrt(self.areas.mean())))

    @cached_property
    def twins(self) -> Floats:
        """N×4×4 moves that leave the shape as it is."""
        return self.symmetries.sampled()

    @property
    def part_symmetries(self) -> Floats:
        """N×4×4 in the frame of the user's mesh: `X_camera_part @ S` looks the same for each S."""
        return invert(self.X_model_part) @ self.twins @ self.X_model_part

    @staticmethod
    def of(mesh: Mesh) -> "PartModel":
        inputs: list[Any] = [mesh.vertices, mesh.faces, () if mesh.colours is None else mesh.colours]
        stored = cached_arrays(CACHE_KIND, inputs, lambda: _prepare(mesh))
        light = Mesh(stored["vertices"], stored["faces"])
        return PartModel(
            X_model_part=transform(translation=-stored["centre"]),
            diameter=float(stored["diameter"]),
            spacing=float(stored["spacing"]),
            mesh=light,
            normals=face_normals_and_areas(light)[0],
            surfaces=stored["surfaces"],
            outlines=stored["outlines"],
            areas=stored["areas"],
            extremes=extreme_points(light.vertices, 40),
            grid=SurfaceGrid(*(stored[name] for name in SurfaceGrid._fields)),
            colours=stored["colours"],
            symmetries=Symmetries(*(stored[name] for name in Symmetries._fields)),
            pairs=PairTable(*(stored[name] for name in PairTable._fields)),
        )


def nearest_views(poses: Floats) -> Ints:
    """Which stored view is most like the camera's, for each of N×4×4 poses."""
    towards_camera = -np.einsum("nji,nj->ni", poses[:, :3, :3], poses[:, :3, 3]).astype(np.float32)
    return np.asarray(np.argmax(towards_camera @ VIEW_DIRECTIONS.T, axis=1))


def _prepare(mesh: Mesh) -> dict[str, NDArray[Any]]:
    if not len(mesh.faces) or not face_normals_and_areas(mesh)[1].sum() > 0:
        raise InputError("the part's mesh has no surface: it needs triangles with area")
    light = simplified(mesh, FACES)
    centre = surface_centre(light)
    light = Mesh(np.asarray(light.vertices - centre, np.float64), light.faces.astype(np.int64))
    size = diameter(light.vertices)
    normals, _ = face_normals_and_areas(light)

    # Sampling what cameras see, rather than the triangles, leaves out inner faces and turns every normal outward.
    views = [
        view_from(direction.astype(float), light, normals, 3 * SURFACE_POINTS, OUTLINE_POINTS)
        for direction in VIEW_DIRECTIONS
    ]
    seen = np.concatenate([view.surface for view in views])
    seen = seen[seen[:, 3:].any(axis=1)]
    grid = surface_grid(thin(seen, size / 150)[0])
    symmetries = find_symmetries(grid, size)

    area = len(grid.points) * grid.frame[3] ** 2 / 1.2
    spacing = float(np.clip(np.sqrt(area / VOTING_POINTS), 0.035 * size, 0.07 * size))
    points, counts = thin(seen, spacing)
    points = points[counts >= 0.15 * np.median(counts)]
    anchors = _unlike(points, symmetries.sampled(), spacing)
    return {
        "centre": centre,
        "diameter": np.array(size),
        "spacing": np.array(spacing),
        "vertices": light.vertices,
        "faces": light.faces,
        "surfaces": np.stack([view.surface[:SURFACE_POINTS] for view in views]),
        "outlines": np.stack([view.outline for view in views]),
        "areas": np.array([view.area for view in views]),
        "colours": _colours_at(grid.points[:, :3] + centre, mesh),
        **grid._asdict(),
        **symmetries._asdict(),
        **pair_table(anchors, points, spacing, PAIR_REACH * size)._asdict(),
    }


def _unlike(points: Floats, symmetries: Floats, spacing: float) -> Floats:
    """The points of which none is another's twin, since twins would only split the vote."""
    turns = symmetries[:, :3, :3].astype(np.float32)
    keep = np.ones(len(points), bool)
    for index, point in enumerate(points):
        if keep[index]:
            twins = turns @ point[:3] + symmetries[:, :3, 3]
            near = np.linalg.norm(points[index + 1 :, None, :3] - twins, axis=-1) < 0.6 * spacing
            keep[index + 1 :] &= ~(near & (points[index + 1 :, 3:] @ (turns @ point[3:]).T > 0.95)).any(axis=1)
    return points[keep]


def _colours_at(points: Floats, mesh: Mesh) -> NDArray[np.uint8]:
    if mesh.colours is None:
        return np.empty((0, 3), np.uint8)
    from scipy.spatial import KDTree

    random = np.random.default_rng(0)
    areas = face_normals_and_areas(mesh)[1]
    corners = mesh.faces[random.choice(len(areas), 4 * len(points), p=areas / areas.sum())]
    shares = random.dirichlet(np.ones(3), len(corners))[..., None]
    _, nearest = KDTree((mesh.vertices[corners] * shares).sum(axis=1)).query(points)
    return np.asarray(np.rint((mesh.colours[corners] * shares).sum(axis=1)[nearest]), np.uint8)
