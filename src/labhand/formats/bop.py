"""Data sets in the BOP layout. Their millimetres end here."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, PositiveFloat

from labhand.errors import InputError
from labhand.formats.cameras import Nine, lens_of
from labhand.formats.documents import checked, read_document
from labhand.formats.images import in_metres, load_picture, load_raw_depth
from labhand.formats.meshes import load_mesh
from labhand.geometry.arrays import Depth, Floats, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import from_xyz_rotvec, transform
from labhand.validation import refuse_slips

TARGETS = "test_targets_bop19.json"
STEPS_ABOUT_AXIS = 315
LARGEST_JSON_BYTES = 64_000_000
MOST_SYMMETRIES = 100_000

Three = Annotated[list[FiniteFloat], Field(min_length=3, max_length=3)]


class ImageId(NamedTuple):
    scene: int
    image: int


class _Target(BaseModel):
    scene_id: int
    im_id: int
    obj_id: int
    inst_count: NonNegativeInt


_Targets = Annotated[list[_Target], Field(fail_fast=True)]


class _Camera(BaseModel):
    cam_K: Nine
    depth_scale: PositiveFloat


class _Truth(BaseModel):
    obj_id: int
    cam_R_m2c: Nine
    cam_t_m2c: Three


class _Visibility(BaseModel):
    visib_fract: float


class _Axis(BaseModel):
    axis: Three
    offset: Three


class _ModelInfo(BaseModel, extra="allow"):
    diameter: PositiveFloat
    symmetries_discrete: list[Annotated[list[FiniteFloat], Field(min_length=16, max_length=16)]] = []
    symmetries_continuous: list[_Axis] = []


@dataclass(frozen=True, eq=False)
class ScoringModel:
    mesh: Mesh
    diameter: float
    symmetries: Floats
    """N×4×4, to be applied to the part before its true pose."""


def pose_from_bop(rotation: ArrayLike, millimetres: ArrayLike) -> Transform:
    return transform(np.reshape(rotation, (3, 3)), np.divide(millimetres, 1000))


@dataclass(frozen=True)
class BopDataset:
    root: Path
    split: str
    sensor: str = ""
    """The suffix of names in a data set with several sensors, with its underscore."""

    @staticmethod
    def open(root: Path, split: str | None = None, sensor: str | None = None) -> "BopDataset":
        if not root.is_dir():
            raise InputError(f"no data set at {root}: give the folder that holds models/ and test/")
        folders = sorted(path.name for path in root.iterdir() if path.is_dir() and not path.name.startswith("models"))
        tests = [name for name in folders if name.startswith("test")]
        wanted = [split] if split else ["test", "test_primesense", *(tests if len(tests) == 1 else [])]
        for name in wanted:
            if name in folders:
                return BopDataset(root.resolve(), name, f"_{sensor}" if sensor else "")
        raise InputError(
            f"{root} has no folder {wanted[0]}; choose one with --split: {', '.join(folders) or 'it has none'}"
        )

    def targets(self) -> dict[ImageId, dict[int, int]] | None:
        """How many instances of each object to find in each image; None if the split has no such list."""
        if not self.split.startswith("test") or not (self.root / TARGETS).exists():
            return None
        targets: dict[ImageId, dict[int, int]] = defaultdict(dict)
        for target in _load(_Targets, self.root / TARGETS):
            if target.inst_count:
                targets[ImageId(target.scene_id, target.im_id)][target.obj_id] = target.inst_count
        return dict(sorted(targets.items()))

    def images(self) -> list[ImageId]:
        scenes = sorted(int(path.name) for path in (self.root / self.split).iterdir() if path.name.isdecimal())
        return [
            ImageId(scene, image) for scene in scenes for image in sorted(self._scene_file(scene, "camera", _Camera))
        ]

    def objects(self) -> list[int]:
        return sorted(int(path.stem[4:]) for path in self._models().glob(f"obj_{6 * '[0-9]'}.ply"))

    def mesh(self, number: int) -> Mesh:
        return load_mesh(self._models() / f"obj_{number:06d}.ply", "mm").mesh

    def depth(self, image: ImageId) -> tuple[Depth, Intrinsics]:
        camera = self._entry(image, "camera", _Camera)
        path = self._image_file(image, "depth")
        if path is None:
            raise InputError(f"{self._scene(image.scene)} has no depth image {image.image:06d}: is the download whole?")
        depth = in_metres(load_raw_depth(path), camera.depth_scale / 1000)
        return depth, Intrinsics(depth.shape[1], depth.shape[0], *lens_of(camera.cam_K, self._scene(image.scene)))

    def picture(self, image: ImageId, shape: tuple[int, ...]) -> Picture | None:
        path = self._image_file(image, "rgb")
        return load_picture(path, shape) if path else None

    def true_poses(self, image: ImageId, number: int) -> list[tuple[Transform, float]]:
        """Each instance of an object with its visible share, the most visible first."""
        truths, shares = self._entry(image, "gt", list[_Truth]), self._entry(image, "gt_info", list[_Visibility])
        if len(truths) != len(shares):
            raise InputError(f"{self._scene(image.scene)}: scene_gt and scene_gt_info disagree on image {image.image}")
        instances = [
            (pose_from_bop(truth.cam_R_m2c, truth.cam_t_m2c), share.visib_fract)
            for truth, share in zip(truths, shares, strict=True)
            if truth.obj_id == number
        ]
        return sorted(instances, key=lambda instance: -instance[1])

    def scoring_model(self, number: int) -> ScoringModel:
        folder = self.root / "models_eval" if (self.root / "models_eval").is_dir() else self._models()
        info = _load(dict[int, _ModelInfo], folder / "models_info.json").get(number)
        if info is None:
            raise InputError(f"{folder / 'models_info.json'} has no object {number}")
        source = f"{folder / 'models_info.json'}: {number}"
        refuse_slips({*info.model_fields_set}, _ModelInfo.model_fields, source)
        if not all(any(line.axis) for line in info.symmetries_continuous):
            raise InputError(f"{source}: an axis of symmetry has no direction")
        if len(info.symmetries_discrete) + 1 > MOST_SYMMETRIES / (
            STEPS_ABOUT_AXIS * len(info.symmetries_continuous) or 1
        ):
            raise InputError(f"{source}: there are over {MOST_SYMMETRIES:,} symmetries")
        discrete = [np.eye(4)] + [
            pose_from_bop(S[:3, :3], S[:3, 3]) for S in np.reshape(info.symmetries_discrete, (-1, 4, 4))
        ]
        turns = []
        for line in info.symmetries_continuous:
            axis, offset = np.divide(line.axis, np.linalg.norm(line.axis)), np.divide(line.offset, 1000)
            for angle in np.arange(STEPS_ABOUT_AXIS) * 2 * np.pi / STEPS_ABOUT_AXIS:
                turns.append(from_xyz_rotvec(offset, angle * axis) @ transform(translation=-offset))
        symmetries = np.array([turn @ S for S in discrete for turn in turns or [np.eye(4)]])
        return ScoringModel(load_mesh(folder / f"obj_{number:06d}.ply", "mm").mesh, info.diameter / 1000, symmetries)

    def _models(self) -> Path:
        for name in ("models", "models_cad", "models_eval"):
            if (self.root / name).is_dir():
                return self.root / name
        raise InputError(f"{self.root} has no models folder: unpack the data set's models archive there")

    def _scene(self, scene: int) -> Path:
        return self.root / self.split / f"{scene:06d}"

    def _scene_file(self, scene: int, name: str, entry: Any) -> Any:
        return _load(dict[int, entry], self._scene(scene) / f"scene_{name}{self.sensor}.json")

    def _entry(self, image: ImageId, name: str, entry: Any) -> Any:
        entries = self._scene_file(image.scene, name, entry)
        if image.image not in entries:
            raise InputError(f"{self._scene(image.scene)}: scene_{name}{self.sensor}.json has no image {image.image}")
        return entries[image.image]

    def _image_file(self, image: ImageId, kind: str) -> Path | None:
        stem = self._scene(image.scene) / f"{kind}{self.sensor}" / f"{image.image:06d}"
        return next(filter(Path.exists, map(stem.with_suffix, (".png", ".jpg", ".tif", ".tiff"))), None)


def _load(schema: Any, path: Path) -> Any:
    return _load_version(schema, path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=8)
def _load_version(schema: Any, path: Path, modified: int) -> Any:
    """A scene's files cover all its images, so they are parsed once rather than for each."""
    return checked(schema, read_document(path, LARGEST_JSON_BYTES), path)
