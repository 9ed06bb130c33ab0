"""Images, clouds and lenses from `sensor_msgs`. A message may be rclpy's or a bag reader's."""

import io
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from labhand.errors import InputError
from labhand.formats.images import SATURATED, check_size, decoded_by_opencv
from labhand.formats.rvl import decode_rvl
from labhand.geometry.arrays import Depth, Picture
from labhand.geometry.camera import Intrinsics
from labhand.geometry.distortion import Distortion

DEPTHS = ("32FC1", "16UC1", "mono16")
COLOURS = ("rgb8", "bgr8", "rgba8", "bgra8")
LAYOUTS = {
    "32FC1": ("f4", 1),
    "16UC1": ("u2", 1),
    "mono16": ("u2", 1),
    "mono8": ("u1", 1),
    **{encoding: ("u1", len(encoding) - 1) for encoding in COLOURS},
}
MILLIMETRE = 0.001
_DEPTH_HEADER = struct.Struct("<iff")


@dataclass(frozen=True)
class Lens:
    intrinsics: Intrinsics
    distortion: Distortion

    def undo(self, image: NDArray[Any]) -> NDArray[Any]:
        return self.distortion.undo(image, self.intrinsics)


def seconds_of(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def stamp_of(message: Any) -> float:
    return seconds_of(message.header.stamp)


def lens_of(info: Any, rectified: bool = False) -> Lens:
    """A CameraInfo describes the raw image by K and D, and the rectified one by P. ROS 1 writes them in capitals."""
    K, D, P = (list(map(float, getattr(info, name if hasattr(info, name) else name.upper()))) for name in "kdp")
    rectified = rectified and P[0] > 0
    fx, fy, cx, cy = (P[0], P[5], P[2], P[6]) if rectified else (K[0], K[4], K[2], K[5])
    if not (fx > 0 and fy > 0 and np.isfinite([fx, fy, cx, cy, *D]).all()):
        raise InputError("the camera_info has no focal length; calibrate the camera")
    lens, roi = Intrinsics(info.width, info.height, fx, fy, cx, cy), info.roi
    if roi.width and roi.height:
        lens = lens.cropped(roi.x_offset, roi.y_offset, roi.width, roi.height)
    if max(info.binning_x, 1) != max(info.binning_y, 1):
        raise InputError("the camera_info bins rows and columns differently, which is not supported")
    distortion = Distortion() if rectified else Distortion(info.distortion_model or "plumb_bob", tuple(D))
    return Lens(lens.binned(info.binning_x) if info.binning_x > 1 else lens, distortion or Distortion())


def is_rectified(topic: str) -> bool:
    """By image_pipeline's names, such as image_rect_raw."""
    return "image_rect" in topic or "/rect/" in topic


def is_compressed(image: Any) -> bool:
    return hasattr(image, "format")


def encoding_of(image: Any) -> str:
    """Of an Image, or of what a CompressedImage holds."""
    if not is_compressed(image):
        return str(image.encoding)
    encoding, separator, _ = image.format.partition(";")
    return str(encoding.strip()) if separator else "bgr8"


def shape_of(image: Any) -> tuple[int, ...]:
    return _decompressed(image).shape[:2] if is_compressed(image) else (image.height, image.width)


def pixels_of(image: Any, encodings: Sequence[str], shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    if (encoding := encoding_of(image)) not in encodings:
        raise InputError(f"an image is encoded as {encoding!r} where {' or '.join(encodings)} is needed")
    pixels = _decompressed(image) if is_compressed(image) else _unpadded(image)
    if shape not in (None, pixels.shape[:2]):
        raise InputError(f"an image has {len(pixels)} × {pixels.shape[1]} pixels where the camera has {shape}")
    return pixels


def depth_of(image: Any, lens: Intrinsics, scale: float | None = None) -> Depth:
    """By REP 118 integers are millimetres and floats metres, unless `scale` gives the metres in one unit."""
    pixels = pixels_of(image, DEPTHS, (lens.height, lens.width))
    if pixels.ndim != 2 or pixels.dtype.itemsize == 1:
        raise InputError("a depth image was compressed to 8 bits; record it raw or as compressedDepth")
    whole = pixels.dtype.kind == "u"
    metres: Depth = np.multiply(pixels, scale or depth_scale_of(image), dtype=np.float32)
    measured = pixels < SATURATED if whole else (metres > 0) & (metres < np.inf)
    np.copyto(metres, 0, where=~measured)
    return metres


def depth_scale_of(image: Any) -> float:
    return 1.0 if encoding_of(image) == "32FC1" else MILLIMETRE


def colour_of(image: Any, lens: Intrinsics) -> Picture:
    pixels = pixels_of(image, COLOURS, (lens.height, lens.width))
    if pixels.ndim != 3 or pixels.dtype != np.uint8:
        raise InputError("a compressed image does not hold the colours that its format names")
    # image_transport converts to BGR for JPEG and PNG, but not for TIFF.
    converted = is_compressed(image) and "tiff compressed" not in image.format
    swapped = "compressed rgb" not in image.format if converted else encoding_of(image).startswith("bgr")
    return np.ascontiguousarray(pixels[..., 2::-1] if swapped else pixels[..., :3])


def rows_of(data: Any, height: int, step: int, used: int) -> NDArray[np.uint8]:
    """The bytes of each row, without its padding."""
    if not 0 < used <= step or not 0 < len(data) == height * step:
        raise InputError("an image's data does not match its height, width and step")
    return np.ascontiguousarray(np.frombuffer(data, np.uint8).reshape(height, step)[:, :used])


def _unpadded(image: Any) -> NDArray[Any]:
    kind, channels = LAYOUTS[image.encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + kind)
    check_size((image.width, image.height), "an image")
    pixels = rows_of(image.data, image.height, image.step, image.width * channels * dtype.itemsize).view(dtype)
    return pixels.reshape(image.height, image.width, channels) if channels > 1 else pixels


def _decompressed(image: Any) -> NDArray[Any]:
    data = bytes(image.data)
    if "compressedDepth" not in image.format:
        return _decoded_picture(data)
    if len(data) < _DEPTH_HEADER.size + 8:
        raise InputError("a compressedDepth image is empty")
    _, numerator, offset = _DEPTH_HEADER.unpack_from(data)
    if image.format.endswith("rvl"):
        width, height = struct.unpack_from("<II", data, _DEPTH_HEADER.size)
        check_size((width, height), "an image")
        counts = decode_rvl(data[_DEPTH_HEADER.size + 8 :], width * height).reshape(height, width)
    else:
        counts = _decoded_picture(data[_DEPTH_HEADER.size :])
    if encoding_of(image) != "32FC1":
        return counts
    # Floats are stored as quantised inverse depth.
    with np.errstate(all="ignore"):
        return np.where(counts > 0, numerator / (counts.astype(np.float32) - offset), np.float32(0))


def _decoded_picture(data: bytes) -> NDArray[Any]:
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF")) as header:
            check_size(header.size, "an image")
        return decoded_by_opencv(data)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise InputError("a compressed image is damaged, or is not PNG, JPEG or TIFF") from None
