"""Serves `locate`, and shows each goal on `searches` and each answer on `detections`."""

from labhand_ros.action import Locate
from labhand_ros.msg import Search
from vision_msgs.msg import Detection3DArray

from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages
from labhand.nodes.wire.detections import to_detections
from labhand.perception.locating import RenderingLocator

_QUESTION = ("part", "table", "area", "upright", "guess")


def run(host: Host) -> None:
    locator = RenderingLocator(host.job.model, host.job.parts)
    locator.warm_up()
    searches = host.node.create_publisher(Search, "searches", 10)
    detections = host.node.create_publisher(Detection3DArray, "detections", 10)

    def answer(goal: Locate.Goal) -> Locate.Result:
        frame, header = messages.from_frame(goal.frame), goal.frame.depth.header
        searches.publish(Search(header=header, **{name: getattr(goal, name) for name in _QUESTION}))
        if goal.table:
            found = locator.find(frame, goal.part, goal.table, goal.area, goal.upright)
        else:
            found = locator.refine(frame, goal.part, convert.from_pose(goal.guess))
        pose = found.seen_in(frame, goal.part)
        detections.publish(to_detections([pose] if found.score else [], host.job.parts, header))
        return Locate.Result(pose=convert.to_pose(found.X_world_part), score=found.score)

    host.serve(Locate, "locate", answer)
    host.work_forever()
