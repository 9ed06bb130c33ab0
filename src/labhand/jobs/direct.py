"""A job in one process, with no ROS: seeded, repeatable and faster than real time."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Protocol, TypeVar

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.evaluation.results import RunFolder
from labhand.geometry.arrays import Mask, Transform
from labhand.geometry.mesh import Mesh
from labhand.grasping.cloth.selector import ClothSelector, make_cloth_selector
from labhand.grasping.selection import GraspSelector, make_selector
from labhand.jobs.job import Job, Options
from labhand.jobs.trials import run_trials
from labhand.motion.planner import MotionPlanner
from labhand.motion.search import Search, find_path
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

    def find(self, frame: Frame, mask: Mask, expected: Sequence[PoseEstimate] = ()) -> list[PoseEstimate]:
        return self._estimator.estimate(frame.depth, frame.intrinsics, mask=mask, rgb=frame.rgb, expected=expected)


class DirectPerception:
    def __init__(self, model: CellModel) -> None:
        self._model = model

    def segmenter(self) -> CellSegmenter:
        return _warm(CellSegmenter(self._model))

    def pose_finder(self, parts: Mapping[str, Mesh]) -> _PoseFinder:
        return _PoseFinder(_warm(PoseEstimator(parts)))

    def grasp_selector(
        self, arm: str, parts: Mapping[str, Mesh], rests: Mapping[str, Transform] | None = None
    ) -> GraspSelector:
        return make_selector(self._model, arm, parts, rests)

    def locator(self, parts: Mapping[str, Mesh]) -> RenderingLocator:
        return _warm(RenderingLocator(self._model, parts))

    def cloth_selector(self, name: str) -> ClothSelector:
        return make_cloth_selector(name, self._model)


class DirectRig(DirectPerception):
    def __init__(
        self, simulator: Simulator, search: Search = find_path, timer: Callable[[], float] = time.perf_counter
    ) -> None:
        super().__init__(simulator.world.model)
        self._simulator, self._world, self._search = simulator, simulator.world, search
        self.clock = SteppedClock(self._world, timer)

    def robot(self, name: str) -> Robot:
        arm, gripper = SteppedArm(self.clock, self._world, name), SteppedGripper(self.clock, self._world, name)
        return Robot(self._model, name, arm, gripper, _warm(MotionPlanner(self._model, self._search)))

    def camera(self, name: str) -> SteppedCamera:
        return SteppedCamera(self.clock, self._simulator.cameras[name])


def run_directly(job: Job[Options], folder: RunFolder, search: Search = find_path) -> None:
    with closing(job.simulator()) as simulator:
        run_trials(job, DirectRig(simulator, search), simulator, folder)
