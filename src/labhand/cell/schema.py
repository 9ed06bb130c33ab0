"""What a cell file may say. docs/cell.md is the reference for users."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from labhand.cell.drivers import ArmDriver, Calibrated, CameraDriver, IsaacTopics
from labhand.geometry.arrays import Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import from_xyz_rpy
from labhand.validation import Settings, suggest

LARGEST_CELL = 20.0
_DRIVES = {"franka": (("fr3", "panda"), "franka_hand"), "ur": (("ur5e",), "robotiq_2f_85")}


def _in_metres(value: float) -> float:
    if abs(value) > LARGEST_CELL:
        raise ValueError(f"lengths are in metres and at most {LARGEST_CELL:g}; is this in millimetres?")
    return value


def _in_radians(value: float) -> float:
    if abs(value) > 6.2832:
        raise ValueError("angles are in radians and at most 2π; is this in degrees?")
    return value


Length = Annotated[float, AfterValidator(_in_metres)]
Extent = Annotated[Length, Field(gt=0)]
Angle = Annotated[float, AfterValidator(_in_radians)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$", max_length=40)]
"""Names become frames and ROS names."""


class Pose(Settings):
    xyz: tuple[Length, Length, Length] = (0, 0, 0)
    rpy: tuple[Angle, Angle, Angle] = (0, 0, 0)

    @property
    def matrix(self) -> Transform:
        return from_xyz_rpy(self.xyz, self.rpy)


class ArmSettings(Settings):
    model: Literal["fr3", "panda", "ur5e"]
    gripper: Literal["franka_hand", "robotiq_2f_85", "suction_cup"]
    fingers: Literal["stock", "long"] = "stock"
    pose: Pose = Pose()
    home: tuple[Angle, ...]
    driver: ArmDriver | None = None

    @model_validator(mode="after")
    def _check_driver(self) -> Self:
        if self.gripper == "suction_cup" and self.fingers != "stock":
            raise ValueError("a suction cup has no fingers")
        if self.driver and self.driver.type in _DRIVES:
            models, gripper = _DRIVES[self.driver.type]
            if self.model not in models or self.gripper != gripper:
                raise ValueError(f"the {self.driver.type} driver is for {' or '.join(models)} with {gripper}")
        return self


class Lens(Settings):
    width: int = Field(ge=16, le=4096)
    height: int = Field(ge=16, le=4096)
    fx: float = Field(ge=10)
    fy: float = Field(ge=10)
    """In pixels, which a length in millimetres seldom reaches."""
    cx: float
    cy: float

    @property
    def pinhole(self) -> Intrinsics:
        return Intrinsics(**self.model_dump())


class CameraSettings(Settings):
    parent: Name = "world"
    """`world`, or the arm whose tool flange carries the camera."""
    pose: Pose
    intrinsics: Lens
    housing: tuple[Extent, Extent, Extent] = (0.09, 0.025, 0.025)
    driver: CameraDriver | None = None
    calibrated: Calibrated | None = None


class Fixture(Settings):
    shape: Literal["box", "bin", "cradle"]
    size: tuple[Extent, Extent, Extent]
    pose: Pose
    wall: Extent = 0.005

    @property
    def X_world_floor(self) -> Transform:
        """The centre of the surface that things lie on."""
        return self.pose.matrix @ from_xyz_rpy((0, 0, self.size[2] / 2 if self.shape == "box" else 0))

    @property
    def rim(self) -> float:
        """The height of its top in the world."""
        return float(self.X_world_floor[2, 3]) + (0 if self.shape == "box" else self.size[2])


class BinPickingSettings(Settings):
    arm: Name
    camera: Name
    source: Name
    target: Name
    more_targets: tuple[Name, ...] = ()
    """For the second and further types of a mixed bin."""
    tray: Name | None = None
    stand: Name | None = None
    """Where a part is set down to be grasped anew."""
    source_is_datum: bool = False
    """The source bin stands exactly where the file says, so the camera's pose is corrected against it."""

    @property
    def targets(self) -> tuple[str, ...]:
        return self.target, *self.more_targets


class Area(Settings):
    """A rectangle on the table, along the world's axes."""

    centre: tuple[Length, Length]
    size: tuple[Extent, Extent]


class InsertionSettings(Settings):
    arm: Name
    wrist_camera: Name
    side_camera: Name
    table: Name
    cradle: Name
    board_area: Area
    """Where the centre of the board may be."""
    peg_area: Area
    """Where the centre of a peg may be."""


class ClothUnfoldingSettings(Settings):
    left: Name
    right: Name
    camera: Name
    table: Name


class Cell(Settings):
    format: Literal[1]
    speed: float = Field(default=0.1, gt=0, le=1, strict=True)
    """The share of each joint's velocity and acceleration limit that plans may use."""
    clearance: float = Field(default=0.002, ge=0.001, le=0.01, strict=True)
    """The least distance that a straight move keeps from the cell."""
    watchdog: float = Field(default=0.2, ge=0.1, le=2)
    """Seconds for which a real device, or an arm's commander, may be silent."""
    arms: dict[Name, ArmSettings] = Field(min_length=1, max_length=4)
    cameras: dict[Name, CameraSettings] = Field(default={}, max_length=8)
    fixtures: dict[Name, Fixture] = Field(default={}, max_length=100)
    bin_picking: BinPickingSettings | None = None
    insertion: InsertionSettings | None = None
    cloth_unfolding: ClothUnfoldingSettings | None = None
    isaac: IsaacTopics = IsaacTopics()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = ["world", *self.arms, *self.cameras, *self.fixtures]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the name {name!r} is used twice; arms, cameras and fixtures each need their own")
        for name, camera in self.cameras.items():
            _require(f"cameras.{name}.parent", camera.parent, ["world", *self.arms])
        if task := self.bin_picking:
            bins = self._fixtures_shaped("bin")
            _require("bin_picking.arm", task.arm, self.arms)
            _require("bin_picking.camera", task.camera, self.cameras)
            _require("bin_picking.source", task.source, bins)
            unused = [name for name in self.fixtures if name != task.source]
            places = [("target", task.target), *(("more_targets", name) for name in task.more_targets)]
            for key, place in [*places, ("tray", task.tray), ("stand", task.stand)]:
                if place is not None:
                    fitting = bins if "target" in key else bins + self._fixtures_shaped("box")
                    _require(f"bin_picking.{key}", place, [name for name in unused if name in fitting])
                    unused.remove(place)
        if insertion := self.insertion:
            carried = [name for name, camera in self.cameras.items() if camera.parent == insertion.arm]
            _require("insertion.arm", insertion.arm, self.arms)
            _require("insertion.wrist_camera", insertion.wrist_camera, carried)
            _require("insertion.side_camera", insertion.side_camera, self.cameras)
            _require("insertion.table", insertion.table, self._fixtures_shaped("box"))
            _require("insertion.cradle", insertion.cradle, self._fixtures_shaped("cradle"))
        if cloth := self.cloth_unfolding:
            _require("cloth_unfolding.left", cloth.left, self.arms)
            _require("cloth_unfolding.right", cloth.right, [name for name in self.arms if name != cloth.left])
            _require("cloth_unfolding.camera", cloth.camera, self.cameras)
            _require("cloth_unfolding.table", cloth.table, self.fixtures)
        return self

    def _fixtures_shaped(self, shape: str) -> list[str]:
        return [name for name, fixture in self.fixtures.items() if fixture.shape == shape]


def _require(key: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise ValueError(f"{key}: {name!r} does not fit here; {suggest(name, known)}")
