"""The search for a free path, by `moveit_py`."""

import numpy as np
from moveit.planning import PlanRequestParameters
from moveit_msgs.msg import Constraints, JointConstraint

from labhand.cell.model import CellModel
from labhand.geometry.arrays import Floats
from labhand.motion.search import Transit, quickened
from labhand.nodes.moveit.scene import Scene
from labhand.nodes.moveit.start import start_moveit

ATTEMPTS = 8
"""MoveIt checks a path at intervals, and beside a thin wall may return one that grazes it."""
ROOMY = 0.025
"""Where both ends of a move allow it, MoveIt keeps this far away, which leaves slack between its checks."""
_TIMED_OUT = (-1, -6, 99999)


class MoveItSearch:
    def __init__(self, model: CellModel, namespace: str = "") -> None:
        self._moveit = start_moveit(model, namespace)
        self._model, self._scene = model, Scene(model, self._moveit.get_planning_scene_monitor())
        self._parameters = PlanRequestParameters(self._moveit, "labhand")
        self._groups = {name: self._moveit.get_planning_component(name) for name in model.arms}

    def __call__(self, transit: Transit) -> Floats:
        arm = self._model.arms[transit.request.arm]
        ends = np.array([transit.start, transit.goal])
        # MoveIt refuses a start that is the least bit past a limit.
        start, goal = np.clip(ends, arm.limits.lower + 1e-6, arm.limits.upper - 1e-6)
        if np.abs(goal - start).max() < 1e-3:
            return ends
        padding = 0.98 * min(transit.checker.clearance(end, ROOMY)[0] for end in ends)
        state = self._scene.arrange(transit.request, padding)
        # Jazzy's moveit_py is built for NumPy 1, so it is given no array.
        state.joint_positions = dict(zip(arm.joints, start.tolist(), strict=True))
        state.update()
        group = self._groups[arm.name]
        group.set_start_state(robot_state=state)
        group.set_goal_state(motion_plan_constraints=[_between(arm.joints, goal - 1e-7, goal + 1e-7)])
        group.set_path_constraints(_between(arm.joints, *transit.window))
        for _ in range(ATTEMPTS):
            result = group.plan(single_plan_parameters=self._parameters)
            # A failure may carry a trajectory all the same.
            if result:
                found = result.trajectory.get_robot_trajectory_msg().joint_trajectory
                columns = [found.joint_names.index(joint) for joint in arm.joints]
                inner = np.array([point.positions for point in found.points])[1:-1, columns]
                path = quickened(np.vstack([transit.start, inner, transit.goal]), transit)
                if transit.is_free(path):
                    return path
            elif result.error_code.val in _TIMED_OUT:
                break
        return ends[:0]


def _between(joints: tuple[str, ...], lower: Floats, upper: Floats) -> Constraints:
    middles, halves = ((upper + lower) / 2).tolist(), ((upper - lower) / 2).tolist()
    return Constraints(
        joint_constraints=[
            JointConstraint(joint_name=joint, position=middle, tolerance_above=half, tolerance_below=half, weight=1.0)
            for joint, middle, half in zip(joints, middles, halves, strict=True)
        ]
    )
