"""One tick of cloth motion, by position-based dynamics with small steps (Macklin et al., 2019)."""

import math
from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.kernels import Vector, dot, kernel, minus, plus, read, scaled, subkernel, write
from labhand.sim.cloth_unfolding.contacts import Contacts, blend, midpoint, shift
from labhand.sim.cloth_unfolding.garments import GRAVITY

TICK = 0.004
SUBSTEPS = 8
STEP = TICK / SUBSTEPS
AIR_DRAG = (1.5, 2.0)
"""Deceleration for each m/s of speed, and for its square."""
FLUTTER_DAMPING = 3.0


class Weave(NamedTuple):
    """All vertices weigh the same."""

    springs: Ints
    lengths: Floats
    shares: Floats
    """How much of a spring's error each of its ends gives up in one step: when it is long, and when short."""
    bends: Ints
    bending: float
    """Acceleration for each metre by which a bend is out of line."""
    friction: float
    solid_frictions: Floats


@kernel
def advance(
    weave: Weave, x: Floats, v: Floats, layers: Contacts, solids: Contacts, pins: Contacts, pushes: Floats
) -> float:
    """Pins are solid contacts that also pull. `pushes` sums by how much each solid has moved the vertices.

    Returns the most by which two vertices can have moved against each other.
    """
    start, previous, acceleration = x.copy(), x.copy(), np.empty_like(x)
    _accelerate(weave, x, v, acceleration)
    flat, flat_previous, flat_v, flat_acceleration = x.ravel(), previous.ravel(), v.ravel(), acceleration.ravel()
    for step in range(1, SUBSTEPS + 1):
        for i in range(len(flat)):
            flat_previous[i] = flat[i]
            flat[i] += (flat_v[i] + flat_acceleration[i] * STEP) * STEP
        for spring in range(len(weave.springs)):
            a, b = weave.springs[spring, 0], weave.springs[spring, 1]
            offset = minus(read(x, a, 0), read(x, b, 0))
            strain = 1 - weave.lengths[spring] / math.sqrt(dot(offset, offset))
            pull = scaled(
                offset, weave.shares[spring, 0] * max(strain, 0.0) + weave.shares[spring, 1] * min(strain, 0.0)
            )
            shift(x, a, pull, -1.0)
            shift(x, b, pull, 1.0)
        if step % 2 == 0:
            _separate_layers(x, previous, layers, weave.friction)
        _meet_solids(weave, x, previous, solids, step * STEP, False, pushes)
        _meet_solids(weave, x, previous, pins, step * STEP, True, pushes)
        for i in range(len(flat)):
            flat_v[i] = (flat[i] - flat_previous[i]) / STEP
    return spread(x, start)


@kernel
def spread(x: Floats, start: Floats) -> float:
    """Twice the furthest that a vertex has moved, leaving out the motion that all share."""
    mean, most = (0.0, 0.0, 0.0), 0.0
    for i in range(len(x)):
        mean = plus(mean, scaled(minus(read(x, i, 0), read(start, i, 0)), 1 / len(x)))
    for i in range(len(x)):
        own = minus(minus(read(x, i, 0), read(start, i, 0)), mean)
        most = max(most, dot(own, own))
    return 2 * math.sqrt(most)


@subkernel
def _accelerate(weave: Weave, x: Floats, v: Floats, result: Floats) -> None:
    """Gravity, air and bending, which change slowly enough to hold for a tick."""
    signs = 1.0, -1.0, -1.0, 1.0
    for i in range(len(x)):
        velocity = read(v, i, 0)
        write(result, i, 0, scaled(velocity, -AIR_DRAG[0] - AIR_DRAG[1] * math.sqrt(dot(velocity, velocity))))
        result[i, 2] -= GRAVITY
    for row in range(len(weave.bends)):
        a, b, c, d = weave.bends[row, 0], weave.bends[row, 1], weave.bends[row, 2], weave.bends[row, 3]
        bend, rate = blend(x, a, b, c, d, signs), blend(v, a, b, c, d, signs)
        force = plus(scaled(bend, weave.bending), scaled(rate, FLUTTER_DAMPING))
        shift(result, a, force, -1.0)
        shift(result, b, force, 1.0)
        shift(result, c, force, 1.0)
        shift(result, d, force, -1.0)


@subkernel
def _with_friction(normal: Vector, depth: float, slide: Vector, friction: float) -> Vector:
    slide = minus(slide, scaled(normal, dot(slide, normal)))
    return minus(
        scaled(normal, depth), scaled(slide, min(friction * depth / math.sqrt(dot(slide, slide) + 1e-30), 1.0))
    )


@subkernel
def _separate_layers(x: Floats, previous: Floats, contacts: Contacts, friction: float) -> None:
    rows, values = contacts
    for n in range(len(values)):
        i, j, k, m = rows[n, 0], rows[n, 1], rows[n, 2], rows[n, 3]
        weights, normal = (values[n, 0], values[n, 1], values[n, 2], values[n, 3]), read(values, n, 4)
        offset = blend(x, i, j, k, m, weights)
        depth = values[n, 7] - dot(normal, offset)
        if depth > 0:
            slide = minus(offset, blend(previous, i, j, k, m, weights))
            push = scaled(_with_friction(normal, depth, slide, friction), values[n, 8])
            shift(x, i, push, weights[0])
            shift(x, j, push, weights[1])
            shift(x, k, push, weights[2])
            shift(x, m, push, weights[3])


@subkernel
def _meet_solids(
    weave: Weave, x: Floats, previous: Floats, contacts: Contacts, time: float, pinned: bool, pushes: Floats
) -> None:
    rows, values = contacts
    for n in range(len(values)):
        i, j, velocity, normal = rows[n, 0], rows[n, 1], read(values, n, 3), read(values, n, 6)
        point = midpoint(x, i, j)
        push = minus(plus(read(values, n, 0), scaled(velocity, time)), point)
        if not pinned:
            if dot(push, normal) <= 0:
                continue
            slide = minus(minus(point, midpoint(previous, i, j)), scaled(velocity, STEP))
            push = _with_friction(normal, dot(push, normal), slide, weave.solid_frictions[rows[n, 2]])
        shift(x, i, push, 1.0)
        shift(x, j, push, 1.0 if i != j else 0.0)
        shift(pushes, rows[n, 2], push, 2.0 if i != j else 1.0)
