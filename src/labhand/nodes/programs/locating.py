"""Serves `locate`."""

from labhand_ros.action import Locate

from labhand.nodes import convert, messages
from labhand.nodes.host import Host
from labhand.perception.locating import RenderingLocator


def run(host: Host) -> None:
    locator = RenderingLocator(host.job.model, host.job.parts)
    locator.warm_up()

    def answer(goal: Locate.Goal) -> Locate.Result:
        frame = messages.from_frame(goal.frame)
        if goal.table:
            found = locator.find(frame, goal.part, goal.table, goal.area, goal.upright)
        else:
            found = locator.refine(frame, goal.part, convert.from_pose(goal.guess))
        return Locate.Result(pose=convert.to_pose(found.X_world_part), score=found.score)

    host.serve(Locate, "locate", answer)
    host.work_forever()
