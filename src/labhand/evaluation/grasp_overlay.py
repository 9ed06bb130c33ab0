"""A picture of what the robot saw and the grasp that it chose."""

import itertools
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from labhand.cell.schema import Fixture
from labhand.devices.protocols import Frame
from labhand.evaluation.overlay import draw_poses, shade_depth
from labhand.geometry.arrays import Ints, Picture
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, invert
from labhand.grasping.grasp import Grasp
from labhand.motion.jaws import CUP_RADIUS
from labhand.perception.pose import PoseEstimate

_PAD = np.array([(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, -1), (-1, 0, 1)]) * 0.009
_CUP = CUP_RADIUS * np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.linspace(0, 2 * np.pi, 17)])
REFUSALS_DRAWN = 6


def draw_look(
    frame: Frame,
    poses: Sequence[PoseEstimate],
    parts: Mapping[str, Mesh],
    grasp: Grasp | None,
    refused: Sequence[Grasp] = (),
) -> Picture:
    """The depth image with the estimated parts, the chosen grasp in red, and the best refused ones in black."""
    picture = draw_poses(shade_depth(frame.depth), frame.intrinsics, poses, parts)
    for other in sorted(refused, key=lambda other: -other.score)[:REFUSALS_DRAWN]:
        cv2.polylines(picture, _outline(frame, other)[:2], False, (20, 20, 20), 1, cv2.LINE_AA)
    if grasp is not None:
        draw_grasp(picture, frame, grasp)
    return picture


def draw_grasp(picture: Picture, frame: Frame, grasp: Grasp) -> None:
    for colour, thickness in (((255, 255, 255), 4), ((225, 20, 20), 2)):
        cv2.polylines(picture, _outline(frame, grasp), False, colour, thickness, cv2.LINE_AA)


def _outline(frame: Frame, grasp: Grasp) -> list[Ints]:
    side, back = np.array([0, grasp.opening / 2, 0]), np.array([0, 0, -0.04])
    strokes = [_PAD + side, _PAD - side, np.array([side, side + back, back - side, -side])]
    X_camera_tcp = invert(frame.X_world_camera) @ grasp.X_world_tcp
    pixels = [
        frame.intrinsics.project(apply(X_camera_tcp, stroke)) for stroke in (strokes if grasp.opening else [_CUP])
    ]
    return [np.rint(line).astype(np.int32) for line in pixels]


def cropped_to(picture: Picture, frame: Frame, fixture: Fixture) -> Picture:
    """The part of a picture of this frame that shows a bin, enlarged to the picture's width."""
    x, y, z = fixture.size
    corners = np.array(list(itertools.product((-x / 2, x / 2), (-y / 2, y / 2), (0, z))))
    pixels = frame.intrinsics.project(apply(invert(frame.X_world_camera) @ fixture.pose.matrix, corners))
    (left, top), (right, bottom) = np.clip([pixels.min(axis=0) - 12, pixels.max(axis=0) + 12], 0, 4096).astype(int)
    crop = picture[top:bottom, left:right]
    if min(crop.shape[:2]) < 50:
        return picture
    scale = min(picture.shape[1], 800) / crop.shape[1]
    return np.asarray(cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC), np.uint8)
