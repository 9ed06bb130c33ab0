"""The cloth competition's episode folders. Its frames for the arms' bases and the TCP end here."""

import itertools
import json
import math
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field
from scipy.spatial.transform import Rotation

from labhand.errors import InputError
from labhand.folders import new_folder
from labhand.formats.cameras import load_camera
from labhand.formats.documents import checked, read_document
from labhand.formats.files import writing_to
from labhand.formats.images import depth_scale_of, in_metres, load_picture, load_raw_depth
from labhand.geometry.arrays import Depth, Floats, Mask, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import apply, from_xyz_rpy, invert, transform

SIDES = ("left", "right")
START, RESULT = "observation_start", "observation_result"
DEPTH_FILE, COLOUR_FILE, MASK_FILE = "depth_map.tiff", "image_left.png", "mask.png"
NEEDED_FILES = (
    DEPTH_FILE,
    "camera_intrinsics.json",
    "camera_pose_in_world.json",
    *(f"arm_{side}_{what}.json" for side in SIDES for what in ("joints", "pose_in_world", "tcp_pose_in_world")),
)
X_TCP_THEIRS = from_xyz_rpy((0, 0, 0.175 - 0.1552), (0, 0, math.pi / 2))
"""Their TCP lies at the fingertips and opens along x."""
X_BASE_CONTROLLER = from_xyz_rpy((0, 0, 0), (0, 0, math.pi))
STEREO_BASELINE = 0.12
LARGEST_JSON_BYTES = 1_000_000

_Metres = Annotated[float, Field(ge=-20, le=20, strict=True)]
_Radians = Annotated[float, Field(ge=-6.3, le=6.3, strict=True)]


class _Position(BaseModel):
    x: _Metres
    y: _Metres
    z: _Metres


class _Rotation(BaseModel):
    roll: _Radians
    pitch: _Radians
    yaw: _Radians


class _Pose(BaseModel):
    position_in_meters: _Position
    rotation_euler_xyz_in_radians: _Rotation


class _Joints(BaseModel):
    values: Annotated[list[_Radians], Field(min_length=6, max_length=6)]


@dataclass(frozen=True, eq=False)
class ArmState:
    joints: Floats
    X_world_base: Transform
    X_world_tcp: Transform


@dataclass(frozen=True, eq=False)
class Observation:
    depth: Depth
    intrinsics: Intrinsics
    X_world_camera: Transform
    arms: Mapping[str, ArmState]
    """By side."""
    rgb: Picture | None = None


def observation_folder(path: Path, which: str) -> Path:
    """`path` is an observation's folder, or an episode's, of which the observation `which` is meant."""
    if not path.is_dir():
        raise InputError(f"no folder at {path}; give an observation's folder, or an episode's")
    return path / which if any((path / name).is_dir() for name in (START, RESULT)) else path


def load_observation(folder: Path) -> Observation:
    if missing := [name for name in NEEDED_FILES if not (folder / name).is_file()]:
        raise InputError(f"{folder} lacks {', '.join(missing)}; an observation needs its depth map and JSON files")
    values = load_raw_depth(folder / DEPTH_FILE)
    depth = in_metres(values, depth_scale_of(values[::8, ::8], folder / DEPTH_FILE))
    arms = {
        side: ArmState(
            np.array(_read(_Joints, folder / f"arm_{side}_joints.json").values),
            _load_pose(folder / f"arm_{side}_pose_in_world.json") @ X_BASE_CONTROLLER,
            load_grasp(folder / f"arm_{side}_tcp_pose_in_world.json"),
        )
        for side in SIDES
    }
    return Observation(
        depth,
        load_camera(folder / "camera_intrinsics.json", folder / DEPTH_FILE, depth.shape).intrinsics,
        _load_pose(folder / "camera_pose_in_world.json"),
        arms,
        load_picture(folder / COLOUR_FILE, depth.shape) if (folder / COLOUR_FILE).is_file() else None,
    )


def load_grasp(path: Path) -> Transform:
    return _load_pose(path) @ invert(X_TCP_THEIRS)


def grasp_document(X_world_tcp: Transform) -> dict[str, Any]:
    """Of the gripper's two ways round, the one with y downwards, as in the competition's own grasps."""
    X = X_world_tcp @ X_TCP_THEIRS
    return _pose_document(X if X[2, 1] <= 0 else X * (-1, -1, 1, 1))


def save_episode(
    parent: Path,
    start: Observation,
    X_world_tcp: Transform,
    sketch: Picture,
    result: Observation,
    mask: Mask,
    area: float,
) -> Path:
    """Into the first sample folder that is free. `sketch` shows the grasp; `mask` and `area` are the result's."""
    with new_episode(parent, (f"sample_{number:06}" for number in itertools.count())) as folder:
        _save_observation(folder / START, start)
        (folder / "grasp").mkdir()
        _write(folder / "grasp" / "grasp_pose.json", grasp_document(X_world_tcp))
        Image.fromarray(sketch).save(folder / "grasp" / "frontal_image_grasp.jpg")
        _save_observation(folder / RESULT, result)
        Image.fromarray(mask.astype(np.uint8) * 255).save(folder / RESULT / MASK_FILE)
        _write(folder / RESULT / "result.json", {"coverage": area})
    return folder


@contextmanager
def new_episode(parent: Path, names: Iterable[str]) -> Iterator[Path]:
    """A folder to fill. Half an episode would trip the organisers' reader, so a failure leaves none."""
    with writing_to(parent):
        folder = new_folder(parent, names)
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder)
            raise


def _read(schema: type[Any], path: Path) -> Any:
    return checked(schema, read_document(path, LARGEST_JSON_BYTES), path)


def _write(path: Path, document: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(document, indent=4))


def _load_pose(path: Path) -> Transform:
    position, rotation = _read(_Pose, path).model_dump().values()
    return from_xyz_rpy(list(position.values()), list(rotation.values()))


def _pose_document(X: Transform) -> dict[str, Any]:
    angles = Rotation.from_matrix(X[:3, :3]).as_euler("xyz", suppress_warnings=True).tolist()
    return {
        "position_in_meters": dict(zip("xyz", X[:3, 3].tolist(), strict=True)),
        "rotation_euler_xyz_in_radians": dict(zip(("roll", "pitch", "yaw"), angles, strict=True)),
    }


def _save_observation(folder: Path, observation: Observation) -> None:
    import trimesh

    folder.mkdir()
    depth, lens = observation.depth, observation.intrinsics
    documents = {
        "camera_intrinsics": {
            "image_resolution": {"width": lens.width, "height": lens.height},
            "focal_lengths_in_pixels": {"fx": lens.fx, "fy": lens.fy},
            "principal_point_in_pixels": {"cx": lens.cx, "cy": lens.cy},
        },
        "camera_pose_in_world": _pose_document(observation.X_world_camera),
        "right_camera_pose_in_left_camera": _pose_document(transform(translation=(STEREO_BASELINE, 0, 0))),
    }
    for side, arm in observation.arms.items():
        documents[f"arm_{side}_joints"] = {"values": arm.joints.tolist()}
        documents[f"arm_{side}_pose_in_world"] = _pose_document(arm.X_world_base @ X_BASE_CONTROLLER)
        documents[f"arm_{side}_tcp_pose_in_world"] = _pose_document(arm.X_world_tcp @ X_TCP_THEIRS)
    for name, document in documents.items():
        _write(folder / f"{name}.json", document)
    preview = np.where(depth > 0, np.clip(255 * (3 - depth) / 2.3, 0, 255), 0).astype(np.uint8)
    rgb = np.dstack([preview] * 3) if observation.rgb is None else observation.rgb
    images: dict[str, Depth | Picture] = {
        DEPTH_FILE: depth,
        "confidence_map.tiff": np.where(depth > 0, 0, 100).astype(np.float32),
        "depth_image.jpg": preview,
        COLOUR_FILE: rgb,
        "image_right.png": _right_view(rgb, depth, lens),
    }
    for name, pixels in images.items():
        Image.fromarray(pixels).save(folder / name, compress_level=1)
    points = apply(observation.X_world_camera, lens.unproject(depth).reshape(-1, 3))
    trimesh.PointCloud(points, rgb.reshape(-1, 3)).export(folder / "point_cloud.ply")  # type: ignore[no-untyped-call]


def _right_view(rgb: Picture, depth: Depth, lens: Intrinsics) -> Picture:
    """The organisers' reader wants a right image. This is the left one, shifted by each pixel's disparity."""
    rows, columns = np.nonzero(depth)
    shifted = np.rint(columns - lens.fx * STEREO_BASELINE / depth[rows, columns]).astype(int)
    view = np.zeros_like(rgb)
    # Of two pixels that land together, the one from further right is the nearer, and it is written last.
    view[rows[shifted >= 0], shifted[shifted >= 0]] = rgb[rows, columns][shifted >= 0]
    return view
