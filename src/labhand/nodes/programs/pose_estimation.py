"""Serves `estimate_poses`, and shows each answer on `detections`."""

import numpy as np
from geometry_msgs.msg import Vector3
from labhand_ros.action import EstimatePoses
from std_msgs.msg import Header
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import transform
from labhand.nodes import convert, messages
from labhand.nodes.host import Host
from labhand.perception.pose import PoseEstimate, PoseEstimator


def run(host: Host) -> None:
    parts = host.job.parts
    estimator = PoseEstimator(parts)
    estimator.warm_up()
    topic = host.node.create_publisher(Detection3DArray, "detections", 10)

    def answer(goal: EstimatePoses.Goal) -> EstimatePoses.Result:
        header, intrinsics = goal.depth.header, convert.from_camera_info(goal.camera_info)
        depth = convert.from_depth(goal.depth, intrinsics)
        poses = estimator.estimate(
            depth,
            intrinsics,
            mask=convert.from_image(goal.mask, ("mono8",), depth.shape) > 0 if goal.mask.data else None,
            boxes=[(b.x_offset, b.y_offset, b.x_offset + b.width, b.y_offset + b.height) for b in goal.boxes] or None,
            rgb=convert.from_colour(goal.color, intrinsics) if goal.color.data else None,
        )
        topic.publish(Detection3DArray(header=header, detections=[_detection(p, parts[p.part], header) for p in poses]))
        return EstimatePoses.Result(poses=[messages.to_part_pose(pose) for pose in poses])

    host.serve(EstimatePoses, "estimate_poses", answer)
    host.work_forever()


def _detection(pose: PoseEstimate, mesh: Mesh, header: Header) -> Detection3D:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = pose.part, float(pose.score)
    result.pose.pose = convert.to_pose(pose.X_camera_part)
    detection = Detection3D(header=header, results=[result])
    size = np.ptp(mesh.vertices, axis=0)
    X_part_box = transform(translation=mesh.vertices.min(axis=0) + size / 2)
    detection.bbox.center, detection.bbox.size = (
        convert.to_pose(pose.X_camera_part @ X_part_box),
        convert.to_xyz(size, Vector3),
    )
    return detection
