"""Between labhand's own messages and the library's types."""

import numpy as np
from labhand_ros import msg
from labhand_ros.action import PlanMotion
from sensor_msgs.msg import Image

from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.geometry.convex import Hull
from labhand.grasping.grasp import Grasp
from labhand.motion.compliance import CompliantTarget
from labhand.motion.request import Move, PlanRequest, Straight, ToJoints, ToPose
from labhand.nodes.wire import convert
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Labels

_GRASP_FIELDS = ("width", "opening", "score", "pose_index", "refusal")
_SPRING_SETTINGS = ("stiffness", "turn_stiffness", "max_force", "max_torque")


def to_frame(frame: Frame) -> msg.Frame:
    header = convert.to_header(frame.stamp, frame.camera)
    return msg.Frame(
        depth=convert.to_depth(frame.depth, header),
        camera_info=convert.to_camera_info(frame.intrinsics, header),
        camera_pose=convert.to_pose(frame.X_world_camera),
        joints=convert.to_joint_state(frame.joints, header),
    )


def from_frame(message: msg.Frame) -> Frame:
    header, intrinsics = message.depth.header, convert.from_camera_info(message.camera_info)
    return Frame(
        camera=header.frame_id,
        stamp=convert.from_stamp(header.stamp),
        depth=convert.from_depth(message.depth, intrinsics),
        intrinsics=intrinsics,
        X_world_camera=convert.from_pose(message.camera_pose),
        joints=convert.from_joint_state(message.joints),
    )


def from_labels(message: Image, frame: Frame) -> Labels:
    return convert.from_image(message, ("mono8",), frame.depth.shape)


def to_part_pose(pose: PoseEstimate) -> msg.PartPose:
    return msg.PartPose(part=pose.part, score=float(pose.score), pose=convert.to_pose(pose.X_camera_part))


def from_part_pose(message: msg.PartPose) -> PoseEstimate:
    return PoseEstimate(convert.from_pose(message.pose), message.score, message.part)


def to_grasp(grasp: Grasp) -> msg.Grasp:
    return msg.Grasp(pose=convert.to_pose(grasp.X_world_tcp), **{name: getattr(grasp, name) for name in _GRASP_FIELDS})


def from_grasp(message: msg.Grasp) -> Grasp:
    return Grasp(convert.from_pose(message.pose), **{name: getattr(message, name) for name in _GRASP_FIELDS})


def to_plan_goal(request: PlanRequest) -> PlanMotion.Goal:
    return PlanMotion.Goal(
        arm=request.arm,
        start=convert.to_joint_state(request.start),
        moves=[_to_move(move) for move in request.moves],
        held=msg.Hull() if request.held is None else _to_hull(request.held),
        obstacles=[_to_hull(hull) for hull in request.obstacles],
    )


def from_plan_goal(goal: PlanMotion.Goal) -> PlanRequest:
    return PlanRequest(
        arm=goal.arm,
        start=convert.from_joint_state(goal.start),
        moves=[_from_move(move) for move in goal.moves],
        held=_from_hull(goal.held) if goal.held.points else None,
        obstacles=[_from_hull(hull) for hull in goal.obstacles],
    )


def to_compliant_target(target: CompliantTarget | None) -> msg.CompliantTarget:
    if target is None:
        return msg.CompliantTarget()
    settings = {name: float(getattr(target, name)) for name in _SPRING_SETTINGS}
    return msg.CompliantTarget(pose=convert.to_pose(target.X_world_tcp), **settings)


def from_compliant_target(message: msg.CompliantTarget) -> CompliantTarget | None:
    if message.max_force == 0:
        return None
    return CompliantTarget(
        convert.from_pose(message.pose), **{name: getattr(message, name) for name in _SPRING_SETTINGS}
    )


def _to_hull(hull: Hull) -> msg.Hull:
    return msg.Hull(points=[convert.to_xyz(point) for point in hull.points], radius=float(hull.radius))


def _from_hull(message: msg.Hull) -> Hull:
    points = np.array([convert.from_xyz(point) for point in message.points])
    if not (len(points) and np.isfinite(points).all() and 0 <= message.radius < np.inf):
        raise InputError("a hull needs finite points and a radius of zero or more")
    return Hull(points, message.radius)


def _to_move(move: Move) -> msg.Move:
    if isinstance(move, ToJoints):
        return msg.Move(kind=msg.Move.TO_JOINTS, joints=move.positions.tolist())
    if isinstance(move, ToPose):
        return msg.Move(
            kind=msg.Move.TO_POSE, poses=[convert.to_pose(X) for X in move.X_world_tcps], speed=move.speed or 0.0
        )
    return msg.Move(kind=msg.Move.STRAIGHT, poses=[convert.to_pose(move.X_world_tcp)], speed=float(move.speed))


def _from_move(message: msg.Move) -> Move:
    poses = [convert.from_pose(pose) for pose in message.poses]
    if message.kind == msg.Move.TO_JOINTS:
        return ToJoints(np.array(message.joints))
    if message.kind == msg.Move.TO_POSE and poses:
        return ToPose(poses, message.speed or None)
    if message.kind == msg.Move.STRAIGHT and len(poses) == 1:
        return Straight(poses[0], message.speed)
    raise InputError("a move is TO_JOINTS, TO_POSE with at least one pose, or STRAIGHT with exactly one")
