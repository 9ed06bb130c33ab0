"""Serves `plan_motion`."""

from labhand_ros.action import PlanMotion

from labhand.motion.planner import MotionPlanner
from labhand.nodes import convert, messages
from labhand.nodes.host import Host


def run(host: Host) -> None:
    planner = MotionPlanner(host.job.model)
    planner.warm_up()

    def answer(goal: PlanMotion.Goal) -> PlanMotion.Result:
        return PlanMotion.Result(trajectory=convert.to_trajectory(planner.plan(messages.from_plan_goal(goal))))

    host.serve(PlanMotion, "plan_motion", answer)
    host.work_forever()
