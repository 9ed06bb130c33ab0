"""Convex shapes for collision checking, and the distance between two of them."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.kernels import Vector, dot, kernel, minus, read, scaled, subkernel
from labhand.geometry.mesh import sphere_directions
from labhand.geometry.transforms import apply, invert, transform


@dataclass(frozen=True, eq=False)
class Hull:
    """Everything within `radius` of the convex hull of `points`."""

    points: Floats
    radius: float = 0.0

    def moved(self, X: Transform) -> "Hull":
        return Hull(apply(X, self.points), self.radius)


@dataclass(frozen=True, eq=False)
class RoundedBox:
    """A box grown by `radius`. With half edges of zero it is a capsule along z, or a sphere."""

    X: Transform
    half: Floats
    radius: float = 0.0

    @classmethod
    def between(cls, low: Floats, high: Floats) -> "RoundedBox":
        return cls(transform(translation=(low + high) / 2), (high - low) / 2)

    @cached_property
    def corners(self) -> Floats:
        signs = itertools.product(*[(-1, 1) if half else (0,) for half in self.half])
        return apply(self.X, np.array(list(signs)) * self.half)

    @property
    def hull(self) -> Hull:
        return Hull(self.corners, self.radius)

    def moved(self, X: Transform) -> "RoundedBox":
        return RoundedBox(X @ self.X, self.half, self.radius)

    def distance_to(self, points: Floats) -> Floats:
        """Zero or less inside."""
        outside = np.maximum(np.abs(apply(invert(self.X), points)) - self.half, 0)
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", outside, outside)) - self.radius)


def box_around(points: Floats) -> Hull:
    """Along the axes of the points' frame."""
    return RoundedBox.between(points.min(axis=0), points.max(axis=0)).hull


def enclosing_hull(points: Floats) -> Hull:
    """A hull of few corners around all the points."""
    solid = ConvexHull(points, qhull_options="QJ")
    outer = points[solid.vertices]
    corners = np.ascontiguousarray(np.unique(outer[np.argmax(outer @ sphere_directions(64).T, axis=0)], axis=0))
    return Hull(corners, max(hull_distance(corners, point[None], np.inf) for point in outer) + 1e-6)


@kernel
def hull_distance(a: Floats, b: Floats, enough: float) -> float:
    """The distance between the convex hulls of two point sets (GJK): 0 if they overlap, and never too large.

    Stops as soon as the distance is known to exceed `enough`.
    """
    nearest = p = q = r = minus(read(a, 0, 0), read(b, 0, 0))
    bound = 0.0
    for _ in range(40):
        length = math.sqrt(dot(nearest, nearest))
        if length < 1e-9:
            break
        new = minus(_extreme(a, scaled(nearest, -1.0)), _extreme(b, nearest))
        bound = max(bound, dot(nearest, new) / length)
        if bound > enough or length - bound < 1e-6:
            break
        best = length * length - 1e-15
        improved = False
        for first, second in ((p, q), (q, r), (r, p)):
            point = _nearest_on_triangle(new, first, second)
            if dot(point, point) < best:
                best, nearest, improved = dot(point, point), point, True
                p, q, r = first, second, new
        if not improved:
            break
    return bound


@subkernel
def _extreme(points: Floats, direction: Vector) -> Vector:
    best, index = -np.inf, 0
    for i in range(len(points)):
        reach = dot(read(points, i, 0), direction)
        if reach > best:
            best, index = reach, i
    return read(points, index, 0)


@subkernel
def _nearest_on_triangle(a: Vector, b: Vector, c: Vector) -> Vector:
    ba, ca = minus(a, b), minus(a, c)
    bb, bc, cc = dot(ba, ba), dot(ba, ca), dot(ca, ca)
    determinant = bb * cc - bc * bc
    if determinant > 1e-12 * bb * cc:
        s = (cc * dot(a, ba) - bc * dot(a, ca)) / determinant
        t = (bb * dot(a, ca) - bc * dot(a, ba)) / determinant
        if s >= 0 and t >= 0 and s + t <= 1:
            return minus(minus(a, scaled(ba, s)), scaled(ca, t))
    nearest = a
    for start, end in ((a, b), (a, c), (b, c)):
        edge = minus(start, end)
        point = minus(start, scaled(edge, min(max(dot(start, edge) / (dot(edge, edge) + 1e-30), 0.0), 1.0)))
        if dot(point, point) < dot(nearest, nearest):
            nearest = point
    return nearest
