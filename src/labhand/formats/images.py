"""Depth images (16-bit PNG, float TIFF, NPY), pictures and masks."""

import math
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, TiffImagePlugin

from labhand.errors import InputError
from labhand.geometry.arrays import Depth, Mask, Picture

MOST_PIXELS = 4096 * 4096
PLAUSIBLE_METRES = (0.03, 20.0)
"""For the median of a depth image."""
SATURATED = 65535
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM")
"""Pillow would hand some others to outside programs."""
_OTHER_KINDS = (".exr", ".npz", ".raw", ".bin", ".mat", ".csv", ".pcd", ".ply")


def load_raw_depth(path: Path) -> NDArray[Any]:
    """Height × width values as stored, with 0 for holes."""
    values = _read(path)
    if values.ndim > 2:
        values = values.squeeze()
    if values.ndim == 3 and values.shape[2] in (2, 3, 4):
        raise InputError(
            f"{path} is a colour image ({values.shape[2]} channels), not depth: "
            "give the camera's depth image, as 16-bit PNG, float TIFF or NPY"
        )
    if values.ndim != 2 or values.dtype.kind not in "uifb":
        raise InputError(f"{path} holds {values.dtype} values of shape {values.shape}, not one depth for each pixel")
    if values.dtype.itemsize == 1:
        raise InputError(f"{path} has only 8 bits a pixel, so it is a preview or a mask: give 16-bit or float depth")
    holes = ~np.isfinite(values) | (values < 0) | (values == np.float32(SATURATED))
    if values.dtype.kind == "u":
        holes |= values == np.iinfo(values.dtype).max
    return np.where(holes, 0, values)


def depth_scale_of(values: NDArray[Any], path: Path, given: float | None = None) -> float:
    """Metres in one unit: as given, else millimetres for integers, and for floats metres or millimetres by range."""
    if not values.any():
        raise InputError(f"{path} holds no depth: every pixel is 0, NaN or infinite")
    median = float(np.median(values[values > 0]))
    scales = (given,) if given is not None else (1.0, 0.001) if values.dtype.kind == "f" else (0.001,)
    for scale in scales:
        if PLAUSIBLE_METRES[0] <= median * scale <= PLAUSIBLE_METRES[1]:
            return scale
    raise InputError(
        f"at a depth scale of {scales[0]:g}, the scene in {path} would be {median * scales[0]:.3g} m away. "
        "Set --depth-scale to the metres in one unit of the image: 0.001 for millimetres, 0.0001 for tenths"
    )


def in_metres(values: NDArray[Any], scale: float) -> Depth:
    return np.asarray(values * np.float64(scale), np.float32)


def load_picture(path: Path, shape: tuple[int, ...]) -> Picture:
    """A colour image that is registered to a depth image of that `shape`."""
    return _of_shape(_read(path, "RGB"), shape, path)


def load_mask(path: Path, shape: tuple[int, ...]) -> Mask:
    """True where the image is not black."""
    values = _of_shape(_read(path), shape, path)
    # JPEG leaves faint ripples around every edge.
    values = values > values.max() / 2 if path.suffix.lower() in (".jpg", ".jpeg") else values != 0
    if values.ndim == 2:
        return np.asarray(values)
    opaque = values[..., -1] if values.shape[2] in (2, 4) else True
    return np.asarray(values[..., : 3 if values.shape[2] > 2 else 1].any(axis=2) & opaque)


def save_picture(path: Path, picture: Picture) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(path, compress_level=3)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"cannot write the picture {path}: {error}") from error


def _of_shape(values: NDArray[Any], shape: tuple[int, ...], path: Path) -> NDArray[Any]:
    if values.shape[:2] != shape[:2]:
        raise InputError(
            f"{path} is {'×'.join(map(str, values.shape[1::-1]))} but the depth image is {shape[1]}×{shape[0]}: "
            "it must be registered to the depth, pixel for pixel"
        )
    return values


def _read(path: Path, mode: str | None = None) -> NDArray[Any]:
    if not path.is_file():
        raise InputError(f"no image file at {path}")
    if path.suffix.lower() in _OTHER_KINDS:
        raise InputError(f"{path} is not an image that labhand reads: save it as PNG, TIFF or NPY")
    try:
        if path.suffix.lower() == ".npy" and mode is None:
            values = np.lib.format.open_memmap(path, mode="r")
            check_size(values.shape[1::-1], path)
            if values.size > 4 * MOST_PIXELS or values.itemsize > 8:
                raise InputError(f"{path} holds {values.dtype} values of shape {values.shape}; save one image a file")
            return np.array(values)
        if path.suffix.lower() in (".tif", ".tiff") and mode is None:
            return _read_tiff(path)
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            check_size(image.size, path)
            if mode and image.mode == "I;16":
                return np.dstack([(np.array(image) >> 8).astype(np.uint8)] * 3)
            if image.format == "PPM" and image.mode == "I":
                # Pillow would stretch the counts to fill 16 bits.
                return decoded_by_opencv(path.read_bytes())
            return np.array(image.convert(mode or "RGBA") if mode or image.mode == "P" else image)
    except InputError:
        raise
    except Exception as error:  # The decoders fail on damaged files in every way there is.
        raise InputError(f"cannot read {path}: it is truncated, damaged or not an image ({error})") from error


def _read_tiff(path: Path) -> NDArray[Any]:
    """Pillow cannot read 64-bit floats, which is how NumPy's default type gets saved."""
    with path.open("rb") as file:
        header = file.read(8)
        tags = TiffImagePlugin.ImageFileDirectory_v2(header + file.read(8) if 43 in header[2:4] else header)
        file.seek(tags.next or 0)
        with warnings.catch_warnings(action="ignore"):
            tags.load(file)
            check_size((int(tags[TiffImagePlugin.IMAGEWIDTH]), int(tags[TiffImagePlugin.IMAGELENGTH])), path)
    return decoded_by_opencv(path.read_bytes())


def decoded_by_opencv(data: bytes) -> NDArray[Any]:
    """As stored, with colours in the order BGR. Check the size first."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if (values := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError("no image could be decoded")
    return values


def check_size(size: tuple[int, ...], source: object) -> None:
    if not 0 < math.prod(size) <= MOST_PIXELS:
        cause = f"over the limit of {MOST_PIXELS // 2**20} megapixels" if all(size) else "which is empty"
        raise InputError(f"{source} is {'×'.join(map(str, size))}, {cause}")
