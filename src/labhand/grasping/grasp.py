"""A grasp, by parallel jaws or by a suction cup."""

from dataclasses import dataclass

import numpy as np

from labhand.geometry.arrays import Floats, Mask, Transform

REFUSALS = {
    "tilted": "The hand would lean too far from the vertical.",
    "fixture": "The hand would hit the bin or another fixture.",
    "neighbour": "The hand would hit another part.",
    "too_wide": "The object is wider there than the fingers open.",
    "slippery": "The sides slope so much that the pads would slide off.",
    "no_seal": "The surface is too curved, rough or small for the cup to seal.",
}
NO_POSE = -1
ALIKE_DISTANCE, ALIKE_COSINE = 0.008, 0.95
WIDTH_DOUBT = 0.008
"""How much narrower than it looks from above an unknown object may be."""
_HALF_TURN = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Grasp:
    X_world_tcp: Transform
    width: float
    """Of the part between the pads. Zero for a cup, as is the opening."""
    opening: float
    """Of the fingers on the way in."""
    score: float
    pose_index: int = NO_POSE
    """Which of the estimated poses this grasps."""
    refusal: str = ""
    """One of `REFUSALS`, or empty if the grasp can be used."""

    @property
    def least_width(self) -> float:
        return float(least_widths(np.array(self.width), self.pose_index))

    @property
    def twins(self) -> list[Transform]:
        """The gripper's two ways round, which pinch alike."""
        return [self.X_world_tcp, self.X_world_tcp @ _HALF_TURN]


def least_widths(widths: Floats, pose_index: int) -> Floats:
    return np.asarray(np.maximum(widths - WIDTH_DOUBT * (pose_index == NO_POSE), 0))


def ranked(grasps: list[Grasp]) -> list[Grasp]:
    return sorted(grasps, key=lambda grasp: (bool(grasp.refusal), -grasp.score))


def alike(X_world_tcps: Floats, X_world_tcp: Transform) -> Mask:
    """Whether each grasp is so like this one that it would succeed or fail with it."""
    near = np.linalg.norm(X_world_tcps[..., :3, 3] - X_world_tcp[:3, 3], axis=-1) < ALIKE_DISTANCE
    closing, approach = (X_world_tcps[..., :3, axis] @ X_world_tcp[:3, axis] for axis in (1, 2))
    return np.asarray(near & (np.abs(closing) > ALIKE_COSINE) & (approach > ALIKE_COSINE))
