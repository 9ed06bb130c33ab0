"""Odd objects of which the task is given no mesh: blocks, cans, eggs, wedges and pairs of them."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from labhand.geometry.arrays import Floats
from labhand.geometry.mesh import Mesh, sphere_directions
from labhand.sim.bodies import Body

DENSITY = 700.0


def assortment(count: int, rng: np.random.Generator) -> list[Body]:
    """From 15 to 75 mm along each side."""
    return [_object(f"object{i}", rng) for i in range(count)]


def _object(name: str, rng: np.random.Generator) -> Body:
    hulls = [_solid(rng, rng.uniform((0.04, 0.022, 0.015), (0.075, 0.05, 0.04)))]
    if rng.random() < 0.35:
        limb = Rotation.from_euler("z", rng.uniform(0.8, 1.6)).apply(
            _solid(rng, rng.uniform(0.015, (0.05, 0.025, 0.025)))
        )
        hulls.append(limb + rng.uniform(0.3, 0.7) * hulls[0].max(axis=0) * (1, 1, 0))
    vertices: list[Floats] = []
    faces = []
    for points in hulls:
        hull = ConvexHull(points)
        a, b, c = points[hull.simplices].transpose(1, 0, 2)
        outward = np.einsum("ij,ij->i", np.cross(b - a, c - a), hull.equations[:, :3]) > 0
        faces.append(np.where(outward[:, None], hull.simplices, hull.simplices[:, ::-1]) + sum(map(len, vertices)))
        vertices.append(points)
    return Body(name, Mesh(np.vstack(vertices), np.vstack(faces)), hulls, density=DENSITY)


def _solid(rng: np.random.Generator, size: Floats) -> Floats:
    kind = rng.choice(["block", "block", "can", "can", "egg", "wedge", "nut", "cup"])
    if kind == "egg":
        return sphere_directions(160) * size / 2
    sides = {"block": 4, "wedge": 3, "nut": 6}.get(kind, 28)
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = ring * (size[1:] / np.ptp(ring, axis=0) if sides < 6 else size[1] / 2)
    ends = ((-size[0] / 2, 1.0), (size[0] / 2, 0.7 if kind == "cup" else 1.0))
    return np.vstack([np.column_stack([np.full(sides, x), scale * ring]) for x, scale in ends])
