"""Planning, perception and grasp selection, as clients of their nodes."""

from collections.abc import Sequence

from labhand_ros.action import EstimatePoses, Locate, PlanMotion, Segment, SelectClothGrasps, SelectGrasps

from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Mask, Transform
from labhand.grasping.cloth.selector import ClothGrasp, HangingCloth
from labhand.grasping.grasp import Grasp
from labhand.motion.request import PlanRequest
from labhand.motion.trajectory import Trajectory
from labhand.nodes.runtime.calls import Client
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages
from labhand.perception.locating import Location
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Labels


class RosPlanner(Client):
    def __init__(self, host: Host) -> None:
        super().__init__(host, PlanMotion, "plan_motion")

    def plan(self, request: PlanRequest) -> Trajectory:
        return convert.from_trajectory(self.ask(messages.to_plan_goal(request)).trajectory)


class RosSegmenter(Client):
    def __init__(self, host: Host) -> None:
        super().__init__(host, Segment, "segment")

    def segment(self, frame: Frame, fixture: str) -> Labels:
        return messages.from_labels(
            self.ask(Segment.Goal(frame=messages.to_frame(frame), fixture=fixture)).labels, frame
        )


class RosPoseFinder(Client):
    def __init__(self, host: Host) -> None:
        super().__init__(host, EstimatePoses, "estimate_poses")

    def find(self, frame: Frame, mask: Mask, expected: Sequence[PoseEstimate] = ()) -> list[PoseEstimate]:
        seen = messages.to_frame(frame)
        goal = EstimatePoses.Goal(depth=seen.depth, camera_info=seen.camera_info, mask=convert.to_image(mask, "mono8"))
        goal.expected = [messages.to_part_pose(pose) for pose in expected]
        if frame.rgb is not None:
            goal.color = convert.to_image(frame.rgb, "rgb8")
        return [messages.from_part_pose(pose) for pose in self.ask(goal).poses]


class RosGraspSelector(Client):
    def __init__(self, host: Host, arm: str) -> None:
        super().__init__(host, SelectGrasps, "select_grasps")
        self._arm = arm

    def select(self, frame: Frame, labels: Labels, poses: Sequence[PoseEstimate]) -> list[Grasp]:
        goal = SelectGrasps.Goal(
            frame=messages.to_frame(frame), labels=convert.to_image(labels, "mono8"), arm=self._arm
        )
        goal.poses = [messages.to_part_pose(pose) for pose in poses]
        return [messages.from_grasp(grasp) for grasp in self.ask(goal).grasps]


class RosLocator(Client):
    def __init__(self, host: Host) -> None:
        super().__init__(host, Locate, "locate")

    def find(self, frame: Frame, part: str, table: str, area: Floats, upright: bool) -> Location:
        return self._locate(frame, part=part, table=table, area=area.astype(float), upright=upright)

    def refine(self, frame: Frame, part: str, X_world_part: Transform) -> Location:
        return self._locate(frame, part=part, guess=convert.to_pose(X_world_part))

    def _locate(self, frame: Frame, **fields: object) -> Location:
        result = self.ask(Locate.Goal(frame=messages.to_frame(frame), **fields))
        return Location(convert.from_pose(result.pose), result.score)


class RosClothSelector(Client):
    def __init__(self, host: Host) -> None:
        super().__init__(host, SelectClothGrasps, "select_cloth_grasps")

    def select(self, cloth: HangingCloth) -> list[ClothGrasp]:
        goal = SelectClothGrasps.Goal(
            frame=messages.to_frame(cloth.frame),
            mask=convert.to_image(cloth.mask, "mono8"),
            held_point=convert.to_xyz(cloth.held_point),
            arm=cloth.arm,
        )
        if cloth.frame.rgb is not None:
            goal.color = convert.to_image(cloth.frame.rgb, "rgb8")
        result = self.ask(goal)
        return [ClothGrasp(convert.from_pose(p), score) for p, score in zip(result.poses, result.scores, strict=True)]
