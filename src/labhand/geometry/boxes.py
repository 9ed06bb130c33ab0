"""Rectangles in an image."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from labhand.errors import InputError
from labhand.geometry.arrays import Mask

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right, bottom, in pixels."""


def mask_of_boxes(boxes: Sequence[Box], shape: tuple[int, ...]) -> Mask:
    height, width = shape[:2]
    mask = np.zeros((height, width), bool)
    for left, top, right, bottom in boxes:
        if not (max(left, 0) + 1 < min(right, width) and max(top, 0) + 1 < min(bottom, height)):
            raise InputError(
                f"the box {left:g} {top:g} {right:g} {bottom:g} covers none of the {width}×{height} image: "
                "give its left, top, right and bottom edges in pixels, not a size or shares of the image"
            )
        mask[round(max(top, 0)) : round(min(bottom, height)), round(max(left, 0)) : round(min(right, width))] = True
    return mask
