"""How a peg lies on the regrasp fixture."""

import math

import numpy as np

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.prisms import Solid
from labhand.geometry.transforms import apply, from_xyz_rpy, invert, transform
from labhand.motion.kinematics import Kinematics

OVERHANG = 0.015
"""How far past the groove's end a peg's weight may bear: friction at its foot holds that much."""


class Cradle:
    def __init__(self, kinematics: Kinematics, name: str) -> None:
        poses = kinematics.poses(kinematics.model.home)
        self._X_world_groove, self._length = poses[f"{name}_groove"], kinematics.model.cell.fixtures[name].size[0]
        sides = [invert(self._X_world_groove) @ poses[f"{name}_{side}"] for side in ("left", "right")]
        self._normals = np.array([X_groove_side[:2, 0] for X_groove_side in sides])

    def X_world_part(self, solid: Solid, up: Floats, above_groove: float = 0.0, above_stop: float = 0.0) -> Transform:
        """Tip down, with the side `up` of its outline facing out of the groove."""
        turn = from_xyz_rpy((0, 0, 0), (0, 0, -math.atan2(up[1], up[0])))
        vertices = apply(turn, solid.mesh.vertices)
        supported = vertices[vertices[:, 2] <= self._length, :2]
        shift = np.linalg.solve(self._normals, above_groove - (supported @ self._normals.T).min(axis=0))
        return self._X_world_groove @ transform(None, (*shift, above_stop)) @ turn

    def would_topple(self, solid: Solid, up: Floats) -> bool:
        """Whether a top-heavy peg would tip back over the end of the groove."""
        X_world_part, vertices = self.X_world_part(solid, up), solid.mesh.vertices
        lean = X_world_part[:2, 2]
        groove_end = apply(X_world_part, vertices[vertices[:, 2] < 1e-6])[:, :2] + (self._length + OVERHANG) * lean
        return bool(apply(X_world_part, solid.centre)[:2] @ lean > (groove_end @ lean).max())
