"""The device protocols. The simulator and the ROS clients implement them alike."""

from dataclasses import dataclass
from typing import Protocol

from labhand.cell.model import JointPositions
from labhand.errors import LabhandError
from labhand.geometry.arrays import Depth, Floats, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.motion.compliance import CompliantTarget
from labhand.motion.trajectory import Trajectory


class DeviceError(LabhandError):
    """A device stopped or fell silent. The task ends: nothing resumes unasked."""


class SimulatorResetError(DeviceError):
    """Someone has put Gazebo or Isaac Sim back to the start, so the trial is void."""

    reason = "reset"
    CAUSE = "the simulator was reset"


@dataclass(frozen=True, eq=False)
class Frame:
    """One look, with where the camera and the robots were at that moment."""

    camera: str
    """The name of the camera, and of its optical frame."""
    stamp: float
    depth: Depth
    intrinsics: Intrinsics
    X_world_camera: Transform
    joints: JointPositions
    rgb: Picture | None = None


@dataclass(frozen=True, eq=False)
class Shot:
    """What a camera's driver delivers: aligned images with no lens distortion."""

    stamp: float
    """Of the exposure, by this computer's clock."""
    intrinsics: Intrinsics
    depth: Depth
    rgb: Picture | None = None
    right: Picture | None = None
    confidence: Floats | None = None
    """For each depth, from 0 for none to 1."""


class Clock(Protocol):
    def now(self) -> float:
        """Seconds as a real cell would count them: motion, plus computing while the robot stands waiting."""

    def sleep(self, seconds: float) -> None: ...


class Camera(Protocol):
    def capture(self) -> Frame:
        """A frame exposed after this call."""


class Arm(Protocol):
    def joint_positions(self) -> JointPositions:
        """Every driven joint of the cell, fingers and other arms included."""

    def wrench(self) -> Floats:
        """Force and torque on the TCP from its surroundings, along the world's axes. Noisy, and biased."""

    def start(self, trajectory: Trajectory) -> None: ...

    def wait(self) -> None:
        """Return once the arm rests at the trajectory's end."""

    def comply(self, target: CompliantTarget | None) -> None:
        """Pull the TCP towards a target, which must be renewed at 5 Hz or more. With None, hold still again."""


class Gripper(Protocol):
    def start(self, width: float, force: float) -> None:
        """Move the pads to `width`, or until they press with `force`."""

    def wait(self) -> float:
        """The width at which the pads came to rest."""


class ArmController(Protocol):
    """An arm as its own process sees it: commands return at once. Its node offers it to tasks as an `Arm`."""

    @property
    def fault(self) -> str:
        """Why the arm has stopped and takes no further motion, or empty."""

    @property
    def busy(self) -> bool:
        """Whether it is on a trajectory."""

    @property
    def compliant(self) -> bool: ...

    @property
    def positions(self) -> Floats: ...

    @property
    def target(self) -> Floats: ...

    def follow(self, trajectory: Trajectory) -> None:
        """Check the trajectory against the limits and the present position, and start on it."""

    def wrench(self) -> Floats: ...

    def comply(self, target: CompliantTarget) -> None: ...

    def stop(self, fault: str = "") -> None:
        """Brake, or end compliance, and hold still. After a `fault` the arm takes no further motion."""

    def reset(self) -> None:
        """Clear the fault of an arm at rest, if its cause has gone. No motion resumes."""


class GripperController(Protocol):
    """A gripper as its own process sees it. Its node offers it to tasks as a `Gripper`."""

    @property
    def busy(self) -> bool: ...

    @property
    def width(self) -> float: ...

    def move(self, width: float, force: float) -> None: ...


class CameraSource(Protocol):
    """A camera as its own process sees it."""

    def read(self) -> Shot:
        """Wait for the next shot. An SDK may never return."""

    def close(self) -> None: ...
