"""Ending a process promptly."""

import gc
import sys


def skip_last_collection() -> None:
    """The search through every object that numba has made takes most of a second.

    OMPL's and Manifold's bindings would print each object that was left as a leak.
    """
    if not sys.modules.keys() & {"ompl", "manifold3d"}:
        gc.freeze()
