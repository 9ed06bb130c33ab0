"""A job in one process, with no ROS: seeded, repeatable and faster than real time."""

from collections.abc import Mapping
from contextlib import closing
from typing import Protocol, TypeVar

from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.evaluation.results import RunFolder
from labhand.geometry.arrays import Mask
from labhand.geometry.mesh import Mesh
from labhand.grasping.cloth.selector import ClothSelector, make_cloth_selector
from labhand.grasping.selection import KnownPartSelector
from labhand.jobs.job import Job, Options
from labhand.jobs.trials import run_trials
from labhand.motion.planner import MotionPlanner
from labhand.perception.locating import RenderingLocator
from labhand.perception.pose import PoseEstimate, PoseEstimator
from labhand.perception.segmentation import CellSegmenter
from labhand.sim.devices import SteppedArm, SteppedCamera, SteppedClock, SteppedGripper
from labhand.sim.simulator import Simulator
from labhand.tasks.robot import Robot


class _Warming(Protocol):
    def warm_up(self) -> None: ...


_Part = TypeVar("_Part", bound=_Warming)


def _warm(part: _Part) -> _Part:
    part.warm_up()
    return part


class _PoseFinder:
    def __init__(self, estimator: PoseEstimator) -> None:
        self._estimator = estimator

    def find(self, frame: Frame, mask: Mask) -> list[PoseEstimate]:
        return self._estimator.estimate(frame.depth, frame.intrinsics, mask=mask, rgb=frame.rgb)


class DirectRig:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._world = simulator, simulator.world
        self.clock = SteppedClock(self._world)

    def robot(self, name: str) -> Robot:
        arm, gripper = SteppedArm(self.clock, self._world, name), SteppedGripper(self.clock, self._world, name)
        return Robot(self._world.model, name, arm, gripper, _warm(MotionPlanner(self._world.model)))

    def camera(self, name: str) -> SteppedCamera:
        return SteppedCamera(self.clock, self._simulator.cameras[name])

    def segmenter(self) -> CellSegmenter:
        return _warm(CellSegmenter(self._world.model))

    def pose_finder(self, parts: Mapping[str, Mesh]) -> _PoseFinder:
        return _PoseFinder(_warm(PoseEstimator(parts)))

    def grasp_selector(self, arm: str, parts: Mapping[str, Mesh]) -> KnownPartSelector:
        return _warm(KnownPartSelector(self._world.model, arm, parts))

    def locator(self, parts: Mapping[str, Mesh]) -> RenderingLocator:
        return _warm(RenderingLocator(self._world.model, parts))

    def cloth_selector(self, name: str) -> ClothSelector:
        return make_cloth_selector(name, self._world.model)


def run_directly(job: Job[Options], folder: RunFolder) -> None:
    if job.options.backend == "real":
        raise InputError("each real arm needs a process of its own for its watchdogs; use `labhand launch`")
    with closing(job.simulator()) as simulator:
        run_trials(job, DirectRig(simulator), simulator, folder)
