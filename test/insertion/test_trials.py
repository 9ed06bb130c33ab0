import dataclasses
import json
from contextlib import closing, contextmanager

import numpy as np
import pytest
import trimesh
from manifold3d import CrossSection
from support import edited_cell, labhand

from labhand.cell.model import load_cell
from labhand.errors import InputError
from labhand.geometry.prisms import Layer, Solid
from labhand.geometry.transforms import angle_between, from_xyz_rpy, invert, raised
from labhand.jobs.direct import DirectRig
from labhand.jobs.job import make_job
from labhand.motion.compliance import CompliantTarget
from labhand.motion.request import Straight, ToPose
from labhand.tasks.insertion import fmb
from labhand.tasks.insertion.contact import Descent
from labhand.tasks.insertion.room import Room
from labhand.tasks.insertion.routes import NO_CLUTTER
from labhand.tasks.robot import Robot


@contextmanager
def trial(seed=0, kit=None, **arguments):
    job = make_job("insertion", {"seed": seed, **arguments})
    if kit:
        job.kit = lambda _: kit
    with closing(job.simulator()) as simulator:
        simulator.reset(seed)
        yield job, simulator, DirectRig(simulator)


def play(seed=0, **arguments):
    with trial(seed, **arguments) as (job, simulator, rig):
        steps = list(job.player(rig)(seed))
        return [step.kind for step in steps], steps[-1].outcome, simulator.score()


def descend(simulator, rig, kit, error, search=True):
    """From the true poses, spoilt by a known error."""
    robot, world, piece = rig.robot("arm"), simulator.world, kit.pieces[0]
    X_part_tcp = invert(world.pose(f"piece {piece.name}#0")) @ world.pose("arm_tcp")
    goals = [simulator._X_world_base @ seat @ error @ X_part_tcp for seat in piece.seats]
    goal = min(goals, key=lambda X: angle_between(X, world.pose("arm_tcp")))
    robot.follow(robot.plan([ToPose([raised(goal, 0.08)]), Straight(raised(goal, 0.052), 0.2)]))
    return Descent(robot, rig.clock, goal, (goal @ invert(X_part_tcp))[:3, 3], [0.05], piece.clearance).run(search)


@pytest.mark.parametrize(
    ("cell", "seed", "clearance"), [("fmb", 7, 0.0015), ("fmb", 13, 0.00025), ("ur5e_insertion", 8, 0.0015)]
)
def test_a_peg_in_the_hand_is_seated_gently(cell, seed, clearance):
    _, outcome, score = play(seed, stage="insert", cell=cell, clearance=clearance)
    assert (outcome, score["seated"], score["collisions"]) == ("seated", 1, 0)
    assert score["peak_force_n"] <= 20


@pytest.mark.parametrize(
    ("regrasp", "skills"), [(False, ["grasp", "rotate"]), (True, ["grasp", "place_on_fixture", "regrasp", "rotate"])]
)
def test_a_lying_peg_is_stood_up_and_seated(regrasp, skills):
    done, outcome, score = play(4, regrasp=regrasp)
    assert done == ["find_board", "find_peg", *skills, "measure", "insert"]
    assert (outcome, score["seated"], score["collisions"]) == ("seated", 1, 0)


def test_grasps_suit_the_named_wrist_camera_when_the_arm_carries_two(tmp_path):
    lens = "{width: 64, height: 48, fx: 40, fy: 40, cx: 31.5, cy: 23.5}"
    behind = f"cameras:\n  behind: {{parent: arm, pose: {{xyz: [-0.09, 0, 0.01]}}, intrinsics: {lens}}}\n"
    robot = Robot(load_cell(str(edited_cell(tmp_path, "fmb", ("cameras:\n", behind)))), "arm", None, None, None)
    kit, standing = fmb.kit("rectangle_M_long"), np.eye(4)
    holds = Room(robot, "wrist", kit.pieces[0], [kit.base]).holds(standing, 0, NO_CLUTTER, [], lambda hold: hold.pitch)
    # The wrist camera is on the TCP's +x, so to be seen the peg's tip must lean that way, and its top away.
    assert max(hold.X_part_tcp[2, 0] for hold, _ in holds) < 0


def test_the_built_in_assembly_is_completed():
    _, outcome, score = play(stage="assembly")
    assert (outcome, score["pieces_seated"], score["collisions"]) == ("seated", 4, 0)


@pytest.mark.parametrize(("fault", "failure"), [("blocked_hole", "blocked"), ("missing_board", "no_board")])
def test_a_fault_ends_in_its_name_within_the_force_cap(fault, failure):
    _, outcome, score = play(2, stage="insert", fault=fault)
    assert (outcome, score["seated"]) == (failure, 0)
    assert score["peak_force_n"] <= 20


@pytest.mark.parametrize("cell", ["fmb", "ur5e_insertion"])
@pytest.mark.parametrize(("search", "expected"), [(True, "seated"), (False, "no_entry")])
def test_the_search_finds_a_hole_that_the_aim_misses(cell, search, expected):
    with trial(stage="insert", cell=cell, peg="rectangle_M_short") as (job, simulator, rig):
        assert descend(simulator, rig, job.kit(0), from_xyz_rpy((0.003, -0.002, 0)), search) == expected
        assert simulator.score()["seated"] == search


@pytest.mark.parametrize(
    ("peg", "hole", "degrees"),
    [
        ("star_M_short", "star_M_short", 36),
        ("arch_M_short", "arch_M_short", 180),
        ("rectangle_M_short", "oval_M_short", 0),
    ],
)
def test_a_wrong_peg_or_a_wrong_turn_does_not_go_in(peg, hole, degrees):
    kit = fmb.kit(hole)
    kit = dataclasses.replace(kit, pieces=[dataclasses.replace(kit.pieces[0], solid=fmb.peg(peg))])
    with trial(kit=kit, stage="insert", cell="ur5e_insertion") as (_, simulator, rig):
        assert descend(simulator, rig, kit, from_xyz_rpy((0, 0, 0), (0, 0, np.radians(degrees)))) == "no_entry"
        assert simulator.score()["seated"] == 0


@pytest.mark.parametrize("cell", ["fmb", "ur5e_insertion"])
def test_a_far_target_presses_with_the_force_cap_and_no_more(cell):
    with trial(stage="insert", cell=cell, fault="missing_board") as (_, simulator, rig):
        robot, world = rig.robot("arm"), simulator.world
        robot.follow(robot.plan([Straight(raised(world.pose("arm_tcp"), -0.195), 0.3)]))
        robot.arm.comply(CompliantTarget(raised(world.pose("arm_tcp"), -0.3), max_force=10))
        rig.clock.sleep(1.5)
        assert world.arms["arm"].sensor.true()[2] == pytest.approx(10, abs=2)


def test_the_wrench_is_noisy_and_biased():
    with trial(stage="insert") as (_, simulator, _):
        arm = simulator.world.arms["arm"]
        errors = np.array([arm.wrench() for _ in range(200)])[:, :3] - arm.sensor.true()[:3]
    assert np.linalg.norm(errors.mean(axis=0)) > 0.5
    assert errors.std(axis=0).min() > 0.2


@pytest.mark.parametrize("seed", [1, 5, 6])
def test_the_offset_between_peg_and_hole_is_measured_despite_the_calibration(seed):
    with trial(seed, stage="insert") as (job, simulator, rig):
        kit, world, robot = job.kit(seed), simulator.world, rig.robot("arm")
        robot.follow(robot.plan([Straight(raised(world.pose("arm_tcp"), -0.12), 0.3)]))
        frame, locator, name = rig.camera("wrist").capture(), rig.locator(job.parts), kit.pieces[0].name
        true_base, true_peg = simulator._X_world_base, world.pose(f"piece {name}#0")
        base = locator.refine(
            frame, kit.base_name, true_base @ from_xyz_rpy((0.006, -0.006, 0), (0, 0, 0.02))
        ).X_world_part
        peg = locator.refine(frame, name, true_peg @ from_xyz_rpy((0.002, 0.001, 0))).X_world_part
    assert np.linalg.norm((peg - true_peg)[:3, 3]) > 0.0008
    assert np.linalg.norm((invert(base) @ peg - invert(true_base) @ true_peg)[:3, 3]) < 0.0005


def test_a_users_own_peg_and_socket_from_the_command(tmp_path):
    outline = CrossSection([[(0, 0), (0.03, 0), (0.03, 0.012), (0.014, 0.012), (0.014, 0.024), (0, 0.024)]])
    block = CrossSection.square((0.09, 0.08), center=True)
    socket = Solid((Layer(0, 0.01, block), Layer(0.01, 0.04, block - outline.rotate(90).offset(0.001))))
    for name, solid in (("peg", Solid((Layer(0, 0.09, outline),))), ("socket", socket)):
        trimesh.Trimesh(1000 * solid.mesh.vertices + (300, 20, -5), solid.mesh.faces).export(tmp_path / f"{name}.stl")
    run = labhand("run", "insertion", "--json", "peg:=peg.stl", "socket:=socket.stl", "out:=out", cwd=tmp_path)
    result = json.loads(run.stdout)
    assert (result["trials"], result["seated"], result["seated_by_sensors"]) == (1, 1, 1)
    assert "leaked" not in run.stderr
    assert result["peak_force_n"] > 1
    assert 2 < result["seconds_per_trial"] < 20
    report = (tmp_path / "out" / "report.html").read_text()
    assert all(text in report for text in ("force (N)", "depth (mm)", "<polyline", "0.207 to 1"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"peg": "star_m_long"}, "did you mean 'star_M_long'"),
        ({"clearance": "0.25"}, "clearance"),
        ({"socket": "socket.stl"}, "needs peg"),
        ({"stage": "assembly", "assembly": "nowhere"}, "0 meshes"),
        ({"cell": "fr3_bin"}, "no insertion section"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        make_job("insertion", arguments).check()


def test_a_suction_cup_is_refused_before_anything_moves(tmp_path):
    with pytest.raises(InputError, match="needs fingers"):
        make_job("insertion", {"cell": str(edited_cell(tmp_path, "fmb", ("franka_hand", "suction_cup")))}).check()
