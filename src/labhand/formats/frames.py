"""One camera frame from its files, in metres and without distortion."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from labhand.formats.cameras import load_camera
from labhand.formats.images import depth_scale_of, in_metres, load_mask, load_picture, load_raw_depth
from labhand.formats.sensor_messages import Lens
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
    lens = Lens(calibration.intrinsics, calibration.distortion)
    # A BOP camera's scale is for the data set's integer images; a float image is a conversion, in a unit of its own.
    if depth_scale is None and values.dtype.kind != "f":
        depth_scale = calibration.depth_scale
    scale = depth_scale_of(values, depth, depth_scale)
    return Frame(
        depth=lens.undo(in_metres(values, scale)),
        intrinsics=lens.intrinsics,
        depth_scale=scale,
        rgb=lens.undo(load_picture(rgb, values.shape)) if rgb else None,
        mask=load_region(masks, boxes, values.shape, lens),
    )


def load_region(masks: Sequence[Path], boxes: Sequence[Box], shape: tuple[int, ...], lens: Lens | None) -> Mask | None:
    """The union of masks and boxes that were drawn on the raw image."""
    if not masks and not boxes:
        return None
    region = mask_of_boxes(boxes, shape)
    for path in masks:
        region |= load_mask(path, shape)
    return lens.undo(region) if lens else region
