"""The decorator for compiled kernels, and 3-vectors as tuples, which kernels keep in registers."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

from labhand.geometry.arrays import Floats

Vector: TypeAlias = tuple[float, float, float]
Lens: TypeAlias = tuple[float, float, float, float]
"""fx, fy, cx, cy."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}


def kernel(function: _Function) -> _Function:
    return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))


def subkernel(function: _Function) -> _Function:
    """For what only kernels call. It cannot allocate, and so is spared counting references to its arrays."""
    return cast(_Function, numba.njit(**_INNER_OPTIONS)(function))


@subkernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@subkernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@subkernel
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@subkernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@subkernel
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@subkernel
def unit(a: Vector) -> Vector:
    return scaled(a, 1.0 / (dot(a, a) + 1e-30) ** 0.5)


@subkernel
def read(rows: Floats, row: int | np.uint32, column: int) -> Vector:
    """Three neighbouring columns. Oriented points hold their position from column 0 and their normal from 3."""
    return numba.float64(rows[row, column]), numba.float64(rows[row, column + 1]), numba.float64(rows[row, column + 2])


@subkernel
def write(rows: Floats, row: int, column: int, a: Vector) -> None:
    rows[row, column], rows[row, column + 1], rows[row, column + 2] = a


@subkernel
def origin(X: Floats) -> Vector:
    return X[0, 3], X[1, 3], X[2, 3]


@subkernel
def turned(X: Floats, a: Vector) -> Vector:
    return dot(read(X, 0, 0), a), dot(read(X, 1, 0), a), dot(read(X, 2, 0), a)


@subkernel
def turned_back(X: Floats, a: Vector) -> Vector:
    return dot((X[0, 0], X[1, 0], X[2, 0]), a), dot((X[0, 1], X[1, 1], X[2, 1]), a), dot((X[0, 2], X[1, 2], X[2, 2]), a)


@subkernel
def moved(X: Floats, a: Vector) -> Vector:
    x, y, z = turned(X, a)
    return x + X[0, 3], y + X[1, 3], z + X[2, 3]


@subkernel
def unprojected(lens: Lens, column: float, row: float, z: float) -> Vector:
    return (column - lens[2]) / lens[0] * z, (row - lens[3]) / lens[1] * z, z * 1.0


@subkernel
def projected(lens: Lens, a: Vector) -> tuple[float, float]:
    inverse = 1.0 / max(a[2], 1e-6)
    return a[0] * inverse * lens[0] + lens[2], a[1] * inverse * lens[1] + lens[3]
