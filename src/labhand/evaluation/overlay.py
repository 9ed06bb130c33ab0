"""Pictures of depth images, and of poses on top of them."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from labhand.geometry.arrays import Depth, Picture
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh, face_normals_and_areas
from labhand.geometry.raster import render_patch
from labhand.perception.pose import PoseEstimate

PALETTE = np.array(
    [(0, 200, 90), (255, 150, 0), (40, 140, 255), (240, 60, 160), (0, 210, 220), (240, 220, 0), (170, 110, 255)]
)


def backdrop(depth: Depth, rgb: Picture | None) -> Picture:
    """A new picture to draw on."""
    return shade_depth(depth) if rgb is None else rgb.copy()


def shade_depth(depth: Depth) -> Picture:
    """Grey relief, lit from the upper left and darker with distance; holes are black."""
    measured = np.isfinite(depth) & (depth > 0)
    if not measured.any():
        return np.zeros((*depth.shape, 3), np.uint8)
    near, middle, far = np.quantile(depth[measured], (0.01, 0.5, 0.95))
    filled = np.where(measured, depth, 0).astype(np.float32)
    weight = cv2.GaussianBlur(measured.astype(np.float32), (0, 0), 1.2)
    down, right = np.gradient(
        cv2.GaussianBlur(filled, (0, 0), 1.2) / np.maximum(weight, 1e-6) * depth.shape[1] / middle
    )
    light = (1 + 0.5 * (down + right)) / np.sqrt(1.5 * (1 + down**2 + right**2))
    nearness = np.clip((far - filled) / max(far - near, 1e-6), 0, 1)
    grey = measured * 255 * (0.35 + 0.65 * np.clip(light, 0, 1)) * (0.5 + 0.5 * nearness)
    return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)


def draw_poses(
    picture: Picture, intrinsics: Intrinsics, poses: Sequence[PoseEstimate], parts: Mapping[str, Mesh]
) -> Picture:
    """A copy of the picture with each part tinted, outlined and labelled with its score."""
    result = picture.copy()
    nearest = np.full(picture.shape[:2], np.inf, np.float32)
    owner = np.full(picture.shape[:2], -1, np.int32)
    normals = {name: face_normals_and_areas(parts[name])[0] for name in {pose.part for pose in poses}}
    for index, pose in enumerate(poses):
        patch = render_patch(parts[pose.part], pose.X_camera_part, intrinsics)
        front = (patch.depth > 0) & (patch.depth < nearest[patch.window])
        nearest[patch.window][front], owner[patch.window][front] = patch.depth[front], index
        light = 0.4 + 0.6 * np.abs(normals[pose.part][patch.face[front]] @ pose.X_camera_part[2, :3])
        tint = light[:, None] * PALETTE[index % len(PALETTE)]
        result[patch.window][front] = 0.5 * picture[patch.window][front] + 0.5 * tint
    for index in range(len(poses)):
        outlines, _ = cv2.findContours((owner == index).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(result, outlines, -1, PALETTE[index % len(PALETTE)].tolist(), 1)
    scale = max(0.4, picture.shape[1] / 1600)
    for index, pose in enumerate(poses):
        rows, columns = np.nonzero(owner == index)
        if len(rows):
            place = int(np.median(columns) - 35 * scale), int(np.median(rows) + 10 * scale)
            for shift, colour in ((1, (0, 0, 0)), (0, (255, 255, 255))):
                corner = place[0] + shift, place[1] + shift
                cv2.putText(
                    result, f"{pose.score:.2f}", corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA
                )
    return result
