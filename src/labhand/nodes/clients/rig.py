"""A task's rig, wired to the graph."""

from collections.abc import Mapping

from labhand.geometry.arrays import Transform
from labhand.geometry.mesh import Mesh
from labhand.nodes.clients.arm import RosArm, RosGripper
from labhand.nodes.clients.camera import RosCamera
from labhand.nodes.clients.cell_state import CellState
from labhand.nodes.clients.skills import (
    RosClothSelector,
    RosGraspSelector,
    RosLocator,
    RosPlanner,
    RosPoseFinder,
    RosSegmenter,
)
from labhand.nodes.runtime.host import Host
from labhand.tasks.robot import Robot


class RosRig:
    """The nodes have loaded the job's parts themselves, so `parts` and `rests` are not sent."""

    def __init__(self, host: Host) -> None:
        self._host, self.clock = host, CellState(host)

    def robot(self, name: str) -> Robot:
        arm, gripper = RosArm(self._host, self.clock, name), RosGripper(self._host, self.clock, name)
        return Robot(self._host.job.model, name, arm, gripper, RosPlanner(self._host))

    def camera(self, name: str) -> RosCamera:
        return RosCamera(self._host, self.clock, name)

    def segmenter(self) -> RosSegmenter:
        return RosSegmenter(self._host)

    def pose_finder(self, parts: Mapping[str, Mesh]) -> RosPoseFinder:
        return RosPoseFinder(self._host)

    def grasp_selector(
        self, arm: str, parts: Mapping[str, Mesh], rests: Mapping[str, Transform] | None = None
    ) -> RosGraspSelector:
        return RosGraspSelector(self._host, arm)

    def locator(self, parts: Mapping[str, Mesh]) -> RosLocator:
        return RosLocator(self._host)

    def cloth_selector(self, name: str) -> RosClothSelector:
        return RosClothSelector(self._host)
