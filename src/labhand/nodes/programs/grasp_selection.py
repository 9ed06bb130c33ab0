"""Serves `select_grasps`, and shows each answer on `grasp_candidates`."""

from labhand_ros.action import SelectGrasps
from labhand_ros.msg import GraspCandidates

from labhand.errors import InputError
from labhand.grasping.selection import make_selector
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages
from labhand.validation import suggest


def run(host: Host) -> None:
    job = host.job
    selectors = {arm: make_selector(job.model, arm, job.parts, job.rests) for arm in job.model.arms}
    candidates = host.node.create_publisher(GraspCandidates, "grasp_candidates", 10)

    def answer(goal: SelectGrasps.Goal) -> SelectGrasps.Result:
        if goal.arm not in selectors:
            raise InputError(f"no arm {goal.arm!r}; {suggest(goal.arm, selectors)}")
        frame, poses = messages.from_frame(goal.frame), [messages.from_part_pose(pose) for pose in goal.poses]
        labels = messages.from_labels(goal.labels, frame)
        grasps = [messages.to_grasp(grasp) for grasp in selectors[goal.arm].select(frame, labels, poses)]
        header = convert.to_header(frame.stamp, "world")
        candidates.publish(GraspCandidates(header=header, arm=goal.arm, grasps=grasps))
        return SelectGrasps.Result(grasps=grasps)

    host.serve(SelectGrasps, "select_grasps", answer)
    host.work_forever()
