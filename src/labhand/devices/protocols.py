"""The device protocols. The simulator and the ROS clients implement them alike."""

from dataclasses import dataclass
from typing import Protocol

from labhand.cell.model import JointPositions
from labhand.devices.trajectory import Trajectory
from labhand.errors import LabhandError
from labhand.geometry.arrays import Depth, Picture, Transform
from labhand.geometry.camera import Intrinsics


class DeviceError(LabhandError):
    """A device stopped or fell silent. The task ends: nothing resumes unasked."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One look, with where the camera and the robots were at that moment."""

    stamp: float
    depth: Depth
    intrinsics: Intrinsics
    X_world_camera: Transform
    joints: JointPositions
    rgb: Picture | None = None


class Clock(Protocol):
    def now(self) -> float:
        """Seconds as a real cell would count them: motion, plus computing while the robot stands waiting."""


class Camera(Protocol):
    def capture(self) -> Frame:
        """A frame exposed after this call."""


class Arm(Protocol):
    def joint_positions(self) -> JointPositions:
        """Every driven joint of the cell, fingers and other arms included."""

    def follow(self, trajectory: Trajectory) -> None:
        """Return once the arm rests at the trajectory's end."""


class Gripper(Protocol):
    def move(self, width: float, force: float) -> float:
        """Move the pads to `width` or until they press with `force`. Returns the width they came to rest at."""
