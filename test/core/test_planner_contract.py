"""What holds of every planner. MoveIt, of which a process can have only one, is asked through its node."""

import dataclasses
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from planning_support import WALL, down, touches_by_mujoco
from support import arm_joints, edited_cell

from labhand.cell.model import load_cell
from labhand.errors import LabhandError
from labhand.geometry.convex import RoundedBox
from labhand.geometry.transforms import angle_between, transform
from labhand.motion.collision import CollisionModel
from labhand.motion.kinematics import Kinematics
from labhand.motion.planner import MotionPlanner
from labhand.motion.request import PlanningError, PlanRequest, Straight, ToJoints, ToPose


@pytest.fixture(scope="module", params=["ompl", "moveit"])
def planner_for(request):
    if request.param == "moveit" and not find_spec("moveit_msgs"):
        pytest.skip("needs MoveIt")

    @cache
    def planner_for(cell):
        model = load_cell(str(cell))
        if request.param == "ompl":
            return model, MotionPlanner(model)
        from graph_support import planning_node

        return model, stack.enter_context(planning_node(cell=cell, planner="moveit"))

    with ExitStack() as stack:
        yield planner_for


@pytest.mark.parametrize("cell", ["fr3_bin", "panda_bin", "ur5e_bin"])
def test_plans_around_a_wall_arrive_keep_their_limits_and_touch_nothing(planner_for, cell, tmp_path):
    model, planner = planner_for(edited_cell(tmp_path, cell, WALL))
    touches, rng = touches_by_mujoco(model), np.random.default_rng(1)
    limits, solver = model.arms["arm"].limits, Kinematics(model).solver(model.arms["arm"])
    for _ in range(6):
        goal = down(rng.uniform(0.42, 0.54), rng.uniform(-0.23, -0.19), 0.03, rng.uniform(-1.5, 1.5))
        request = PlanRequest(
            "arm", model.home, [ToPose([goal @ transform(translation=(0, 0, -0.12))]), Straight(goal, 0.2)]
        )
        trajectory = planner.plan(request)

        q = trajectory.at(np.arange(-0.005, trajectory.duration + 0.005, 0.001))
        for order, limit in enumerate([limits.velocity * 0.8, limits.acceleration * 0.8, limits.jerk], start=1):
            assert (np.abs(np.diff(q, order, axis=0)) / 0.001**order <= limit).all()
        assert not any(touches(model.home | dict(zip(limits.names, row, strict=True))) for row in q[::8])
        tcp = np.array([solver.forward(row) for row in q])
        assert tcp[-1] == pytest.approx(goal, abs=1e-5)
        last = tcp[tcp[:, 2, 3] < 0.1]
        assert np.abs(last[:, :2, 3] - goal[:2, 3]).max() < 2e-4
        assert angle_between(last[0], goal) < 2e-3
        assert np.abs(np.diff(last[:, 2, 3])).max() / 0.001 < 0.2 * 0.8 * 1.02


def test_the_held_part_and_measured_obstacles_are_avoided(planner_for):
    model, planner = planner_for("fr3_bin")
    solver = Kinematics(model).solver(model.arms["arm"])
    rod = RoundedBox(transform(translation=(0, 0, 0.08)), np.array([0.01, 0.01, 0.08]))
    heap = RoundedBox(transform(translation=(0.5, 0.02, 0.09)), np.array([0.15, 0.03, 0.09]))
    request = PlanRequest("arm", model.home, [ToPose([down(0.48, -0.2, 0.25)])], obstacles=[heap.hull])

    def least_gap(trajectory):
        tips = [solver.forward(q) @ (0, 0, 0.16, 1) for q in trajectory.positions]
        return heap.distance_to(np.array(tips)[:, :3]).min()

    assert least_gap(planner.plan(request)) == 0
    assert least_gap(planner.plan(dataclasses.replace(request, held=rod.hull))) > 0.005
    assert least_gap(planner.plan(request)) == 0, "the part that was let go is still in the way"


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ([ToPose([down(2, 0, 0.3)])], "unreachable"),
        ([ToJoints(np.full(7, 3.1))], "unreachable"),
        ([ToJoints(np.full(7, np.nan))], "unreachable"),
        ([ToPose([down(0.48, -0.2, -0.01)])], "goal_in_collision"),
        ([ToPose([down(0.48, -0.2, 0.2)]), Straight(down(0.48, -0.2, 0), 0.1)], "path_in_collision"),
    ],
)
def test_failures_have_names(planner_for, moves, reason):
    model, planner = planner_for("fr3_bin")
    with pytest.raises(PlanningError) as failure:
        planner.plan(PlanRequest("arm", model.home, moves))
    assert failure.value.reason == reason


def test_a_start_without_all_joints_is_refused(planner_for):
    with pytest.raises(LabhandError, match="fr3_joint2"):
        planner_for("fr3_bin")[1].plan(PlanRequest("arm", {"fr3_joint1": 0}, [ToPose([down(0.5, 0, 0.3)])]))


def test_a_joint_goal_that_is_too_short_is_refused(planner_for):
    model, planner = planner_for("fr3_bin")
    with pytest.raises(LabhandError, match="7 positions, not 6"):
        planner.plan(PlanRequest("arm", model.home, [ToJoints(arm_joints(model, model.home)[:6])]))


def test_an_arm_in_collision_is_not_moved(planner_for):
    model, planner = planner_for("fr3_bin")
    around_the_hand = RoundedBox(Kinematics(model).poses(model.home)["arm_tcp"], np.full(3, 0.1)).hull
    with pytest.raises(PlanningError) as failure:
        planner.plan(PlanRequest("arm", model.home, [ToPose([down(0.5, 0, 0.3)])], obstacles=[around_the_hand]))
    assert failure.value.reason == "start_in_collision"


def test_an_arm_a_hair_past_a_limit_is_brought_back(planner_for):
    model, planner = planner_for("fr3_bin")
    start = model.home | {"fr3_joint7": model.arms["arm"].limits.upper[6] + 1e-6}
    trajectory = planner.plan(PlanRequest("arm", start, [ToJoints(arm_joints(model, model.home))]))
    assert trajectory.positions[-1] == pytest.approx(arm_joints(model, model.home))


def test_one_arm_goes_round_the_other(planner_for):
    model, planner = planner_for("cloth")
    touches, kinematics, rng = touches_by_mujoco(model), Kinematics(model), np.random.default_rng(2)
    collision, joints = CollisionModel(kinematics, model.arms["left"]), model.arms["left"].joints
    reaching = planner.plan(PlanRequest("right", model.home, [ToPose([down(-0.1, 0.1, 0.4)])]))
    start, detours = model.home | reaching.end, 0
    checker = collision.checker(kinematics.configuration(start))
    while detours < 3:
        home = arm_joints(model, model.home, "left")
        ends = home + rng.uniform(-1.2, 1.2, (2, 6)) * (2.5, 0.5, 0.5, 1, 1, 1)
        if not all(checker.is_free(end, 0.015) for end in ends) or "right" not in checker.clearance(ends, 1e-3)[1]:
            continue
        detours += 1
        trajectory = planner.plan(
            PlanRequest("left", start | dict(zip(joints, ends[0], strict=True)), [ToJoints(ends[1])])
        )
        assert trajectory.positions[-1] == pytest.approx(ends[1])
        assert not any(touches(start | dict(zip(joints, row, strict=True))) for row in trajectory.positions)
