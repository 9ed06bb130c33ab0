"""Lens distortion, taken out of images so that the rest of the stack can assume a pinhole."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from labhand.errors import InputError
from labhand.geometry.camera import Intrinsics

COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


@dataclass(frozen=True)
class Distortion:
    """As in `sensor_msgs/CameraInfo`."""

    model: str = "plumb_bob"
    coefficients: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self and len(self.coefficients) not in COEFFICIENT_COUNTS.get(self.model, ()):
            known = ", ".join(f"{model} ({counts[-1]})" for model, counts in COEFFICIENT_COUNTS.items())
            raise InputError(
                f"cannot undo the distortion model '{self.model}' with {len(self.coefficients)} coefficients; "
                f"known models are {known}"
            )

    def __bool__(self) -> bool:
        return self.model == "equidistant" or any(self.coefficients)

    def undo(self, image: NDArray[Any], intrinsics: Intrinsics) -> NDArray[Any]:
        """The depth image, picture or mask that a pinhole with the same intrinsics would have taken."""
        if not self:
            return image
        K = intrinsics.matrix
        make_maps = cv2.fisheye.initUndistortRectifyMap if self.model == "equidistant" else cv2.initUndistortRectifyMap
        maps = make_maps(
            K, np.array(self.coefficients), np.eye(3), K, (intrinsics.width, intrinsics.height), cv2.CV_32FC1
        )
        source = image.astype(np.uint8) if image.dtype == bool else image
        # Blending depth across an edge would invent a surface between the two sides.
        blending = cv2.INTER_LINEAR if image.ndim == 3 else cv2.INTER_NEAREST
        return np.asarray(cv2.remap(source, *maps, blending), image.dtype)
