"""Kernels side by side. They release the interpreter lock, and results do not depend on the number of threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from labhand.geometry.arrays import Floats

MOST_THREADS = 4

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Threads:
    def __init__(self, count: int | None = None) -> None:
        self._count = count or min(MOST_THREADS, os.cpu_count() or 1)
        self._pool = ThreadPoolExecutor(self._count, "labhand-pose")

    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        if self._count == 1:
            return [work(item) for item in items]
        return list(self._pool.map(work, items))

    def in_chunks(self, work: Callable[[Floats], Floats], rows: Floats) -> Floats:
        return np.concatenate(self.map(work, np.array_split(rows, self._count)))
