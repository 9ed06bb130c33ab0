"""A picture of what the robot saw and the grasp that it chose."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from labhand.devices.protocols import Frame
from labhand.evaluation.overlay import draw_poses, shade_depth
from labhand.geometry.arrays import Picture
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, invert
from labhand.grasping.grasp import Grasp
from labhand.perception.pose import PoseEstimate

_PAD = np.array([(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, -1), (-1, 0, 1)]) * 0.009


def draw_look(frame: Frame, poses: Sequence[PoseEstimate], parts: Mapping[str, Mesh], grasp: Grasp | None) -> Picture:
    """The depth image with the estimated parts, and the open fingers in red."""
    picture = draw_poses(shade_depth(frame.depth), frame.intrinsics, poses, parts)
    if grasp is not None:
        side, back = np.array([0, grasp.opening / 2, 0]), np.array([0, 0, -0.04])
        strokes = [_PAD + side, _PAD - side, np.array([side, side + back, back - side, -side])]
        X_camera_tcp = invert(frame.X_world_camera) @ grasp.X_world_tcp
        lines = [np.rint(frame.intrinsics.project(apply(X_camera_tcp, stroke))).astype(np.int32) for stroke in strokes]
        for colour, thickness in (((255, 255, 255), 4), ((225, 20, 20), 2)):
            cv2.polylines(picture, lines, False, colour, thickness, cv2.LINE_AA)
    return picture
