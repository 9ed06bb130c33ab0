"""Between standard ROS messages and the library's types."""

import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from geometry_msgs.msg import Transform as TransformMessage
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from labhand.cell.model import JointPositions
from labhand.errors import InputError
from labhand.geometry.arrays import Depth, Floats, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import from_xyz_quaternion, quaternion
from labhand.motion.trajectory import Trajectory, TrajectoryRefusedError

_COLOURS = {"rgb8": ("u1", 3), "bgr8": ("u1", 3), "rgba8": ("u1", 4), "bgra8": ("u1", 4)}
_ENCODINGS = {"32FC1": ("f4", 1), "16UC1": ("u2", 1), "mono8": ("u1", 1), **_COLOURS}


def to_stamp(seconds: float, kind: Any = Time) -> Any:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return kind(sec=whole, nanosec=nanoseconds)


def from_stamp(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def to_header(seconds: float, frame: str = "") -> Header:
    return Header(stamp=to_stamp(seconds), frame_id=frame)


def to_xyz(values: Iterable[float], kind: Any = Point) -> Any:
    """A Point, a Vector3 or a Quaternion."""
    return kind(**dict(zip("xyzw", map(float, values), strict=False)))


def from_xyz(message: Any) -> Floats:
    return np.array([message.x, message.y, message.z])


def to_pose(X: Transform) -> Pose:
    return Pose(position=to_xyz(X[:3, 3]), orientation=to_xyz(quaternion(X), Quaternion))


def from_pose(pose: Pose) -> Transform:
    return _rigid(pose.position, pose.orientation)


def to_transform(X: Transform) -> TransformMessage:
    return TransformMessage(translation=to_xyz(X[:3, 3], Vector3), rotation=to_xyz(quaternion(X), Quaternion))


def from_transform(message: TransformMessage) -> Transform:
    return _rigid(message.translation, message.rotation)


def _rigid(position: Any, orientation: Any) -> Transform:
    xyzw = np.append(from_xyz(orientation), orientation.w)
    if not (np.isfinite(from_xyz(position)).all() and abs(np.linalg.norm(xyzw) - 1) < 0.01):
        raise InputError("a pose needs a finite position and a unit quaternion")
    return from_xyz_quaternion(from_xyz(position), xyzw)


def to_image(pixels: NDArray[Any], encoding: str, header: Header | None = None) -> Image:
    data = np.ascontiguousarray(pixels, _ENCODINGS[encoding][0])
    message = Image(header=header or Header(), height=len(data), width=data.shape[1], encoding=encoding)
    # Given anything but an array.array, rclpy checks each byte in Python.
    message.step, message.data = data[0].nbytes, array.array("B", data.tobytes())
    return message


def from_image(message: Image, encodings: Sequence[str], shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    if message.encoding not in encodings:
        raise InputError(f"an image is encoded as {message.encoding!r} where {' or '.join(encodings)} is needed")
    kind, channels = _ENCODINGS[message.encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    row = message.width * channels * dtype.itemsize
    if not 0 < row <= message.step or not 0 < len(message.data) == message.height * message.step:
        raise InputError("an image's data does not match its height, width and step")
    if shape not in (None, (message.height, message.width)):
        raise InputError(f"an image has {message.height} × {message.width} pixels where the camera has {shape}")
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)[:, :row]
    pixels = np.ascontiguousarray(rows).view(dtype)
    return pixels.reshape(message.height, message.width, channels) if channels > 1 else pixels


def from_depth(message: Image, intrinsics: Intrinsics) -> Depth:
    pixels = from_image(message, ("32FC1", "16UC1"), (intrinsics.height, intrinsics.width))
    metres = pixels.astype(np.float32) * (0.001 if message.encoding == "16UC1" else 1)
    return np.where(np.isfinite(metres) & (metres > 0), metres, np.float32(0))


def to_depth(depth: Depth, header: Header | None = None) -> Image:
    """REP 118 marks a hole with NaN."""
    return to_image(np.where(depth > 0, depth, np.float32(np.nan)), "32FC1", header)


def from_colour(message: Image, intrinsics: Intrinsics) -> Picture:
    pixels = from_image(message, list(_COLOURS), (intrinsics.height, intrinsics.width))
    return np.ascontiguousarray(pixels[..., 2::-1] if message.encoding.startswith("bgr") else pixels[..., :3])


def to_camera_info(lens: Intrinsics, header: Header | None = None) -> CameraInfo:
    projection = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]], dtype=float)
    message = CameraInfo(header=header or Header(), width=lens.width, height=lens.height, distortion_model="plumb_bob")
    message.d, message.k, message.r, message.p = (
        [0.0] * 5,
        projection[:, :3].ravel(),
        np.eye(3).ravel(),
        projection.ravel(),
    )
    return message


def from_camera_info(message: CameraInfo) -> Intrinsics:
    if np.any(message.d):
        raise InputError("the camera_info has lens distortion; send the rectified image and its camera_info")
    return from_raw_camera_info(message)


def from_raw_camera_info(message: CameraInfo) -> Intrinsics:
    """The caller must undo any distortion."""
    fx, _, cx, _, fy, cy = map(float, message.k[:6])
    if not (fx > 0 and fy > 0):
        raise InputError("the camera_info has no focal length; calibrate the camera")
    return Intrinsics(message.width, message.height, fx, fy, cx, cy)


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
