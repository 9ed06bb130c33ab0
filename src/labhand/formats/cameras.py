"""Camera files: ROS's and OpenCV's YAML, and the JSON of BOP, RealSense, Open3D and the cloth competition."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, FiniteFloat, PositiveFloat, PositiveInt

from labhand.errors import InputError
from labhand.formats.documents import checked, read_document
from labhand.geometry.camera import Intrinsics
from labhand.geometry.distortion import Distortion
from labhand.validation import refuse_slips

LARGEST_FILE_BYTES = 20_000_000
OFF_CENTRE = 0.1
"""With no stated resolution, a principal point farther than this share from the image's centre is a mismatch."""

_DISTORTION_KEYS = ("distortion_coefficients", "distortion_coeffs", "dist_coeffs", "dist", "coeffs", "d", "D")
_MATRIX_KEYS = ("camera_matrix", "cam_K", "k", "K", "mtx")
_OPTIONAL_KEYS = (
    "distortion_model",
    "radial_distortion_coefficients",
    "tangential_distortion_coefficients",
    "depth_scale",
    "image_width",
    "image_height",
)
_OTHER_KINDS = {
    ".conf": "ZED's factory calibration is for raw images, and its depth is rectified; use the depth's camera_info",
    ".xml": "OpenCV writes the same calibration as YAML if its name ends in .yaml",
}


def _flat(value: Any) -> Any:
    """A matrix may be a list, a list of rows, or ROS's and OpenCV's mapping with `data`."""
    value = value.get("data", value) if isinstance(value, dict) else value
    in_rows = isinstance(value, list) and all(isinstance(row, list) for row in value)
    return [entry for row in value for entry in row] if in_rows else value


Nine = Annotated[list[FiniteFloat], Field(min_length=9, max_length=9)]


@dataclass(frozen=True)
class CameraFile:
    intrinsics: Intrinsics
    distortion: Distortion = field(default_factory=Distortion)
    depth_scale: float | None = None
    """Metres for each count of the depth image, where the file says."""


def _from(*names: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*(AliasPath(*name.split(".")) for name in names)), **options)


class _Common(BaseModel):
    width: PositiveInt | None = _from("image_width", "width", "image_resolution.width", default=None)
    height: PositiveInt | None = _from("image_height", "height", "image_resolution.height", default=None)
    depth_scale: PositiveFloat | None = None
    distortion_model: str = ""
    model: Any = None
    """librealsense's name for it, by word or by number. Others put the camera's make here."""
    fisheye_model: bool = False
    coefficients: Annotated[list[FiniteFloat], BeforeValidator(_flat)] = _from(*_DISTORTION_KEYS, default=[])
    radial_distortion_coefficients: list[FiniteFloat] | None = None
    tangential_distortion_coefficients: list[FiniteFloat] | None = None

    def distortion(self) -> Distortion:
        radial, tangential = self.radial_distortion_coefficients or [], self.tangential_distortion_coefficients or []
        if not radial and not tangential:
            return Distortion(*self._model_and_coefficients())
        radial, tangential = radial + [0.0] * (6 - len(radial)), tangential + [0.0] * (2 - len(tangential))
        return Distortion("rational_polynomial", (*radial[:2], *tangential, *radial[2:]))

    def _model_and_coefficients(self) -> tuple[str, tuple[float, ...]]:
        name, coefficients = (self.distortion_model or str(self.model)).lower(), tuple(self.coefficients)
        if self.fisheye_model or re.search("kannala|fisheye|equidistant|^5$", name):
            # librealsense pads the four to five.
            return "equidistant", coefficients[:4] if coefficients[4:] == (0,) else coefficients
        if re.search("f.?theta|^3$", name) or (self.distortion_model and not re.search("plumb|brown|radtan", name)):
            return name, coefficients
        return "rational_polynomial" if len(coefficients) > 5 else "plumb_bob", coefficients

    def metres_per_count(self) -> float | None:
        """BOP gives millimetres a count, librealsense metres a count and Open3D counts a metre. Their ranges differ."""
        if (scale := self.depth_scale) is None:
            return None
        return scale if scale <= 0.002 else 1 / scale if scale >= 100 else scale / 1000


class _Matrix(BaseModel):
    K: Annotated[Nine, BeforeValidator(_flat)] = _from(*_MATRIX_KEYS)


class _Open3d(BaseModel):
    intrinsic_matrix: Nine
    """Column by column."""


class _Named(BaseModel):
    fx: FiniteFloat = _from("focal_lengths_in_pixels.fx", "fx")
    fy: FiniteFloat = _from("focal_lengths_in_pixels.fy", "fy")
    cx: FiniteFloat = _from("principal_point_in_pixels.cx", "cx", "ppx")
    cy: FiniteFloat = _from("principal_point_in_pixels.cy", "cy", "ppy")


def load_camera(path: Path, image: Path, shape: tuple[int, ...]) -> CameraFile:
    """The camera that took `image`, whose array has that `shape`. Its name picks an entry of a BOP scene."""
    if advice := _OTHER_KINDS.get(path.suffix.lower()):
        raise InputError(f"{path} is not a camera file that labhand reads: {advice}")
    # `ros2 topic echo` prints one message after another.
    content = read_document(path, LARGEST_FILE_BYTES, first_of_many=True)
    bare = _flat(content.split() if isinstance(content, str) else content)
    if not isinstance(content, dict) or not content:
        content = {"K": bare} if isinstance(bare, list) and len(bare) == 9 else {"": None}
    if "rectified.0.fx" in content:
        content = _realsense_entry(content, shape, path)
    beside_image = False
    if all(str(key).isdecimal() for key in content):
        beside_image = image.resolve().parent.parent == path.resolve().parent
        content = _entry_for(image, checked(dict[int, dict[str, Any]], content, path), path)
    _refuse_slips(content, path)
    if content.keys() & set(_MATRIX_KEYS):
        lens = lens_of(checked(_Matrix, content, path).K, path)
    elif "intrinsic_matrix" in content:
        columns = checked(_Open3d, content, path).intrinsic_matrix
        lens = lens_of(columns[::3] + columns[1::3] + columns[2::3], path)
    elif content.keys() & {"focal_lengths_in_pixels", "fx"}:
        named = checked(_Named, content, path)
        lens = lens_of([named.fx, 0, named.cx, 0, named.fy, named.cy, 0, 0, 1], path)
    else:
        raise InputError(
            f"{path} holds no camera: expected camera_matrix (ROS calibration YAML), cam_K or fx (BOP JSON), "
            "or focal_lengths_in_pixels (the cloth competition's JSON)"
        )
    common = checked(_Common, content, path)
    height, width = shape[:2]
    if common.width and common.height:
        if (common.width, common.height) != (width, height):
            raise InputError(
                f"{path} is for a resolution of {common.width}×{common.height}, but {image} is {width}×{height}: "
                "use the intrinsics of the depth stream at that resolution"
            )
    elif not beside_image and max(abs(lens[2] / width - 0.5), abs(lens[3] / height - 0.5)) > OFF_CENTRE:
        raise InputError(
            f"{path} seems to be for another resolution, about {2 * lens[2]:.0f}×{2 * lens[3]:.0f}, but {image} is "
            f"{width}×{height}. If the image is cropped and the file is right, add its width and height to the file"
        )
    return CameraFile(Intrinsics(width, height, *lens), common.distortion(), common.metres_per_count())


def lens_of(K: list[float], path: Path) -> tuple[float, float, float, float]:
    """fx, fy, cx and cy of a row-major camera matrix."""
    if K[6:] != [0, 0, 1] or K[3] != 0 or abs(K[1]) > 0.005 * abs(K[0]):
        raise InputError(f"{path}: the camera matrix must read fx 0 cx 0 fy cy 0 0 1, row by row, but is {K}")
    if min(K[0], K[4]) < 10:
        raise InputError(f"{path}: the focal lengths are {K[0]:g} and {K[4]:g}; they must be calibrated, and in pixels")
    return K[0], K[4], K[2], K[5]


def _refuse_slips(content: dict[Any, Any], path: Path) -> None:
    known = [*_OPTIONAL_KEYS, *_DISTORTION_KEYS, "camera_matrix", "focal_lengths_in_pixels"]
    refuse_slips(content.keys(), known, path)
    for key in map(str, content.keys() - known):
        if re.fullmatch(r"k1|dist(?!ance).*", key, re.IGNORECASE) and content.keys().isdisjoint(_DISTORTION_KEYS):
            raise InputError(f"{path}: {key!r} is unknown; give distortion_coefficients: [k1, k2, p1, p2, k3]")


def _realsense_entry(content: dict[Any, Any], shape: tuple[int, ...], path: Path) -> dict[str, Any]:
    """RealSense Viewer's calibration table, which has the depth stream's lens at each resolution."""
    for number in range(16):
        entry = {key: content.get(f"rectified.{number}.{key}") for key in ("height", "width", "fx", "fy", "ppx", "ppy")}
        if (str(entry["height"]), str(entry["width"])) == tuple(map(str, shape[:2])):
            return entry
    raise InputError(f"{path} has no lens for a resolution of {shape[1]}×{shape[0]}")


def _entry_for(image: Path, entries: dict[int, dict[str, Any]], path: Path) -> dict[str, Any]:
    if image.stem.isdecimal() and int(image.stem) in entries:
        return entries[int(image.stem)]
    first = next(iter(entries.values()))
    if any(entry.get(key) != first.get(key) for entry in entries.values() for key in ("cam_K", "depth_scale")):
        raise InputError(f"{path} holds different cameras by image id, and {image.name} is not named for one of them")
    return first
