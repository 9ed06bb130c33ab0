"""All that a task can be given. One rig wires it to the library in this process, another to the ROS graph."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from labhand.devices.protocols import Camera, Clock, Frame
from labhand.geometry.arrays import Mask, Transform
from labhand.geometry.mesh import Mesh
from labhand.grasping.cloth.selector import ClothSelector
from labhand.grasping.selection import GraspSelector
from labhand.perception.locating import Locator
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Segmenter
from labhand.tasks.robot import Robot


class PoseFinder(Protocol):
    def find(self, frame: Frame, mask: Mask, expected: Sequence[PoseEstimate] = ()) -> list[PoseEstimate]:
        """The parts among the masked pixels, best first. `expected` are those of the last look."""


class Perception(Protocol):
    """The part of a rig that has no device, and so serves a replay too. Each method returns a part ready for use."""

    def segmenter(self) -> Segmenter: ...

    def pose_finder(self, parts: Mapping[str, Mesh]) -> PoseFinder: ...

    def grasp_selector(
        self, arm: str, parts: Mapping[str, Mesh], rests: Mapping[str, Transform] | None = None
    ) -> GraspSelector:
        """With no `parts`, for unknown objects. With `rests`, it prefers grasps that can lay each part down so."""

    def locator(self, parts: Mapping[str, Mesh]) -> Locator: ...

    def cloth_selector(self, name: str) -> ClothSelector: ...


class Rig(Perception, Protocol):
    @property
    def clock(self) -> Clock: ...

    def robot(self, name: str) -> Robot: ...

    def camera(self, name: str) -> Camera: ...
