"""A task's rig and its referee, as clients of the other nodes."""

import sys
from collections.abc import Mapping, Sequence

from labhand_ros.action import EstimatePoses, PlanMotion, Referee, Segment, SelectGrasps

from labhand.devices.protocols import Frame
from labhand.errors import LabhandError
from labhand.geometry.arrays import Mask, Transform
from labhand.geometry.mesh import Mesh
from labhand.grasping.grasp import Grasp
from labhand.motion.request import PlanRequest
from labhand.motion.trajectory import Trajectory
from labhand.nodes import convert, messages
from labhand.nodes.calls import Client
from labhand.nodes.cloth_client import RosClothSelector
from labhand.nodes.device_clients import CellState, RosArm, RosCamera, RosGripper
from labhand.nodes.host import Host
from labhand.nodes.locator_client import RosLocator
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Labels
from labhand.tasks.robot import Robot


class RosRig:
    """The nodes have loaded the job's parts themselves, so `parts` and `rests` are not sent."""

    def __init__(self, host: Host) -> None:
        self._host, self.clock = host, CellState(host)

    def robot(self, name: str) -> Robot:
        arm, gripper = RosArm(self._host, self.clock, name), RosGripper(self._host, self.clock, name)
        return Robot(self._host.job.model, name, arm, gripper, _Planner(self._host, PlanMotion, "plan_motion"))

    def camera(self, name: str) -> RosCamera:
        return RosCamera(self._host, self.clock, name)

    def segmenter(self) -> "_Segmenter":
        return _Segmenter(self._host, Segment, "segment")

    def pose_finder(self, parts: Mapping[str, Mesh]) -> "_PoseFinder":
        return _PoseFinder(self._host, EstimatePoses, "estimate_poses")

    def grasp_selector(
        self, arm: str, parts: Mapping[str, Mesh], rests: Mapping[str, Transform] | None = None
    ) -> "_GraspSelector":
        return _GraspSelector(self._host, arm)

    def locator(self, parts: Mapping[str, Mesh]) -> RosLocator:
        return RosLocator(self._host)

    def cloth_selector(self, name: str) -> RosClothSelector:
        return RosClothSelector(self._host)


class _Planner(Client):
    def plan(self, request: PlanRequest) -> Trajectory:
        return convert.from_trajectory(self.ask(messages.to_plan_goal(request)).trajectory)


class _Segmenter(Client):
    def segment(self, frame: Frame, fixture: str) -> Labels:
        return messages.from_labels(
            self.ask(Segment.Goal(frame=messages.to_frame(frame), fixture=fixture)).labels, frame
        )


class _PoseFinder(Client):
    def find(self, frame: Frame, mask: Mask, expected: Sequence[PoseEstimate] = ()) -> list[PoseEstimate]:
        seen = messages.to_frame(frame)
        goal = EstimatePoses.Goal(depth=seen.depth, camera_info=seen.camera_info, mask=convert.to_image(mask, "mono8"))
        goal.expected = [messages.to_part_pose(pose) for pose in expected]
        if frame.rgb is not None:
            goal.color = convert.to_image(frame.rgb, "rgb8")
        return [messages.from_part_pose(pose) for pose in self.ask(goal).poses]


class _GraspSelector(Client):
    def __init__(self, host: Host, arm: str) -> None:
        super().__init__(host, SelectGrasps, "select_grasps")
        self._arm = arm

    def select(self, frame: Frame, labels: Labels, poses: Sequence[PoseEstimate]) -> list[Grasp]:
        goal = SelectGrasps.Goal(
            frame=messages.to_frame(frame), labels=convert.to_image(labels, "mono8"), arm=self._arm
        )
        goal.poses = [messages.to_part_pose(pose) for pose in poses]
        return [messages.from_grasp(grasp) for grasp in self.ask(goal).grasps]


class RosReferee(Client):
    def __init__(self, host: Host, state: CellState) -> None:
        super().__init__(host, Referee, "sim/referee")
        self._state = state

    def reset(self, seed: int) -> None:
        self.ask(Referee.Goal(request=Referee.Goal.RESET, seed=seed))
        self._state.forget()

    def score(self) -> dict[str, float]:
        result = self.ask(Referee.Goal(request=Referee.Goal.SCORE))
        return {name: int(v) if v.is_integer() else v for name, v in zip(result.names, result.values, strict=True)}

    def film(self) -> bytes:
        return bytes(self.ask(Referee.Goal(request=Referee.Goal.FILM)).film)


class Operator:
    """Stands where the referee would in a real cell: a person sets each trial up, and nobody knows the true state."""

    def __init__(self, host: Host) -> None:
        self._host, self._began, self._waiting = host, False, False
        host.offer("next_trial", self._go_on)

    def reset(self, seed: int) -> None:
        if self._began:
            # A request from before the trial's end does not say that the cell is ready now.
            self._host.drain()
            print("Set the cell up, step clear, and run: labhand next CELL", file=sys.stderr)
            self._waiting = True
            while self._waiting:
                self._host.work(patience=1.0)
        self._began = True

    def score(self) -> dict[str, float]:
        return {}

    def film(self) -> bytes:
        return b""

    def _go_on(self) -> str:
        if not self._waiting:
            raise LabhandError("the last trial was still running; ask again")
        self._waiting = False
        return "the next trial begins"
