"""Serves `select_grasps`."""

from labhand_ros.action import SelectGrasps

from labhand.errors import InputError
from labhand.grasping.selection import KnownPartSelector
from labhand.nodes import messages
from labhand.nodes.host import Host
from labhand.validation import suggest


def run(host: Host) -> None:
    selectors = {arm: KnownPartSelector(host.job.model, arm, host.job.parts) for arm in host.job.model.arms}
    for selector in selectors.values():
        selector.warm_up()

    def answer(goal: SelectGrasps.Goal) -> SelectGrasps.Result:
        if goal.arm not in selectors:
            raise InputError(f"no arm {goal.arm!r}; {suggest(goal.arm, selectors)}")
        frame, poses = messages.from_frame(goal.frame), [messages.from_part_pose(pose) for pose in goal.poses]
        grasps = selectors[goal.arm].select(frame, messages.from_labels(goal.labels, frame), poses)
        return SelectGrasps.Result(grasps=[messages.to_grasp(grasp) for grasp in grasps])

    host.serve(SelectGrasps, "select_grasps", answer)
    host.work_forever()
