"""Undoing the places where cloth has passed through itself, which contact alone would lock in.

Each crossing is pushed the way that shortens the line of intersection (Volino and Magnenat-Thalmann, 2006).
"""

import numpy as np

from labhand.geometry.arrays import Floats, Ints, Mask
from labhand.geometry.kernels import Vector, cross, dot, kernel, minus, plus, read, scaled, subkernel, unit
from labhand.sim.cloth_unfolding.contacts import Surface, centroid, midpoint, shift, sort_points, within

NUDGE = 1.0
"""The speed that a crossing gains in one tick."""


@kernel
def list_crossings(surface: Surface, x: Floats, crossings: Ints) -> int:
    """Fill `crossings` with the edges and the faces that they pierce."""
    faces, edges, count = surface.faces, surface.edges, 0
    order, cloud = sort_points((x[edges[:, 0]] + x[edges[:, 1]]) / 2)
    near = np.empty(len(edges), np.uint32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for k in range(within(cloud, centroid(x, a, b, c), 0.85 * surface.spacing, near)):
            edge = order[near[k]]
            i, j = edges[edge, 0], edges[edge, 1]
            if i in (a, b, c) or j in (a, b, c) or count == len(crossings):
                continue
            if _pierces(x, i, j, a, b, c):
                crossings[count, 0], crossings[count, 1] = edge, face
                count += 1
    return count


@kernel
def untangle(surface: Surface, x: Floats, v: Floats, crossings: Ints, tangled: Mask) -> None:
    """Nudge the crossings, and mark their vertices as `tangled`."""
    tangled[:] = False
    for n in range(len(crossings)):
        edge, face = crossings[n, 0], crossings[n, 1]
        i, j = surface.edges[edge, 0], surface.edges[edge, 1]
        a, b, c = surface.faces[face, 0], surface.faces[face, 1], surface.faces[face, 2]
        tangled[i] = tangled[j] = tangled[a] = tangled[b] = tangled[c] = True
        if not _pierces(x, i, j, a, b, c):
            continue
        along = minus(read(x, j, 0), read(x, i, 0))
        normal = unit(cross(minus(read(x, b, 0), read(x, a, 0)), minus(read(x, c, 0), read(x, a, 0))))
        gradient = (0.0, 0.0, 0.0)
        for side in range(2):
            if surface.wings[edge, side] >= 0:
                beside = cross(along, minus(read(x, surface.wings[edge, side], 0), midpoint(x, i, j)))
                line = unit(cross(normal, beside))
                line = scaled(line, 1.0 if dot(cross(along, line), beside) > 0 else -1.0)
                gradient = plus(gradient, minus(line, scaled(normal, dot(along, line) / dot(along, normal))))
        nudge: Vector = scaled(gradient, NUDGE / (dot(gradient, gradient) + 0.25) ** 0.5)
        for vertex in (i, j):
            shift(v, vertex, nudge, 1 / 2)
        for vertex in (a, b, c):
            shift(v, vertex, nudge, -1 / 3)


@subkernel
def _pierces(x: Floats, i: int, j: int, a: int, b: int, c: int) -> bool:
    start = read(x, i, 0)
    along, p, q, r = (
        minus(read(x, j, 0), start),
        minus(read(x, a, 0), start),
        minus(read(x, b, 0), start),
        minus(read(x, c, 0), start),
    )
    normal = cross(minus(q, p), minus(r, p))
    if dot(normal, p) * dot(normal, minus(p, along)) >= 0:
        return False
    first, second, third = dot(along, cross(p, q)), dot(along, cross(q, r)), dot(along, cross(r, p))
    return first * second > 0 and first * third > 0
