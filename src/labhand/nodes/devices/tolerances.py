"""The tolerances that a client may put in a trajectory's goal. Only those of position count."""

from collections.abc import Sequence

from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance

from labhand.geometry.arrays import Floats
from labhand.motion.trajectory import TrajectoryRefusedError
from labhand.nodes.wire import convert
from labhand.validation import suggest

DEFAULT_SETTLING = 0.5


class Tolerances:
    def __init__(self, goal: FollowJointTrajectory.Goal, joints: Sequence[str]) -> None:
        self._goal, self._joints = goal, joints
        self.settling = convert.from_stamp(goal.goal_time_tolerance) or DEFAULT_SETTLING
        for name in (tolerance.name for tolerance in (*goal.path_tolerance, *goal.goal_tolerance)):
            if name not in joints:
                raise TrajectoryRefusedError(f"a tolerance is for {name!r}, which is no joint; {suggest(name, joints)}")

    def off_path(self, errors: Floats) -> str:
        """Which joint is further off than it may be, if one is."""
        return self._breach(self._goal.path_tolerance, errors, "path")

    def off_goal(self, errors: Floats) -> str:
        return self._breach(self._goal.goal_tolerance, errors, "goal")

    def _breach(self, tolerances: Sequence[JointTolerance], errors: Floats, what: str) -> str:
        """Zero and -1 both mean that there is no tolerance."""
        for tolerance in tolerances:
            if 0 < tolerance.position < (error := abs(errors[self._joints.index(tolerance.name)])):
                return f"{tolerance.name} is {error:.2g} rad off its {what}, and {tolerance.position:g} is tolerated"
        return ""
