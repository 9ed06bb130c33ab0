"""Keeping Python's garbage collector from slowing a process's start and end."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For a short job, of which a tenth would go to searching through the libraries again and again as they load."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def skip_last_collection() -> None:
    """The search through every object that numba has made takes most of a second.

    OMPL's and Manifold's bindings would print each object that was left as a leak.
    """
    if not sys.modules.keys() & {"ompl", "manifold3d"}:
        gc.freeze()
