"""Between pose estimates and `vision_msgs`."""

from collections.abc import Mapping, Sequence

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import Header
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import transform
from labhand.nodes.wire import convert
from labhand.perception.pose import PoseEstimate


def to_detections(poses: Sequence[PoseEstimate], parts: Mapping[str, Mesh], header: Header) -> Detection3DArray:
    return Detection3DArray(header=header, detections=[_detection(pose, parts[pose.part], header) for pose in poses])


def from_detections(message: Detection3DArray) -> list[PoseEstimate]:
    results = [result for detection in message.detections for result in detection.results[:1]]
    return [PoseEstimate(convert.from_pose(r.pose.pose), r.hypothesis.score, r.hypothesis.class_id) for r in results]


def _detection(pose: PoseEstimate, mesh: Mesh, header: Header) -> Detection3D:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = pose.part, float(pose.score)
    result.pose.pose = convert.to_pose(pose.X_camera_part)
    detection = Detection3D(header=header, results=[result])
    size = np.ptp(mesh.vertices, axis=0)
    X_part_box = transform(translation=mesh.vertices.min(axis=0) + size / 2)
    detection.bbox.center = convert.to_pose(pose.X_camera_part @ X_part_box)
    detection.bbox.size = convert.to_xyz(size, Vector3)
    return detection
