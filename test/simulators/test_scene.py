"""What the other simulators are given, against the MuJoCo cell."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from support import edited_cell, random_joints

from labhand.devices.arms.drives import Inertia
from labhand.errors import InputError, LabhandError
from labhand.geometry.transforms import transform
from labhand.jobs.job import make_job
from labhand.nodes.simulators.foreign_simulators import check_simulator, isaac_topics
from labhand.sim.engine import mujoco
from labhand.sim.foreign.export import export_scene
from labhand.sim.foreign.mirror import Mirror
from labhand.sim.foreign.scene import to_json


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("cloth_unfolding", {"backend": "gazebo"}, "Gazebo has no cloth"),
        ("cloth_unfolding", {"backend": "isaac"}, "no cloth in Isaac Sim"),
        ("bin_picking", {"backend": "gazebo", "cell": "fr3_bin_suction"}, "no suction in Gazebo"),
    ],
)
def test_what_cannot_be_simulated_is_refused(task, arguments, message):
    with pytest.raises(InputError, match=message):
        check_simulator(make_job(task, arguments))


def test_a_missing_gazebo_or_bridge_is_named(tmp_path, monkeypatch):
    job = make_job("bin_picking", {"backend": "gazebo"})
    for variable in ("PATH", "AMENT_PREFIX_PATH"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(LabhandError, match=r"no `gz`.*ros-jazzy-ros-gz"):
        check_simulator(job)
    (tmp_path / "gz").touch(0o755)
    with pytest.raises(LabhandError, match=r"needs ros_gz_bridge.*ros-jazzy-ros-gz"):
        check_simulator(job)


def test_isaacs_topics_have_the_usual_names_unless_the_cell_gives_others(tmp_path):
    assert isaac_topics(make_job("bin_picking", {})).cameras["camera"].depth == "/depth"
    named = "format: 1\nisaac: {cameras: {side: {color: /a, depth: b, camera_info: /c}}}"
    topics = isaac_topics(make_job("insertion", {"cell": str(edited_cell(tmp_path, "fmb", ("format: 1", named)))}))
    assert (topics.cameras["side"].depth, topics.cameras["wrist"].depth) == ("/b", "/wrist/depth")
    (tmp_path / "wrong").mkdir()
    wrong = edited_cell(tmp_path / "wrong", "fmb", ("format: 1", named.replace("side", "sid")))
    with pytest.raises(InputError, match="did you mean 'side'"):
        isaac_topics(make_job("insertion", {"cell": str(wrong)}))


def test_the_arm_that_is_built_has_the_inertia_that_its_set_points_reckon_with(insertion):
    pytest.importorskip("rclpy")
    from simulators.isaac_stand_in import compile_scene

    world, rng = insertion[0].world, np.random.default_rng(0)
    physics, arm = compile_scene(json.loads(to_json(insertion[1]))), world.model.arms["arm"]
    state, dofs = mujoco.MjData(physics), [physics.joint(name).dofadr[0] for name in arm.joints]
    for _ in range(5):
        positions = random_joints(world.model, rng)
        for name, joint in world.model.joints.items():
            state.joint(name).qpos = positions[joint.driver]
        mujoco.mj_forward(physics, state)
        columns = np.zeros((physics.nv, physics.nv))
        for column, unit in zip(columns, np.eye(physics.nv), strict=True):
            mujoco.mj_mulM(physics, state, column, unit)
        assert Inertia(world.kinematics, arm).matrix(positions) == pytest.approx(columns[np.ix_(dofs, dofs)], abs=1e-6)
        assert state.body("arm_tool").xpos == pytest.approx(world.kinematics.poses(positions)["arm_tool"][:3, 3])


def test_the_referee_goes_by_the_other_simulators_poses():
    job = make_job("bin_picking", {"count": 2})
    simulator = job.simulator()
    simulator.reset(0)
    scene, mirror = export_scene(simulator), Mirror(simulator.world)
    joints = {joint.name: joint.position for joint in scene.joints}
    poses = {body.name: body.X_world_body for body in scene.bodies if body.kind == "loose"}
    mirror.show(0.02, joints, poses)
    assert (len(poses), mirror.unseen, simulator.score()["placed"]) == (2, set(), 0)

    source, target = (job.model.cell.fixtures[name].pose.matrix for name in (job.settings.source, job.settings.target))
    name = next(iter(poses))
    mirror.show(0.02, joints, {name: target @ np.linalg.inv(source) @ poses[name]})
    assert (simulator.score()["placed"], simulator.score()["collisions"]) == (1, 0)

    world, arm = simulator.world, job.model.arms["arm"]
    X_world_tcp = transform(world.pose(arm.tcp)[:3, :3], target[:3, 3])
    down = world.kinematics.solver(arm).track(X_world_tcp[None], np.array(job.model.cell.arms["arm"].home))[0]
    mirror.show(0.02, joints | dict(zip(arm.joints, down, strict=True)), {})
    assert simulator.score()["collisions"] == 1
    simulator.close()


def test_the_usd_stage_has_the_cells_joints_masses_and_cameras(insertion, monkeypatch):
    pytest.importorskip("pxr", reason="needs usd-core")
    from pxr import Gf, Usd, UsdGeom, UsdPhysics

    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "isaac"), *sys.path])
    from usd_cell import build_stage

    (simulator, scene), stage = insertion, Usd.Stage.CreateInMemory()
    cameras = build_stage(stage, json.loads(to_json(scene)))
    parsed, kinds = UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/World"]), UsdPhysics.ObjectType

    def world_frame(path, position=(0, 0, 0), turn=None):
        local = Gf.Matrix4d(1).SetTransform(Gf.Rotation(Gf.Quatd(turn or Gf.Quatd(1))), Gf.Vec3d(position))
        return np.array(local * UsdGeom.Xformable(stage.GetPrimAtPath(path)).ComputeLocalToWorldTransform(0)).T

    (articulation,) = parsed[kinds.Articulation][1]
    assert len(articulation.articulatedJoints) == len(scene.joints) + 2
    for kind, drive in ((kinds.RevoluteJoint, "angular"), (kinds.PrismaticJoint, "linear")):
        for path, joint in zip(*parsed[kind], strict=True):
            zero = world_frame(joint.body0, joint.localPose0Position, joint.localPose0Orientation)
            moved = np.linalg.inv(zero) @ world_frame(
                joint.body1, joint.localPose1Position, joint.localPose1Orientation
            )
            found = np.degrees(np.arctan2(moved[2, 1], moved[1, 1])) if drive == "angular" else moved[0, 3]
            truth = simulator.world.state.joint(path.name).qpos[0]
            assert found == pytest.approx(np.degrees(truth) if drive == "angular" else truth, abs=2e-4)
            stated = stage.GetPrimAtPath(path).GetAttribute(f"state:{drive}:physics:position").Get()
            assert joint.limit.lower < stated == pytest.approx(found, abs=2e-4)
    masses = [UsdPhysics.MassAPI(stage.GetPrimAtPath(path)).GetMassAttr().Get() for path in parsed[kinds.RigidBody][0]]
    assert sum(masses) == pytest.approx(sum(body.mass for body in scene.bodies if body.kind != "fixed"))
    for name, path in cameras.items():
        looks_along = UsdGeom.Camera(stage.GetPrimAtPath(path)).GetCamera().frustum.ComputeViewDirection()
        assert np.array(looks_along) == pytest.approx(simulator.world.pose(name)[:3, 2], abs=0.02)
