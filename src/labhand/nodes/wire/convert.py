"""Between standard ROS messages and the library's types."""

import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3, Wrench
from geometry_msgs.msg import Transform as TransformMessage
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from labhand.cell.model import JointPositions
from labhand.errors import InputError
from labhand.formats import geometry_messages
from labhand.formats.sensor_messages import LAYOUTS, colour_of, depth_of, lens_of, pixels_of, seconds_of
from labhand.geometry.arrays import Depth, Floats, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import quaternion
from labhand.motion.trajectory import Trajectory, TrajectoryRefusedError

from_xyz, from_pose = geometry_messages.from_xyz, geometry_messages.from_pose
from_transform, from_stamp = geometry_messages.from_transform, seconds_of
from_image, from_depth, from_colour = pixels_of, depth_of, colour_of


def to_stamp(seconds: float, kind: Any = Time) -> Any:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return kind(sec=whole, nanosec=nanoseconds)


def to_header(seconds: float, frame: str = "") -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame)


def to_xyz(values: Iterable[float], kind: Any = Point) -> Any:
    """A Point, a Vector3 or a Quaternion."""
    return kind(**dict(zip("xyzw", map(float, values), strict=False)))


def to_pose(X: Transform) -> Pose:
    return Pose(position=to_xyz(X[:3, 3]), orientation=to_xyz(quaternion(X), Quaternion))


def to_transform(X: Transform) -> TransformMessage:
    return TransformMessage(translation=to_xyz(X[:3, 3], Vector3), rotation=to_xyz(quaternion(X), Quaternion))


def from_wrench(wrench: Wrench) -> Floats:
    return np.append(from_xyz(wrench.force), from_xyz(wrench.torque))


def to_image(pixels: NDArray[Any], encoding: str, header: Header | None = None) -> Image:
    data = np.ascontiguousarray(pixels, LAYOUTS[encoding][0])
    message = Image(header=header or Header(), height=len(data), width=data.shape[1], encoding=encoding)
    # Given anything but an array.array, rclpy checks each byte in Python.
    message.step, message.data = data[0].nbytes, array.array("B")
    message.data.frombytes(data.data.cast("B"))
    return message


def to_depth(depth: Depth, header: Header | None = None) -> Image:
    """REP 118 marks a hole with NaN."""
    return to_image(np.where(depth > 0, depth, np.float32(np.nan)), "32FC1", header)


def to_camera_info(lens: Intrinsics, header: Header | None = None) -> CameraInfo:
    message = CameraInfo(header=header or Header(), width=lens.width, height=lens.height, distortion_model="plumb_bob")
    message.d, message.r = [0.0] * 5, np.eye(3).ravel()
    message.k, message.p = lens.matrix.ravel(), (lens.matrix @ np.eye(3, 4)).ravel()
    return message


def from_camera_info(message: CameraInfo) -> Intrinsics:
    lens = lens_of(message)
    if lens.distortion:
        raise InputError("the camera_info has lens distortion; send the rectified image and its camera_info")
    return lens.intrinsics


def to_joint_state(positions: JointPositions, header: Header | None = None) -> JointState:
    return JointState(header=header or Header(), name=list(positions), position=list(map(float, positions.values())))


def from_joint_state(message: JointState) -> dict[str, float]:
    return dict(zip(message.name, message.position, strict=False))


def to_trajectory(trajectory: Trajectory) -> JointTrajectory:
    rows = zip(trajectory.times, trajectory.positions.tolist(), trajectory.velocities.tolist(), strict=True)
    points = [
        JointTrajectoryPoint(
            time_from_start=to_stamp(time, Duration), positions=array.array("d", q), velocities=array.array("d", speeds)
        )
        for time, q, speeds in rows
    ]
    return JointTrajectory(joint_names=list(trajectory.joints), points=points)


def from_trajectory(message: JointTrajectory, present: JointPositions | None = None) -> Trajectory:
    """As in ros2_control, one that starts later than zero sets out from `present`, and velocities are optional."""
    joints, points = tuple(message.joint_names), message.points
    with_velocities = any(len(point.velocities) for point in points)
    if not points or any(
        len(point.positions) != len(joints) or len(point.velocities) != len(joints) * with_velocities
        for point in points
    ):
        raise TrajectoryRefusedError("each point needs a position for each joint, and all or none need velocities")
    times = np.array([from_stamp(point.time_from_start) for point in points])
    positions = np.array([point.positions for point in points])
    velocities = np.array([point.velocities for point in points]) if with_velocities else np.zeros_like(positions)
    if times[0] > 0 and present is not None and set(joints) <= set(present):
        times, positions = np.append(0, times), np.vstack([[present[joint] for joint in joints], positions])
        velocities = np.vstack([np.zeros(len(joints)), velocities])
    if not with_velocities and len(times) > 2 and (np.diff(times) > 0).all() and np.isfinite(positions).all():
        velocities = CubicSpline(times, positions, bc_type="clamped")(times, 1)
    return Trajectory(joints, times, positions, velocities)
