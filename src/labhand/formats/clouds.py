"""An organised PointCloud2 as the depth image that it was made from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labhand.errors import InputError
from labhand.formats.images import check_size
from labhand.formats.sensor_messages import rows_of
from labhand.geometry.arrays import Depth, Floats, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import transform

X_BODY_OPTICAL = transform([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
"""ZED's clouds have x forward and z up."""
EXACT, DISTORTED = 0.3, 0.03
"""How far points may lie from a pinhole's rays: in pixels to be kept in place, and in widths to be moved."""
_SAMPLES = 4000
_FLOATS = {7: "f4", 8: "f8"}


@dataclass(frozen=True, eq=False)
class CloudImage:
    depth: Depth
    intrinsics: Intrinsics
    rgb: Picture | None
    X_cloud_camera: Transform


def image_of(cloud: Any) -> CloudImage:
    """The lens is fitted to the points, since a driver's cloud need not have the size of its camera_info."""
    if cloud.height < 2:
        raise InputError("a point cloud is not organised in rows; record the depth image, or ask for an ordered cloud")
    check_size((cloud.width, cloud.height), "a point cloud")
    rows = rows_of(cloud.data, cloud.height, cloud.row_step, cloud.width * cloud.point_step)
    records, fields = rows.reshape(cloud.height, cloud.width, -1), {field.name: field for field in cloud.fields}
    order = ">" if cloud.is_bigendian else "<"
    if not all(axis in fields and fields[axis].datatype in _FLOATS for axis in "xyz"):
        raise InputError("a point cloud needs float fields x, y and z")
    x, y, z = (_field(records, fields[axis], order + _FLOATS[fields[axis].datatype]) for axis in "xyz")
    rgb = None
    if packed := fields.get("rgb") or fields.get("rgba"):
        rgb = np.stack([_field(records, packed, order + "u4") >> bits for bits in (16, 8, 0)], -1).astype(np.uint8)

    measured = np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (z != 0))
    if np.count_nonzero(measured.any(axis=0)) < 4 or np.count_nonzero(measured.any(axis=1)) < 4:
        width, height = cloud.width, cloud.height
        any_lens = Intrinsics(width, height, width, width, width / 2, height / 2)
        return CloudImage(np.zeros(z.shape, np.float32), any_lens, rgb, np.eye(4))
    for X_cloud_camera, axes in ((np.eye(4), (x, y, z)), (X_BODY_OPTICAL, (-y, -z, x))):
        ahead = measured & (axes[2] > 0)
        if 2 * np.count_nonzero(ahead) < np.count_nonzero(measured):
            continue
        lens, error = _fitted_lens(axes, ahead)
        if error < EXACT:
            return CloudImage(np.where(ahead, axes[2], 0).astype(np.float32), lens, rgb, X_cloud_camera)
        if error < DISTORTED * lens.width:
            return CloudImage(*_projected(np.stack(axes, -1)[ahead], lens, rgb, ahead), X_cloud_camera)
    raise InputError(f"the point cloud is in {cloud.header.frame_id!r}, which is not the frame of its camera")


def _field(records: NDArray[np.uint8], field: Any, kind: str) -> NDArray[Any]:
    end = field.offset + np.dtype(kind).itemsize
    if end > records.shape[2]:
        raise InputError(f"the field {field.name} of a point cloud lies outside its point_step")
    return records[..., field.offset : end].view(kind)[..., 0]


def _fitted_lens(axes: tuple[NDArray[Any], ...], ahead: NDArray[np.bool_]) -> tuple[Intrinsics, float]:
    """Also how many pixels most of the points are off."""
    indices = np.flatnonzero(ahead)
    rows, columns = np.divmod(indices[np.linspace(0, len(indices) - 1, _SAMPLES).astype(int)], ahead.shape[1])
    x, y, z = (axis[rows, columns].astype(float) for axis in axes)
    fits, errors = [], []
    for slopes, pixels in ((x / z, columns), (y / z, rows)):
        terms = np.column_stack([slopes, np.ones(len(slopes))])
        fits.append(np.linalg.lstsq(terms, pixels)[0])
        errors.append(np.quantile(np.abs(terms @ fits[-1] - pixels), 0.95))
    (fx, cx), (fy, cy) = np.round(fits, 4).tolist()
    return Intrinsics(ahead.shape[1], len(ahead), fx, fy, cx, cy), float(max(errors)) if min(fx, fy) > 0 else np.inf


def _projected(
    points: Floats, lens: Intrinsics, rgb: Picture | None, ahead: NDArray[np.bool_]
) -> tuple[Depth, Intrinsics, Picture | None]:
    pixels = np.rint(lens.project(points))
    inside = ((pixels >= 0) & (pixels < (lens.width, lens.height))).all(axis=1)
    columns, rows = pixels[inside].astype(int).T
    depth, moved = np.zeros(ahead.shape, np.float32), None
    depth[rows, columns] = points[inside, 2]
    if rgb is not None:
        moved = np.zeros_like(rgb)
        moved[rows, columns] = rgb[ahead][inside]
    return depth, lens, moved
