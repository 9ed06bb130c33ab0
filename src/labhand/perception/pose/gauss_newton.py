"""One least-squares step of a rigid pose, from distances to planes."""

import math

import numpy as np

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.kernels import Vector, cross, dot, minus, subkernel, unit


@subkernel
def tukey(residual: float, reach: float) -> float:
    return max(1.0 - (residual / reach) ** 2, 0.0) ** 2


@subkernel
def add_row(rows: Floats, count: int, arm: Vector, normal: Vector, residual: float, weight: float) -> None:
    """Ask that the point at `arm` from the pivot moves `residual` along `normal`. `rows` is 8×N."""
    rows[0, count], rows[1, count], rows[2, count] = cross(arm, normal)
    rows[3, count], rows[4, count], rows[5, count] = normal
    rows[6, count], rows[7, count] = residual, weight


@subkernel
def step(rows: Floats, count: int, system: Floats, X: Transform, pivot: Vector, size: float) -> float:
    """Move `X` by the solution of `count` rows; return how far a body of that `size` moved. `system` is 6×7 scratch."""
    for i in range(6):
        for j in range(i, 7):
            total = np.float32(0)
            for k in range(count):
                total += rows[i, k] * rows[j, k] * rows[7, k]
            system[i, j] = total
            if j < 6:
                system[j, i] = total
    # Damping holds still whatever the rows leave free, such as a turn about an axis of symmetry.
    damping = 1e-3 * (system[3, 3] + system[4, 4] + system[5, 5]) + 1e-9
    for i in range(6):
        system[i, i] += damping * (size * size / 16 if i < 3 else 1.0)
    for i in range(6):
        inverse = 1.0 / system[i, i]
        for j in range(i, 7):
            system[i, j] *= inverse
        for other in range(6):
            factor = system[other, i] if other != i else 0.0
            for j in range(i, 7):
                system[other, j] -= factor * system[i, j]
    turn, shift = (system[0, 6], system[1, 6], system[2, 6]), (system[3, 6], system[4, 6], system[5, 6])
    angle, axis = math.sqrt(dot(turn, turn)), unit(turn)
    cosine, sine = math.cos(angle), math.sin(angle)
    for column in range(4):
        a = minus((X[0, column], X[1, column], X[2, column]), pivot if column == 3 else (0.0, 0.0, 0.0))
        across, along = cross(axis, a), dot(axis, a) * (1 - cosine)
        for row in range(3):
            X[row, column] = a[row] * cosine + across[row] * sine + axis[row] * along
    for row in range(3):
        X[row, 3] += pivot[row] + shift[row]
    return angle * size / 2 + math.sqrt(dot(shift, shift))
