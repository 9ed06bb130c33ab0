"""The poses of known parts in a depth image, from their meshes alone."""

from labhand.perception.pose.estimate import PoseEstimate
from labhand.perception.pose.estimator import DEFAULT_MIN_SCORE, Box, PoseEstimator

__all__ = ["DEFAULT_MIN_SCORE", "Box", "PoseEstimate", "PoseEstimator"]
