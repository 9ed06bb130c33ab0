import dataclasses

import numpy as np
import pytest
from support import arm_joints, edited_cell, random_joints

from labhand.cell.model import load_cell
from labhand.errors import InputError
from labhand.geometry.convex import RoundedBox
from labhand.geometry.transforms import angle_between, from_xyz_rpy, transform
from labhand.motion.collision import CollisionModel
from labhand.motion.kinematics import Kinematics
from labhand.motion.planner import MotionPlanner
from labhand.motion.request import PlanningError, PlanRequest, Straight, ToJoints, ToPose
from labhand.motion.trajectory import Trajectory, TrajectoryRefusedError, check_trajectory
from labhand.sim.engine import mujoco
from labhand.sim.scene import build_scene
from labhand.sim.world import World

WALL = "  wall: {shape: box, size: [0.4, 0.02, 0.36], pose: {xyz: [0.55, 0.02, 0.18]}}\n"


def down(x, y, z, yaw=0.0):
    return from_xyz_rpy((x, y, z), (np.pi, 0, yaw))


def touches_by_mujoco(model):
    world = World(model)
    world.load(build_scene(model, []))

    def touches(positions):
        world.pose_robots(positions)
        mujoco.mj_collision(world.physics, world.state)
        return world.state.ncon > 0

    return touches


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


@pytest.mark.parametrize("cell", ["fr3_bin", "panda_bin", "ur5e_bin"])
def test_plans_around_a_wall_arrive_keep_their_limits_and_touch_nothing(cell, tmp_path):
    model = load_cell(str(edited_cell(tmp_path, cell, ("fixtures:\n", f"fixtures:\n{WALL}"))))
    planner, touches, rng = MotionPlanner(model), touches_by_mujoco(model), np.random.default_rng(1)
    limits, solver = model.arms["arm"].limits, Kinematics(model).solver(model.arms["arm"])
    for _ in range(6):
        goal = down(rng.uniform(0.42, 0.54), rng.uniform(-0.23, -0.19), 0.03, rng.uniform(-1.5, 1.5))
        request = PlanRequest(
            "arm", model.home, [ToPose([goal @ transform(translation=(0, 0, -0.12))]), Straight(goal, 0.2)]
        )
        trajectory = planner.plan(request)
        assert planner.plan(request).positions == pytest.approx(trajectory.positions)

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


def test_the_held_part_and_measured_obstacles_are_avoided():
    model = load_cell("fr3_bin")
    planner, solver = MotionPlanner(model), Kinematics(model).solver(model.arms["arm"])
    rod = RoundedBox(transform(translation=(0, 0, 0.08)), np.array([0.01, 0.01, 0.08]))
    heap = RoundedBox(transform(translation=(0.5, 0.02, 0.09)), np.array([0.15, 0.03, 0.09]))
    request = PlanRequest("arm", model.home, [ToPose([down(0.48, -0.2, 0.25)])], obstacles=[heap.hull])

    def least_gap(trajectory):
        tips = [solver.forward(q) @ (0, 0, 0.16, 1) for q in trajectory.positions]
        return heap.distance_to(np.array(tips)[:, :3]).min()

    assert least_gap(planner.plan(request)) == 0
    assert least_gap(planner.plan(dataclasses.replace(request, held=rod.hull))) > 0.005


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
def test_failures_have_names(moves, reason):
    model = load_cell("fr3_bin")
    with pytest.raises(PlanningError) as failure:
        MotionPlanner(model).plan(PlanRequest("arm", model.home, moves))
    assert failure.value.reason == reason


def test_a_start_without_all_joints_is_refused():
    with pytest.raises(InputError, match="fr3_joint2"):
        MotionPlanner(load_cell("fr3_bin")).plan(PlanRequest("arm", {"fr3_joint1": 0}, [ToPose([down(0.5, 0, 0.3)])]))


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
