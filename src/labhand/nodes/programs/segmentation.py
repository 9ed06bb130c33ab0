"""Serves `segment`, and shows each answer on `labels`."""

from labhand_ros.action import Segment
from labhand_ros.msg import Search
from sensor_msgs.msg import Image

from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages
from labhand.perception.segmentation import CellSegmenter


def run(host: Host) -> None:
    segmenter = CellSegmenter(host.job.model)
    segmenter.warm_up()
    topic = host.node.create_publisher(Image, "labels", 1)
    searches = host.node.create_publisher(Search, "searches", 10)

    def answer(goal: Segment.Goal) -> Segment.Result:
        searches.publish(
            Search(header=goal.frame.depth.header, fixture=goal.fixture, camera_pose=goal.frame.camera_pose)
        )
        labels = segmenter.segment(messages.from_frame(goal.frame), goal.fixture)
        image = convert.to_image(labels, "mono8", goal.frame.depth.header)
        topic.publish(image)
        return Segment.Result(labels=image)

    host.serve(Segment, "segment", answer)
    host.work_forever()
