"""Telling a lying peg's two ends apart when the view from above does not: a fork on its edge looks like a bar."""

import itertools
import math

import numpy as np

from labhand.geometry.arrays import Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, from_xyz_rpy, transform

DISTANCE = 0.3
TILT = math.radians(45)


def end_for_end(mesh: Mesh, X_world_part: Transform) -> list[Transform]:
    """The part in the same place with its ends swapped, in both ways."""
    middle = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    turns = ((math.pi, 0, 0), (0, math.pi, 0))
    return [X_world_part @ from_xyz_rpy(middle, turn) @ transform(None, -middle) for turn in turns]


def side_views(mesh: Mesh, X_world_part: Transform) -> list[Transform]:
    """Camera poses that look at the part from either side."""
    centre = apply(X_world_part, mesh.vertices).mean(axis=0)
    heading = math.atan2(X_world_part[1, 2], X_world_part[0, 2])
    return [
        from_xyz_rpy(centre, (math.pi + tilt, 0, heading)) @ from_xyz_rpy((0, 0, -DISTANCE), (0, 0, roll))
        for tilt, roll in itertools.product((TILT, -TILT), np.arange(4) * math.pi / 2)
    ]
