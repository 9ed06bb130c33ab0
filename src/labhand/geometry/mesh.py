"""Triangle meshes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labhand.geometry.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices in metres, in the frame of the user's file; faces wind anticlockwise seen from outside."""

    vertices: Floats
    faces: Ints
    colours: NDArray[np.uint8] | None = None
    """RGB of each vertex."""
