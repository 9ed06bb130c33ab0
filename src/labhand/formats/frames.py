"""One camera frame from its files, in metres and without distortion."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labhand.formats.cameras import load_camera
from labhand.formats.images import depth_scale_of, in_metres, load_mask, load_picture, load_raw_depth
from labhand.geometry.arrays import Depth, Mask, Picture
from labhand.geometry.boxes import Box, mask_of_boxes
from labhand.geometry.camera import Intrinsics


@dataclass(frozen=True, eq=False)
class Frame:
    depth: Depth
    intrinsics: Intrinsics
    depth_scale: float
    """Metres in one unit of the depth file, as given or inferred."""
    rgb: Picture | None
    mask: Mask | None
    """The union of the masks and boxes."""


def load_frame(
    depth: Path,
    camera: Path,
    depth_scale: float | None = None,
    rgb: Path | None = None,
    masks: Sequence[Path] = (),
    boxes: Sequence[Box] = (),
) -> Frame:
    values = load_raw_depth(depth)
    calibration = load_camera(camera, depth, values.shape)
    intrinsics, undo = calibration.intrinsics, calibration.distortion.undo
    # A BOP camera's scale is for the data set's integer images; a float image is a conversion, in a unit of its own.
    if depth_scale is None and values.dtype.kind != "f":
        depth_scale = calibration.depth_scale
    scale = depth_scale_of(values, depth, depth_scale)
    mask = mask_of_boxes(boxes, values.shape)
    for path in masks:
        mask |= load_mask(path, values.shape)
    return Frame(
        depth=undo(in_metres(values, scale), intrinsics),
        intrinsics=intrinsics,
        depth_scale=scale,
        rgb=undo(load_picture(rgb, values.shape), intrinsics) if rgb else None,
        mask=undo(mask, intrinsics) if masks or boxes else None,
    )
