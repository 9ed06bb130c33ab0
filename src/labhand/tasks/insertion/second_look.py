"""Telling which way round a peg lies when the view from above does not: a fork on its edge looks like a bar."""

import itertools
import math

import numpy as np
from scipy.spatial import KDTree

from labhand.geometry.arrays import Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, from_xyz_rpy, transform

DISTANCE = 0.3
TILT = math.radians(45)


def half_turns(mesh: Mesh, X_world_part: Transform) -> list[Transform]:
    """The part in the same place but turned round, in each way that makes a difference to its shape."""
    middle, corners = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2, KDTree(mesh.vertices)
    turns = [from_xyz_rpy(middle, angles) @ transform(None, -middle) for angles in math.pi * np.eye(3)]
    return [X_world_part @ turn for turn in turns if corners.query(apply(turn, mesh.vertices))[0].max() > 0.002]


def side_views(mesh: Mesh, X_world_part: Transform) -> list[Transform]:
    """Camera poses that look at the part from either side."""
    centre = apply(X_world_part, mesh.vertices).mean(axis=0)
    heading = math.atan2(X_world_part[1, 2], X_world_part[0, 2])
    return [
        from_xyz_rpy(centre, (math.pi + tilt, 0, heading)) @ from_xyz_rpy((0, 0, -DISTANCE), (0, 0, roll))
        for tilt, roll in itertools.product((TILT, -TILT), np.arange(4) * math.pi / 2)
    ]
