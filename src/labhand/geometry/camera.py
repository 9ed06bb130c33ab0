"""The pinhole camera: x right, y down, z forward, with pixel centres at whole coordinates."""

from dataclasses import dataclass

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Ints


@dataclass(frozen=True)
class Intrinsics:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def lens(self) -> tuple[float, float, float, float]:
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    @property
    def matrix(self) -> Floats:
        """OpenCV's and ROS's K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=float)

    def binned(self, factor: int) -> "Intrinsics":
        """The camera whose pixels are blocks of factor × factor of these; leftover rows and columns are dropped."""
        cx, cy = (self.cx + 0.5) / factor - 0.5, (self.cy + 0.5) / factor - 0.5
        return Intrinsics(self.width // factor, self.height // factor, self.fx / factor, self.fy / factor, cx, cy)

    def cropped(self, left: int, top: int, width: int, height: int) -> "Intrinsics":
        return Intrinsics(width, height, self.fx, self.fy, self.cx - left, self.cy - top)

    def project(self, points_camera: Floats) -> Floats:
        """Pixel coordinates (column, row) of points in the camera's frame."""
        return points_camera[..., :2] / points_camera[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, depth: Depth) -> Floats:
        """Height × width × 3 points in the camera's frame; holes land on the origin."""
        x = (np.arange(self.width, dtype=np.float32) - self.cx) / self.fx
        y = (np.arange(self.height, dtype=np.float32) - self.cy) / self.fy
        return np.stack([depth * x, depth * y[:, None], depth], axis=-1)

    def unproject_pixels(self, rows: Ints, columns: Ints, depths: Floats) -> Floats:
        fx, fy, cx, cy = self.lens
        return np.column_stack([(columns - cx) / fx * depths, (rows - cy) / fy * depths, depths])


def strided(depth: Depth, lens: Intrinsics, stride: int) -> tuple[Depth, Intrinsics]:
    """One pixel in `stride`, each way. It stands at its block's corner, where a `binned` one stands in the middle."""
    kept = np.ascontiguousarray(depth[::stride, ::stride])
    return kept, Intrinsics(*kept.shape[::-1], *(value / stride for value in lens.lens))
