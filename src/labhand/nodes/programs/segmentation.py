"""Serves `segment`, and shows each goal on `searches` and each answer on `labels`."""

from labhand_ros.action import Segment
from labhand_ros.msg import Search
from sensor_msgs.msg import Image

from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages
from labhand.perception.segmentation import CellSegmenter


def run(host: Host) -> None:
    segmenter = CellSegmenter(host.job.model)
    segmenter.warm_up()
    searches = host.node.create_publisher(Search, "searches", 10)
    labels = host.node.create_publisher(Image, "labels", 1)

    def answer(goal: Segment.Goal) -> Segment.Result:
        header = goal.frame.depth.header
        searches.publish(Search(header=header, fixture=goal.fixture, camera_pose=goal.frame.camera_pose))
        image = convert.to_image(segmenter.segment(messages.from_frame(goal.frame), goal.fixture), "mono8", header)
        labels.publish(image)
        return Segment.Result(labels=image)

    host.serve(Segment, "segment", answer)
    host.work_forever()
