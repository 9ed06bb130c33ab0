"""Serves `estimate_poses`, and shows each goal on `searches` and each answer on `detections`."""

from labhand_ros.action import EstimatePoses
from labhand_ros.msg import Search
from vision_msgs.msg import Detection3DArray

from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages
from labhand.nodes.wire.detections import to_detections
from labhand.perception.pose import PoseEstimator


def run(host: Host) -> None:
    parts = host.job.parts
    estimator = PoseEstimator(parts)
    estimator.warm_up()
    searches = host.node.create_publisher(Search, "searches", 10)
    detections = host.node.create_publisher(Detection3DArray, "detections", 10)

    def answer(goal: EstimatePoses.Goal) -> EstimatePoses.Result:
        header, intrinsics = goal.depth.header, convert.from_camera_info(goal.camera_info)
        searches.publish(Search(header=header, expected=goal.expected))
        depth = convert.from_depth(goal.depth, intrinsics)
        poses = estimator.estimate(
            depth,
            intrinsics,
            mask=convert.from_image(goal.mask, ("mono8",), depth.shape) > 0 if goal.mask.data else None,
            boxes=[(b.x_offset, b.y_offset, b.x_offset + b.width, b.y_offset + b.height) for b in goal.boxes] or None,
            rgb=convert.from_colour(goal.color, intrinsics) if goal.color.data else None,
            expected=[messages.from_part_pose(pose) for pose in goal.expected],
        )
        detections.publish(to_detections(poses, parts, header))
        return EstimatePoses.Result(poses=[messages.to_part_pose(pose) for pose in poses])

    host.serve(EstimatePoses, "estimate_poses", answer)
    host.work_forever()
