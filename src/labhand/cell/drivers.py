"""How a cell file says where its real devices are. No address or serial number has a default."""

import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from labhand.validation import Settings

Offset = Annotated[float, Field(ge=-0.5, le=0.5)]
Topic = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]


def _quoted(serial: object) -> object:
    if isinstance(serial, int):
        raise ValueError("put the serial number in quotes, or a leading 0 would be lost")
    return serial


class Payload(Settings):
    """What the flange always carries."""

    mass: float = Field(ge=0, le=5)
    centre: tuple[Offset, Offset, Offset]
    """Of mass, in the maker's flange frame."""


class _NetworkedArm(Settings):
    address: str | None = Field(default=None, min_length=1)
    max_force: float = Field(default=50, ge=10, le=150)


class FrankaDriver(_NetworkedArm):
    type: Literal["franka"]
    realtime: bool = True


class UrDriver(_NetworkedArm):
    type: Literal["ur"]
    rate: Literal[125, 250, 500] = 500
    payload: Payload | None = None


class RosArmDriver(Settings):
    type: Literal["ros"]
    trajectory_action: Topic
    gripper_action: Topic
    joint_states: tuple[Topic, ...] = Field(default=("/joint_states",), min_length=1)
    wrench: Topic | None = None
    rename: dict[str, str] = Field(default={})
    """From this cell's name of a joint to the other driver's."""


class _SdkCamera(Settings):
    fps: int = Field(default=15, ge=1, le=100)
    recording: str | None = None

    @property
    def delivery_time(self) -> float:
        """From the start of an exposure until the frame has arrived: a period to take it, and one to send it."""
        return 2 / self.fps


class RealSenseDriver(_SdkCamera):
    type: Literal["realsense"]
    serial: Annotated[str | None, BeforeValidator(_quoted)] = None


class ZedDriver(_SdkCamera):
    type: Literal["zed"]
    serial: int | None = Field(default=None, gt=0)
    depth_mode: Literal["NEURAL", "NEURAL_PLUS", "NEURAL_LIGHT", "ULTRA", "QUALITY", "PERFORMANCE"] = "NEURAL"


class RosCameraDriver(Settings):
    type: Literal["ros"]
    depth: Topic
    camera_info: Topic
    color: Topic | None = None
    fps: int = Field(default=15, ge=1, le=100)


ArmDriver = Annotated[FrankaDriver | UrDriver | RosArmDriver, Field(discriminator="type")]
CameraDriver = Annotated[RealSenseDriver | ZedDriver | RosCameraDriver, Field(discriminator="type")]


class Calibrated(Settings):
    """Says that a camera's pose has been measured."""

    date: datetime.date
    error: float = Field(ge=0, le=0.1)


def _rooted(topic: object) -> object:
    return f"/{topic.removeprefix('/')}" if isinstance(topic, str) else topic


BridgeTopic = Annotated[Topic, BeforeValidator(_rooted)]
"""Isaac Sim's graphs leave the first slash out."""


class SimulatedCameraTopics(Settings):
    color: BridgeTopic
    depth: BridgeTopic
    camera_info: BridgeTopic


class SimulatorTopics(Settings):
    """What another simulator's ROS bridge calls things."""

    clock: BridgeTopic
    joint_states: BridgeTopic
    joint_commands: BridgeTopic
    poses: BridgeTopic
    """The true ones, for the referee."""
    cameras: dict[str, SimulatedCameraTopics] = Field(default={})
    wrenches: dict[str, BridgeTopic] = Field(default={})
    """By arm."""


class IsaacTopics(SimulatorTopics):
    """The defaults are those of MoveIt's example for Isaac Sim, where that has one."""

    clock: BridgeTopic = "/clock"
    joint_states: BridgeTopic = "/isaac_joint_states"
    joint_commands: BridgeTopic = "/isaac_joint_commands"
    poses: BridgeTopic = "/isaac_poses"
    scene: BridgeTopic = "/isaac_scene"
