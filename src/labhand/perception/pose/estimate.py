"""What the estimator and the tracker return."""

from dataclasses import dataclass

from labhand.geometry.arrays import Transform


@dataclass(frozen=True, eq=False)
class PoseEstimate:
    X_camera_part: Transform
    """From the frame of the part's mesh."""
    score: float
    """0 to 1: how well the image bears the pose out."""
    part: str
