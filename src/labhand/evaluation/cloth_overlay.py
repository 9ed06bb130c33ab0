"""A picture of cloth as it was segmented, and of grasps on it."""

from collections.abc import Sequence

import cv2
import numpy as np

from labhand.devices.protocols import Frame
from labhand.evaluation.overlay import backdrop
from labhand.geometry.arrays import Mask, Picture
from labhand.geometry.transforms import apply, invert
from labhand.grasping.cloth.selector import ClothGrasp

_TINT = np.array([0, 200, 90])
_FINGERS = np.array([(0, 0.0425, 0.019), (0, 0.0425, -0.05), (0, -0.0425, -0.05), (0, -0.0425, 0.019)])
_STEM = np.array([(0, 0, -0.05), (0, 0, -0.11)])


def draw_cloth(frame: Frame, mask: Mask, grasps: Sequence[ClothGrasp] = ()) -> Picture:
    """The cloth in green, the first grasp's open fingers in red, and the later grasps as numbered dots."""
    picture = backdrop(frame.depth, frame.rgb)
    picture[mask] = 0.6 * picture[mask] + 0.4 * _TINT
    scale = max(picture.shape[1] // 1000, 1)
    for rank, grasp in reversed(list(enumerate(grasps, start=1))):
        X_camera_tcp = invert(frame.X_world_camera) @ grasp.X_world_tcp
        fingers, stem, [(x, y)] = (
            np.rint(frame.intrinsics.project(apply(X_camera_tcp, points))).astype(np.int32)
            for points in (_FINGERS, _STEM, np.zeros((1, 3)))
        )
        colour = (225, 20, 20) if rank == 1 else (255, 190, 0)
        cv2.circle(picture, (x, y), 3 * scale, colour, -1, cv2.LINE_AA)
        if rank == 1:
            cv2.polylines(picture, [fingers, stem], False, colour, 2 * scale, cv2.LINE_AA)
        else:
            cv2.putText(picture, str(rank), (x + 4 * scale, y), cv2.FONT_HERSHEY_SIMPLEX, 0.4 * scale, colour, scale)
    return picture
