"""The poses of known parts in a depth image, from their meshes alone."""

from labhand.geometry.boxes import Box
from labhand.perception.pose.estimate import PoseEstimate
from labhand.perception.pose.estimator import DEFAULT_MIN_SCORE, PoseEstimator
from labhand.perception.pose.model import PartModel
from labhand.perception.pose.tracker import PoseTracker

__all__ = ["DEFAULT_MIN_SCORE", "Box", "PartModel", "PoseEstimate", "PoseEstimator", "PoseTracker"]
