"""What MoveIt itself makes of a cell."""

import json
import subprocess
import sys

import numpy as np
import pytest
from graph_support import planning_node
from planning_support import down
from support import labhand, until

from labhand.cell.model import load_cell
from labhand.geometry.convex import RoundedBox
from labhand.geometry.transforms import transform
from labhand.motion.kinematics import Kinematics
from labhand.motion.request import PlanRequest, ToPose
from labhand.nodes.wire import convert

OWN_PROGRAM = """
import json, os, sys
from geometry_msgs.msg import PoseStamped
from moveit.planning import MoveItPy

moveit = MoveItPy("mine", launch_params_filepaths=[sys.argv[1]])
arm, goal = moveit.get_planning_component("left"), PoseStamped()
goal.header.frame_id, goal.pose.orientation.x, goal.pose.orientation.w = "world", 1.0, 0.0
goal.pose.position.x, goal.pose.position.y, goal.pose.position.z = -0.4, 0.3, 0.3
with moveit.get_planning_scene_monitor().read_write() as scene:
    scene.current_state.joint_positions = json.loads(sys.argv[2])
    scene.current_state.update()
arm.set_goal_state(pose_stamped_msg=goal, pose_link="left_tcp")
found = next(filter(None, (arm.plan() for _ in range(5)))).trajectory.get_robot_trajectory_msg().joint_trajectory
peak = max(abs(speed) for point in found.points for speed in point.velocities)
print(json.dumps([dict(zip(found.joint_names, found.points[-1].positions)), peak]), flush=True)
moveit.shutdown()
os._exit(0)
"""


def planning_scene(watcher):
    from moveit_msgs.srv import GetPlanningScene

    client = watcher.node.create_client(GetPlanningScene, "get_planning_scene")
    until(client.service_is_ready)
    answer = client.call_async(GetPlanningScene.Request())
    until(answer.done)
    return answer.result().scene


def extent(solid):
    X = convert.from_pose(solid.pose) @ convert.from_pose(solid.mesh_poses[0])
    corners = np.array([[point.x, point.y, point.z, 1] for point in solid.meshes[0].vertices]) @ X.T
    return corners[:, :3].min(axis=0), corners[:, :3].max(axis=0)


def test_fixtures_obstacles_and_the_held_part_reach_the_planning_scene():
    model = load_cell("fr3_bin")
    rod = RoundedBox(transform(translation=(0, 0, 0.04)), np.array([0.01, 0.01, 0.04])).hull
    heap = RoundedBox(transform(translation=(0.5, 0.0, 0.05)), np.full(3, 0.05)).hull
    moves = [ToPose([down(0.48, -0.2, 0.3)])]
    with planning_node(planner="moveit") as planner:
        planner.plan(PlanRequest("arm", model.home, moves, rod, [heap]))
        laden = planning_scene(planner.watcher)
        planner.plan(PlanRequest("arm", model.home, moves))
        bare = planning_scene(planner.watcher)
    solids = {solid.id: solid for solid in laden.world.collision_objects}
    assert {f"around {name}" for name in model.cell.fixtures} < solids.keys()
    low, high = extent(solids.pop("measured obstacles"))
    assert (low + high) / 2 == pytest.approx([0.5, 0, 0.05], abs=1e-6)
    assert 0.1 + 2 * 0.0135 < (high - low).min() < 0.15
    (held,) = laden.robot_state.attached_collision_objects
    assert (held.link_name, extent(held.object)[1][2]) == ("arm_tcp", pytest.approx(0.08, abs=1e-3))
    assert {solid.id for solid in bare.world.collision_objects} == solids.keys()
    assert not bare.robot_state.attached_collision_objects


def test_a_moveit_program_of_the_users_own_plans_to_a_pose_within_the_cells_limits(tmp_path):
    model, file = load_cell("cloth"), tmp_path / "moveit.yaml"
    file.write_text(labhand("moveit", "cloth").stdout)
    program = [sys.executable, "-c", OWN_PROGRAM, file, json.dumps(model.home)]
    joints, peak = json.loads(subprocess.run(program, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
    assert Kinematics(model).poses(model.home | joints)["left_tcp"] == pytest.approx(down(-0.4, 0.3, 0.3), abs=0.02)
    assert 0.1 < peak <= 1.01 * model.cell.speed * model.arms["left"].limits.velocity.max()


def test_a_task_in_one_process_can_plan_with_moveit(tmp_path):
    run = labhand("run", "bin_picking", "planner:=moveit", "count:=2", f"out:={tmp_path}", "--json")
    assert run.returncode == 0, run.stderr
    assert (json.loads(run.stdout)["placed"], json.loads(run.stdout)["collisions"]) == (2, 0)
