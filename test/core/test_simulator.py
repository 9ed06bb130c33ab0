"""The simulator must be as unkind as it claims, and segmentation and grasping must cope."""

from contextlib import closing

import numpy as np
import pytest
from support import arm_joints

from labhand.cell.model import load_cell
from labhand.devices.protocols import DeviceError
from labhand.geometry.camera import Intrinsics
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import angle_between, apply, from_xyz_rpy, invert
from labhand.grasping.known.selector import KnownPartSelector
from labhand.jobs.direct import DirectRig
from labhand.motion.request import Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import CellSegmenter, Label
from labhand.sim.bin_picking.simulator import BinPickingSimulator
from labhand.sim.engine import mujoco
from labhand.sim.rendering import Renderer
from labhand.tasks.bin_picking.picker import Picker
from labhand.tasks.bin_picking.task import BinPicking

PARTS = [f"part#{i}" for i in range(6)]


@pytest.fixture(scope="module", params=["fr3_bin", "ur5e_bin"])
def shared_simulator(request, bracket):
    model = load_cell(request.param)
    with closing(BinPickingSimulator(model, model.cell.bin_picking, {"bracket": bracket}, 6)) as simulator:
        yield simulator


@pytest.fixture
def simulator(shared_simulator):
    shared_simulator.reset(3)
    return shared_simulator


def true_camera(simulator):
    return simulator.world.pose("camera") @ simulator.cameras["camera"].X_calibrated_true


def true_parts_depth(simulator, bracket, lens):
    depths = [render_depth(bracket, invert(true_camera(simulator)) @ simulator.world.pose(p), lens) for p in PARTS]
    return np.where(np.array(depths) > 0, depths, np.inf).min(axis=0)


def test_rendering_honours_an_off_centre_lens(simulator, bracket):
    lens = Intrinsics(320, 200, 500, 540, 141.3, 117.8)
    with closing(Renderer(simulator.world, 320, 200)) as renderer:
        depth = renderer.render(simulator.world.state, true_camera(simulator), lens)[1]
    truth = true_parts_depth(simulator, bracket, lens)
    assert np.isfinite(truth).sum() > 1500
    assert np.mean(np.abs(depth - truth)[np.isfinite(truth)] < 1e-4) > 0.99


def test_the_camera_is_noisy_holed_and_miscalibrated(simulator, bracket):
    first, second = (simulator.cameras["camera"].capture() for _ in range(2))
    both = (first.depth > 0) & (second.depth > 0)
    assert np.std((first.depth - second.depth)[both]) / np.sqrt(2) > 0.001
    on_parts = np.isfinite(true_parts_depth(simulator, bracket, first.intrinsics))
    assert 0.05 < np.mean(first.depth[on_parts] == 0) < 0.4
    assert np.linalg.norm((true_camera(simulator) - first.X_world_camera)[:3, 3]) == pytest.approx(0.001)
    assert np.degrees(angle_between(true_camera(simulator), first.X_world_camera)) == pytest.approx(0.2)


def test_segmentation_finds_the_parts_and_leaves_out_the_bin_and_the_arm(simulator, bracket):
    segmenter, robot = CellSegmenter(simulator.world.model), DirectRig(simulator).robot("arm")
    frame = simulator.cameras["camera"].capture()
    truth = np.isfinite(true_parts_depth(simulator, bracket, frame.intrinsics))
    objects = segmenter.segment(frame, "bin") == Label.OBJECT
    assert objects[truth & (frame.depth > 0)].mean() > 0.93
    assert truth[objects].mean() > 0.985

    robot.follow(robot.plan([ToPose([from_xyz_rpy((0.38, -0.12, 0.11), (np.pi - 0.5, 0, 0))])]))
    labels = segmenter.segment(simulator.cameras["camera"].capture(), "bin")
    assert (labels == Label.ROBOT).sum() > 2000
    assert truth[labels == Label.OBJECT].mean() > 0.98


def test_selected_grasps_touch_nothing_in_the_true_scene(simulator, bracket):
    world, frame = simulator.world, simulator.cameras["camera"].capture()
    model, robot = world.model, DirectRig(simulator).robot("arm")
    poses = [PoseEstimate(invert(frame.X_world_camera) @ world.pose(part), 1.0, "bracket") for part in PARTS]
    labels = CellSegmenter(model).segment(frame, "bin")
    grasps = KnownPartSelector(model, "arm", {"bracket": bracket}).select(frame, labels, poses)
    grasps = [grasp for grasp in grasps if not grasp.refusal]
    assert len({grasp.pose_index for grasp in grasps}) >= 3
    solver, home = robot.kinematics.solver(model.arms["arm"]), arm_joints(model, model.home)
    gripper = {world.physics.body(name).id for name in model.below("arm_tool")}
    for grasp in grasps:
        # A bracket can be pinched across its wall, its width, its height or its length.
        assert np.abs(grasp.width - np.array([0.01, 0.028, 0.036, 0.06])).min() < 0.002
        path = next(path for X in grasp.twins if (path := solver.track(X[None], home)) is not None)
        finger = {model.arms["arm"].finger.name: robot.jaws.position(grasp.opening)}
        world.pose_robots(dict(zip(model.arms["arm"].joints, path[0], strict=True)) | finger)
        mujoco.mj_collision(world.physics, world.state)
        assert not gripper & set(world.physics.geom_bodyid[world.state.contact.geom].ravel())


def test_a_part_is_held_by_friction_alone_and_a_slip_is_noticed(simulator, bracket):
    physics = simulator.world.physics
    friction = physics.geom_friction.copy()
    task = BinPicking(DirectRig(simulator), simulator.world.model.cell.bin_picking, {"bracket": bracket})
    try:
        physics.geom_friction[:] = 1e-4
        assert next(task.run()).outcome in ("dropped", "missed", "misgripped")
        assert simulator.score()["placed"] == 0
    finally:
        physics.geom_friction[:] = friction


def test_a_miss_is_noticed_and_tried_again(simulator, bracket):
    world, rig = simulator.world, DirectRig(simulator)

    def snatch_the_parts():
        if world.pose("arm_tcp")[2, 3] < 0.12:
            world.watchers.remove(snatch_the_parts)
            for i, part in enumerate(PARTS):
                world.place(part, from_xyz_rpy((0.58, -0.2, 0.03) if i == 0 else (0.9, 0.1 * i, 0.03)))

    world.watchers.append(snatch_the_parts)
    looks = BinPicking(rig, world.model.cell.bin_picking, {"bracket": bracket}).run()
    assert [look.outcome for look in looks] == ["missed", "placed", "empty"]
    assert simulator.score().items() >= {"parts": 6, "placed": 1, "collisions": 0}.items()


def test_an_arm_that_a_wedged_part_pulls_aside_lets_go_and_withdraws(simulator, bracket):
    world, picker = (
        simulator.world,
        Picker(DirectRig(simulator), simulator.world.model.cell.bin_picking, {"b": bracket}),
    )
    pick = picker.choose(picker.look())
    picker.reach(pick)
    picker.finish()
    arm, fingers, wrist = world.arms["arm"], world.grippers["arm"], world.model.arms["arm"].joints[-1]

    def twist_while_gripping():
        if not arm.busy:
            gripping = fingers.width < pick.grasp.opening - 0.003
            world.state.actuator(wrist).ctrl = arm.target[-1] + 0.02 * gripping

    world.watchers.append(twist_while_gripping)
    assert picker.grip(pick) == "misgripped"
    picker.finish()
    assert picker.robot.is_home


def test_the_referee_counts_a_crash_and_the_arm_stays_stopped(simulator):
    world, robot = simulator.world, DirectRig(simulator).robot("arm")
    arm, home = world.model.arms["arm"], arm_joints(world.model, world.model.home)
    under_the_table = robot.kinematics.solver(arm).track(from_xyz_rpy((0.5, 0.14, -0.12), (np.pi, 0, 0.4))[None], home)
    with pytest.raises(DeviceError, match="hit something"):
        robot.follow(
            Trajectory(arm.joints, np.array([0, 3.0]), np.array([home, under_the_table[0]]), np.zeros((2, len(home))))
        )
    assert simulator.score()["collisions"] >= 1
    with pytest.raises(DeviceError, match="has stopped"):
        robot.follow(Trajectory(arm.joints, np.array([0, 3.0]), np.array([home, home]), np.zeros((2, len(home)))))


def test_a_stop_brakes_on_the_path(simulator):
    world, robot = simulator.world, DirectRig(simulator).robot("arm")
    start = world.pose("arm_tcp")
    robot.arm.start(robot.plan([Straight(from_xyz_rpy((0, -0.45, 0)) @ start, 1.0)]))
    world.advance(0.3)
    world.arms["arm"].stop()
    world.advance(0.5)
    x, y, z = apply(from_xyz_rpy(-start[:3, 3]), world.pose("arm_tcp")[:3, 3])
    assert not world.is_moving
    assert -0.35 < y < -0.05
    assert np.hypot(x, z) < 0.001


def test_a_part_in_a_corner_is_drawn_out_and_picked(simulator, bracket):
    world = simulator.world
    for i, part in enumerate(PARTS):
        world.place(part, from_xyz_rpy((0.599, -0.295, 0.024) if i == 0 else (0.9, 0.1 * i, 0.03)))
    world.advance(0.3)
    looks = BinPicking(DirectRig(simulator), world.model.cell.bin_picking, {"bracket": bracket}).run()
    assert [look.outcome for look in looks][-2:] == ["placed", "empty"]
    assert simulator.score().items() >= {"parts": 6, "placed": 1, "collisions": 0}.items()
