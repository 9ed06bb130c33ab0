"""Solids as stacks of flat layers along z. Unlike an approximate convex decomposition, this keeps holes true."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from manifold3d import CrossSection, Error, Manifold, Mesh64, OpType, triangulate

from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.resting import centre_of_mass

TOLERANCE = 2e-5
"""How far an outline may be moved to save a corner."""
THINNEST_LAYER = 0.001
MAX_LAYERS = 40


@dataclass(frozen=True, eq=False)
class Layer:
    bottom: float
    top: float
    section: CrossSection

    @cached_property
    def pieces(self) -> list[Floats]:
        return convex_partition(self.section)

    @property
    def slab(self) -> Manifold:
        """With exact heights: shifting an extrusion would leave a rounding error's gap to the next layer."""
        return self.section.extrude(1).warp_batch(
            lambda points: np.column_stack([points[:, :2], np.where(points[:, 2] > 0.5, self.top, self.bottom)])
        )


@dataclass(frozen=True, eq=False)
class Solid:
    layers: tuple[Layer, ...]
    """From the bottom up."""

    @classmethod
    def from_mesh(cls, mesh: Mesh, name: str) -> "Solid":
        """Slopes and chamfers become steps of `THINNEST_LAYER`. The solid's lowest face is at z = 0."""
        vertices = np.array(mesh.vertices - (0, 0, mesh.vertices[:, 2].min()), dtype=float, order="C")
        body = Manifold(Mesh64(vertices, np.array(mesh.faces, dtype=np.uint64, order="C")))
        if body.status() != Error.NoError or body.is_empty():
            raise InputError(f"{name} is not a closed surface, so its inside is unknown; repair or export it again")
        height = float(vertices[:, 2].max())
        corners = vertices[mesh.faces, 2]
        flats = np.unique(np.round(corners[np.ptp(corners, axis=1) < 1e-6, 0], 5))
        steps = np.arange(0, height, THINNEST_LAYER)
        steps = steps[np.abs(steps[:, None] - [*flats, height]).min(axis=1) > THINNEST_LAYER / 2]
        layers: list[Layer] = []
        for bottom, top in itertools.pairwise(np.unique(np.round([0, *flats, *steps, height], 5)).tolist()):
            section = body.slice((bottom + top) / 2).simplify(TOLERANCE)
            if layers and are_alike(layers[-1].section, section, 1e-4):
                bottom, section = layers[-1].bottom, layers.pop().section
            layers.append(Layer(bottom, top, section))
            if len(layers) > MAX_LAYERS:
                raise InputError(
                    f"{name} changes its outline more than {MAX_LAYERS} times along z; it must be made mostly of "
                    "upright walls, with z along the way in"
                )
        return cls(tuple(layers))

    @property
    def height(self) -> float:
        return self.layers[-1].top

    @cached_property
    def mesh(self) -> Mesh:
        return to_mesh(Manifold.batch_boolean([layer.slab for layer in self.layers], OpType.Add))

    @cached_property
    def hulls(self) -> list[Floats]:
        """Convex prisms that together make up the solid."""
        return [
            np.array([(*point, z) for z in (layer.bottom, layer.top) for point in piece])
            for layer in self.layers
            for piece in layer.pieces
        ]

    @cached_property
    def centre(self) -> Floats:
        """Of mass."""
        return centre_of_mass(self.mesh)

    def moved(self, X: Transform) -> "Solid":
        """By a transform that keeps z upright."""
        planar, lift = X[:2, [0, 1, 3]], float(X[2, 3])
        return Solid(tuple(Layer(x.bottom + lift, x.top + lift, x.section.transform(planar)) for x in self.layers))

    def simplified(self, tolerance: float) -> "Solid":
        return Solid(tuple(Layer(x.bottom, x.top, x.section.simplify(tolerance)) for x in self.layers))

    def is_like(self, other: "Solid") -> bool:
        return len(self.layers) == len(other.layers) and all(
            abs(a.top - b.top) < 1e-4 and are_alike(a.section, b.section, 1e-4)
            for a, b in zip(self.layers, other.layers, strict=True)
        )


def to_mesh(body: Manifold) -> Mesh:
    # Where two bodies merely touch, their union keeps a corner of each.
    mesh = body.as_original().simplify(1e-7).to_mesh64()
    return Mesh(np.array(mesh.vert_properties)[:, :3].copy(), np.array(mesh.tri_verts, dtype=np.int64))


def are_alike(a: CrossSection, b: CrossSection, tolerance: float) -> bool:
    return bool((a - b.offset(tolerance)).is_empty() and (b - a.offset(tolerance)).is_empty())


def centroid(section: CrossSection) -> Floats:
    starts = np.concatenate(section.to_polygons())
    ends = np.concatenate([np.roll(outline, -1, axis=0) for outline in section.to_polygons()])
    areas = starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]
    return np.asarray(areas @ (starts + ends) / (3 * areas.sum()))


def convex_partition(section: CrossSection) -> list[Floats]:
    """Triangulate, then drop each diagonal that no corner needs, longest first (Hertel and Mehlhorn)."""
    outlines = section.to_polygons()
    points = np.concatenate(outlines)
    following, preceding = {}, {}
    for a, b, c in np.asarray(triangulate(outlines)).tolist():
        for first, second, third in ((a, b, c), (b, c, a), (c, a, b)):
            following[first, second], preceding[second, third] = third, first

    def turns_left(a: int, b: int, c: int) -> bool:
        (x1, y1), (x2, y2) = points[b] - points[a], points[c] - points[b]
        return bool(x1 * y2 - y1 * x2 >= 0)

    diagonals = [(a, b) for a, b in following if a < b and (b, a) in following]
    for a, b in sorted(diagonals, key=lambda edge: -float(np.linalg.norm(points[edge[0]] - points[edge[1]]))):
        corners = (preceding[a, b], a, following[b, a]), (preceding[b, a], b, following[a, b])
        if all(turns_left(*corner) for corner in corners):
            for before, here, after in corners:
                following[before, here], preceding[here, after] = after, before
            del following[a, b], following[b, a]
    pieces = []
    while following:
        edge, loop = next(iter(following)), []
        while edge in following:
            loop.append(edge[0])
            edge = edge[1], following.pop(edge)
        # A sliver along an edge has no volume for a physics engine to work with.
        if CrossSection([points[loop]]).area() > 1e-6 * np.ptp(points[loop], axis=0).max():
            pieces.append(points[loop])
    return pieces
