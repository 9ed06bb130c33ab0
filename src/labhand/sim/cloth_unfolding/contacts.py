"""Where cloth touches itself and the solids around it. Each contact is a plane that holds for one tick."""

import math
from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Floats, Ints, Mask
from labhand.geometry.kernels import (
    Vector,
    cross,
    dot,
    kernel,
    minus,
    moved,
    origin,
    plus,
    read,
    scaled,
    subkernel,
    turned,
    turned_back,
    unit,
    write,
)

THICKNESS = 0.008
"""Between the mid-surfaces of layers at rest. Layers that are pressed together come closer."""
SKIN = 0.002
"""Between the mid-surface and a solid."""
RECOVERY = 0.0005
"""How far, in one tick, contact pushes apart what has come too close."""
LOOKAHEAD = 0.014
"""Pairs this far from touching are listed, so that one list lasts for many ticks."""


class Surface(NamedTuple):
    pattern: Floats
    faces: Ints
    edges: Ints
    wings: Ints
    """The third vertex of the face on each side of each edge, or −1."""
    hems: Ints
    samples: Ints
    """Points half-way between two vertices, or on one, which are closer together than a finger is thick."""
    first_sample: Ints
    """For each vertex, where the samples that begin with it start. Its own comes first."""
    spacing: float


class Contacts(NamedTuple):
    vertices: Ints
    values: Floats


@subkernel
def midpoint(x: Floats, a: int, b: int) -> Vector:
    return scaled(plus(read(x, a, 0), read(x, b, 0)), 0.5)


@subkernel
def centroid(x: Floats, a: int, b: int, c: int) -> Vector:
    return scaled(plus(plus(read(x, a, 0), read(x, b, 0)), read(x, c, 0)), 1 / 3)


@subkernel
def shift(x: Floats, vertex: int, by: Vector, share: float) -> None:
    write(x, vertex, 0, plus(read(x, vertex, 0), scaled(by, share)))


@kernel
def sort_points(points: Floats) -> tuple[Ints, Floats]:
    """Their order along a slanted axis, which spreads lying and hanging cloth alike, and rows of x, y, z and that."""
    keys = points[:, 2] + 0.5 * points[:, 1]
    order, cloud = np.argsort(keys), np.empty((4, len(points)), np.float32)
    for k, i in enumerate(order):
        cloud[0, k], cloud[1, k], cloud[2, k], cloud[3, k] = points[i, 0], points[i, 1], points[i, 2], keys[i]
    return order, cloud


@subkernel
def within(cloud: Floats, centre: Vector, radius: float, near: Ints) -> int:
    """Fill `near` with the places in a sorted cloud that lie in a ball."""
    key, found = centre[2] + 0.5 * centre[1], 0
    x, y, z, limit = np.float32(centre[0]), np.float32(centre[1]), np.float32(centre[2]), np.float32(radius**2)
    first, last = np.searchsorted(cloud[3], key - 1.12 * radius), np.searchsorted(cloud[3], key + 1.12 * radius)
    for i in range(np.uint32(first), np.uint32(last)):
        near[np.uint32(found)] = i
        found += (cloud[0, i] - x) ** 2 + (cloud[1, i] - y) ** 2 + (cloud[2, i] - z) ** 2 < limit
    return found


@kernel
def list_near_pairs(surface: Surface, x: Floats, pairs: Ints) -> tuple[int, int]:
    """Fill `pairs` with vertices and faces that may soon touch, then with hems and edges. Returns where each ends."""
    faces, edges, hems, pattern, spacing = surface.faces, surface.edges, surface.hems, surface.pattern, surface.spacing
    count, reach, near = 0, THICKNESS + LOOKAHEAD, np.empty(len(edges), np.uint32)
    order, cloud = sort_points(x)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for k in range(within(cloud, centroid(x, a, b, c), math.hypot(0.75 * spacing, reach), near)):
            vertex = order[near[k]]
            if count < len(pairs) and not _adjoins(read(pattern, vertex, 0), centroid(pattern, a, b, c), 1.4 * spacing):
                pairs[count, 0], pairs[count, 1], pairs[count, 2], pairs[count, 3] = vertex, a, b, c
                count += 1
    face_pairs = count
    order, cloud = sort_points((x[edges[:, 0]] + x[edges[:, 1]]) / 2)
    for hem in range(len(hems)):
        a, b = hems[hem, 0], hems[hem, 1]
        for k in range(within(cloud, midpoint(x, a, b), math.hypot(0.8 * spacing, reach), near)):
            c, d = edges[order[near[k]], 0], edges[order[near[k]], 1]
            if count < len(pairs) and not _adjoins(midpoint(pattern, a, b), midpoint(pattern, c, d), 1.7 * spacing):
                pairs[count, 0], pairs[count, 1], pairs[count, 2], pairs[count, 3] = a, b, c, d
                count += a != c and a != d and b != c and b != d
    return face_pairs, count


@subkernel
def _adjoins(a: Vector, b: Vector, distance: float) -> bool:
    return a[2] * b[2] >= 0 and (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 < distance**2


@kernel
def find_self_contacts(
    x: Floats,
    v: Floats,
    tick: float,
    pairs: Ints,
    face_pairs: int,
    due: Floats,
    travel: float,
    tangled: Mask,
    contacts: Contacts,
) -> int:
    """A row of values is four weights, the normal, the least distance, and 1 over the sum of the squared weights.

    `travel` bounds how far any two vertices have moved against each other. A pair is not looked at before it is `due`.
    """
    count = 0
    for pair in range(len(due)):
        if due[pair] > travel + 0.002:
            continue
        i, j, k, m = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2], pairs[pair, 3]
        if tangled[i] and tangled[j] and tangled[k] and tangled[m]:
            continue
        a, b, c, d = read(x, i, 0), read(x, j, 0), read(x, k, 0), read(x, m, 0)
        if pair < face_pairs:
            s, t, outside = _foot(minus(a, b), minus(c, b), minus(d, b))
            weights = 1.0, s + t - 1, -s, -t
        else:
            s, t, outside = _crossing(minus(a, c), minus(b, a), minus(d, c))
            weights = 1 - s, s, t - 1, -t
        offset = blend(x, i, j, k, m, weights)
        distance = math.sqrt(dot(offset, offset))
        due[pair] = travel + max(distance - THICKNESS, 0.5 * outside * 0.017)
        if outside > 0.25 or distance < 1e-7:
            continue
        normal = scaled(offset, 1 / distance)
        # Either side may be stopped dead within the tick.
        closing = max(abs(dot(normal, read(v, i, 0))), abs(dot(normal, read(v, m, 0)))) * tick
        if distance - closing - max(
            -dot(normal, blend(v, i, j, k, m, weights)), 0.0
        ) * tick < THICKNESS + RECOVERY and count < len(contacts.values):
            due[pair] = 0.0
            row, values = contacts.vertices[count], contacts.values[count]
            row[0], row[1], row[2], row[3] = i, j, k, m
            values[0], values[1], values[2], values[3] = weights
            values[4], values[5], values[6] = normal
            values[7] = min(THICKNESS, distance + RECOVERY)
            values[8] = 1 / (weights[0] ** 2 + weights[1] ** 2 + weights[2] ** 2 + weights[3] ** 2)
            count += 1
    return count


@subkernel
def blend(x: Floats, i: int, j: int, k: int, m: int, weights: tuple[float, float, float, float]) -> Vector:
    first = plus(scaled(read(x, i, 0), weights[0]), scaled(read(x, j, 0), weights[1]))
    return plus(first, plus(scaled(read(x, k, 0), weights[2]), scaled(read(x, m, 0), weights[3])))


@subkernel
def _foot(point: Vector, u: Vector, v: Vector) -> tuple[float, float, float]:
    """Coordinates along two sides of a triangle, moved into it, and how far outside it they were."""
    normal = cross(u, v)
    normal = scaled(normal, 1 / (dot(normal, normal) + 1e-30))
    s, t = dot(cross(point, v), normal), dot(cross(u, point), normal)
    outside = max(-s, -t, s + t - 1)
    share = 1 / (max(s, 0.0) + max(t, 0.0) + max(1 - s - t, 0.0))
    return max(s, 0.0) * share, max(t, 0.0) * share, outside


@subkernel
def _crossing(offset: Vector, u: Vector, v: Vector) -> tuple[float, float, float]:
    """Where along two edges they pass each other, moved onto them, and how far past their ends that was."""
    uu, uv, vv, uo, vo = dot(u, u), dot(u, v), dot(v, v), dot(u, offset), dot(v, offset)
    s = min(max((uv * vo - vv * uo) / (uu * vv - uv * uv + 1e-12), 0.0), 1.0)
    t = (uv * s + vo) / vv
    outside, t = max(-t, t - 1), min(max(t, 0.0), 1.0)
    s = (uv * t - uo) / uu
    return min(max(s, 0.0), 1.0), t, min(max(outside, -s, s - 1), 0.3)


@kernel
def find_solid_contacts(
    surface: Surface,
    x: Floats,
    v: Floats,
    tick: float,
    before: Floats,
    after: Floats,
    sizes: Floats,
    contacts: Contacts,
) -> int:
    """Solids are rounded boxes that move from `before` to `after`; a row of `sizes` is half edges and radius.

    A contact is two vertices and the solid. Its values are a point, its velocity and the normal.
    """
    count, low, high = 0, read(x, 0, 0), read(x, 0, 0)
    for i in range(len(x)):
        low = min(low[0], x[i, 0]), min(low[1], x[i, 1]), min(low[2], x[i, 2])
        high = max(high[0], x[i, 0]), max(high[1], x[i, 1]), max(high[2], x[i, 2])
    centre, span = scaled(plus(low, high), 0.5), scaled(minus(high, low), 0.5)
    for solid in range(len(sizes)):
        X, half, radius = before[solid], read(sizes, solid, 0), sizes[solid, 3] + SKIN
        near = radius + 0.01 + 0.71 * surface.spacing
        bound, place = math.sqrt(dot(half, half)) + near, origin(X)
        apart = _beyond(minus(place, centre), span)
        if dot(apart, apart) > bound**2:
            continue
        for i in range(len(x)):
            offset = minus(read(x, i, 0), place)
            if dot(offset, offset) > bound**2:
                continue
            apart = _beyond(turned_back(X, offset), half)
            if dot(apart, apart) > near**2:
                continue
            # A broad face cannot pass between vertices.
            last = surface.first_sample[i] + 1 if min(half[0], half[1]) > 0.2 else surface.first_sample[i + 1]
            for sample in range(surface.first_sample[i], last):
                j = surface.samples[sample, 1]
                point = midpoint(x, i, j)
                local = turned_back(X, minus(point, place))
                distance, direction = _to_box(local, half)
                if distance > radius + 0.01 or count == len(contacts.values):
                    continue
                normal, velocity = turned(X, direction), scaled(minus(moved(after[solid], local), point), 1 / tick)
                closing = max(dot(normal, minus(velocity, midpoint(v, i, j))), 0.0) * tick
                if distance - radius - 1.5 * closing < 0.001:
                    contacts.vertices[count, 0], contacts.vertices[count, 1], contacts.vertices[count, 2] = i, j, solid
                    write(contacts.values, count, 0, plus(point, scaled(normal, min(radius - distance, 2 * RECOVERY))))
                    write(contacts.values, count, 3, velocity)
                    write(contacts.values, count, 6, normal)
                    count += 1
    return count


@subkernel
def _beyond(point: Vector, half: Vector) -> Vector:
    return (
        point[0] - min(max(point[0], -half[0]), half[0]),
        point[1] - min(max(point[1], -half[1]), half[1]),
        point[2] - min(max(point[2], -half[2]), half[2]),
    )


@subkernel
def _to_box(point: Vector, half: Vector) -> tuple[float, Vector]:
    """The signed distance, and the way out."""
    apart = _beyond(point, half)
    if dot(apart, apart) > 0:
        return math.sqrt(dot(apart, apart)), unit(apart)
    x, y, z = abs(point[0]) - half[0], abs(point[1]) - half[1], abs(point[2]) - half[2]
    if x > max(y, z):
        return x, (math.copysign(1.0, point[0]), 0.0, 0.0)
    return (y, (0.0, math.copysign(1.0, point[1]), 0.0)) if y > z else (z, (0.0, 0.0, math.copysign(1.0, point[2])))
