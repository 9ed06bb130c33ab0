"""Checks on the images that a caller hands in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labhand.errors import InputError
from labhand.geometry.arrays import Depth
from labhand.geometry.camera import Intrinsics


def checked_depth(depth: Depth, intrinsics: Intrinsics) -> Depth:
    """Contiguous float32, with 0 for every kind of hole."""
    check_shape("depth image", depth, (intrinsics.height, intrinsics.width))
    if depth.dtype.kind != "f":
        raise InputError(f"the depth image holds {depth.dtype} values: multiply it by its depth scale to get metres")
    if not (np.isfinite(intrinsics.lens).all() and min(intrinsics.fx, intrinsics.fy) > 0):
        raise InputError(f"the camera is not calibrated: {intrinsics}")
    return np.ascontiguousarray(np.where((depth > 0) & (depth < np.inf), depth, 0), np.float32)


def check_shape(name: str, image: NDArray[Any] | None, shape: tuple[int, ...]) -> None:
    if image is not None and image.shape != shape:
        raise InputError(f"the {name} has shape {image.shape}, but the intrinsics call for {shape}")
