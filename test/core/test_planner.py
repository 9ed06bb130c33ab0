import numpy as np
import pytest
from planning_support import WALL, down, touches_by_mujoco
from support import arm_joints, edited_cell, random_joints

from labhand.cell.model import load_cell
from labhand.motion.collision import CollisionModel
from labhand.motion.kinematics import Kinematics
from labhand.motion.planner import MotionPlanner
from labhand.motion.request import PlanRequest, ToPose
from labhand.motion.trajectory import Trajectory, TrajectoryRefusedError, check_trajectory


def test_collisions_with_the_cell_agree_with_mujoco(model):
    collision, touches = CollisionModel(Kinematics(model), model.arms["arm"]), touches_by_mujoco(model)
    collision.own_pairs = collision.own_pairs[collision.depths[collision.own_pairs[:, 1]] == 0]
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(500):
        positions = random_joints(model, rng)
        checker = collision.checker(collision.kinematics.configuration(positions))
        distance, _ = checker.clearance(arm_joints(model, positions), 0.01)
        if not -1e-4 < distance < 1e-4 or distance == 0:
            verdicts.append(touches(positions))
            assert verdicts[-1] == (distance <= 0)
    assert 20 < sum(verdicts) < 480


def test_a_request_always_gets_the_same_plan(tmp_path):
    model = load_cell(str(edited_cell(tmp_path, "fr3_bin", WALL)))
    request = PlanRequest("arm", model.home, [ToPose([down(0.48, -0.2, 0.15)])])
    assert MotionPlanner(model).plan(request).positions == pytest.approx(MotionPlanner(model).plan(request).positions)


@pytest.mark.parametrize(
    ("start", "end", "seconds", "message"),
    [
        (0.1, 0.2, 2, "jump"),
        (0, 2, 0.8, "velocity"),
        (0, 0.1, 0.1, "acceleration"),
        (0, 2.6, 9, "mid-range"),
        (0, np.nan, 1, "NaN"),
        (0, 0.1, 0, "times"),
    ],
)
def test_a_driver_refuses_what_the_arm_cannot_follow(start, end, seconds, message):
    model = load_cell("fr3_bin")
    limits, home = model.arms["arm"].limits, arm_joints(model, model.home)
    trajectory = Trajectory(
        limits.names, np.array([0, seconds]), home + np.outer([start, end], np.eye(7)[0]), np.zeros((2, 7))
    )
    with pytest.raises(TrajectoryRefusedError, match=message):
        check_trajectory(trajectory, limits, home)
