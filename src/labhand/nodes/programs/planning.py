"""Serves `plan_motion`, and shows each answer on `planned_path`."""

from labhand_ros.action import PlanMotion
from trajectory_msgs.msg import JointTrajectory

from labhand.motion.planner import MotionPlanner
from labhand.nodes.launching.planners import make_search
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert, messages


def run(host: Host) -> None:
    planner = MotionPlanner(host.job.model, make_search(host.job, host.node.get_namespace()))
    planner.warm_up()
    paths = host.node.create_publisher(JointTrajectory, "planned_path", 10)

    def answer(goal: PlanMotion.Goal) -> PlanMotion.Result:
        trajectory = convert.to_trajectory(planner.plan(messages.from_plan_goal(goal)))
        paths.publish(trajectory)
        return PlanMotion.Result(trajectory=trajectory)

    host.serve(PlanMotion, "plan_motion", answer)
    host.work_forever()
