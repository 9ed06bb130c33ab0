"""Each way of picking, in a small simulated bin, judged by the true state."""

from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from labhand.errors import InputError
from labhand.geometry.transforms import apply, from_xyz_rpy, invert
from labhand.jobs.direct import DirectRig
from labhand.jobs.job import make_job
from labhand.motion.request import PlanningError
from labhand.perception.datum import correction
from labhand.tasks.bin_picking.layout import spots
from labhand.tasks.bin_picking.picker import Picker
from labhand.tasks.bin_picking.task import BinPicking


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    path = tmp_path_factory.mktemp("parts") / "block.stl"
    trimesh.creation.box((50, 32, 18)).export(path)
    return path


@contextmanager
def cell(seed=0, **arguments):
    job = make_job("bin_picking", arguments)
    with closing(job.simulator()) as simulator:
        simulator.reset(seed)
        yield job, simulator


def play(job, simulator):
    return list(BinPicking(DirectRig(simulator), job.settings, job.parts, job.rests).run())


def lay_out(world, **poses):
    for name, X in poses.items():
        world.place(name.replace("_", "#"), X)
    world.advance(0.4)


def test_a_part_that_lies_upside_down_is_regrasped_and_laid_in_the_tray():
    with cell(count=1, place="oriented", cell="ur5e_bin") as (job, simulator):
        rest, vertices, fixtures = job.rests["bracket"], job.parts["bracket"].vertices, job.model.cell.fixtures
        lay_out(simulator.world, part_0=from_xyz_rpy((0.48, -0.2, 0.06), (np.pi, 0, 0.5)) @ rest)
        outcomes = [look.outcome for look in play(job, simulator)]
        assert outcomes[0] == "set_down"
        assert outcomes[-2:] == ["placed", "empty"]
        actual = apply(simulator.world.pose("part#0"), vertices)
        grid = spots(fixtures["tray"], fixtures["bin"], job.parts, job.rests)
        assert min(np.linalg.norm(apply(X @ rest, vertices) - actual, axis=1).max() for X in grid) < 0.002
        assert simulator.score().items() >= {"placed": 1, "collisions": 0}.items()
        simulator.world.place("part#0", simulator.world.pose("part#0") @ from_xyz_rpy((0, 0, 0), (0, 0, 0.06)))
        assert simulator.score()["placed"] == 0


def test_a_grasp_that_cannot_lay_the_part_in_the_tray_is_refused_by_name():
    with cell(count=1, place="oriented") as (job, simulator):
        picker = Picker(DirectRig(simulator), job.settings, job.parts, job.rests)
        from_below = replace(picker.choose(picker.look()).load, X_tcp_part=job.rests["bracket"])
        with pytest.raises(PlanningError, match="would hit the tray"):
            picker.tray.plan(from_below)


def test_two_types_are_sorted_and_a_double_pick_goes_back(block):
    with cell(count=3, part=f"bracket,{block}") as (job, simulator):
        world, fixtures = simulator.world, job.model.cell.fixtures
        places = {"part_0": (0.4, -0.2, 0.03), "part_1": (0.56, -0.2, 0.03), "part1_0": (0.48, -0.2, 0.02)}
        lay_out(world, **{name: from_xyz_rpy(place) for name, place in places.items()})

        def hook_another():
            names = ["part#0", "part#1", "part1#0"]
            if max(world.pose(name)[2, 3] for name in names) > 0.08:
                world.watchers.remove(hook_another)
                world.place(min(names[:2], key=lambda name: world.pose(name)[2, 3]), from_xyz_rpy((0.9, 0.5, 0.03)))

        world.watchers.append(hook_another)
        assert [look.outcome for look in play(job, simulator)] == ["put_back", "placed", "placed", "empty"]
        assert (np.abs(world.pose("part1#0")[:2, 3] - fixtures["tote_2"].pose.xyz[:2]) < (0.15, 0.11)).all()
        assert simulator.score().items() >= {"placed": 2, "missorted": 0, "collisions": 0}.items()


@pytest.mark.parametrize("name", ["ur5e_bin", "fr3_bin_suction"])
def test_objects_without_a_mesh_are_cleared(name):
    with cell(count=3, part="unknown", cell=name) as (job, simulator):
        assert play(job, simulator)[-1].outcome == "empty"
        assert simulator.score().items() >= {"placed": 3, "collisions": 0}.items()


def test_the_cup_needs_a_seal_and_lifts_no_more_than_its_vacuum_can(block, monkeypatch):
    with cell(count=1, part=str(block), cell="ur5e_bin_suction") as (job, simulator):
        world, picker = simulator.world, Picker(DirectRig(simulator), job.settings, job.parts)
        # The block weighs 0.42 N.
        for shift, pull, outcomes in (
            (0.013, 6, ["missed"]),
            (0, 0.35, ["held", "dropped"]),
            (0, 6, ["held", "placed"]),
        ):
            picker.go_home()
            monkeypatch.setattr("labhand.sim.suction.PULL", pull)
            lay_out(world, part_0=from_xyz_rpy((0.48, -0.2, 0.0145)))
            pick = picker.choose(picker.look())
            # Shifted so that the lip overhangs the edge.
            lay_out(world, part_0=from_xyz_rpy((0.48, pick.grasp.X_world_tcp[1, 3] + shift, 0.0145)))
            found = [picker.pick(pick)]
            assert found + ([picker.place(pick)] if found == ["held"] else []) == outcomes


def test_the_hand_waits_for_a_part_that_is_still_moving():
    with cell(count=1) as (job, simulator):
        world = simulator.world
        lay_out(world, part_0=from_xyz_rpy((0.42, -0.2, 0.03)))
        start, began = world.pose("part#0"), world.time

        def slide():
            if world.time < began + 2.5:
                world.place("part#0", from_xyz_rpy((0.03 * (world.time - began), 0, 0)) @ start)

        world.watchers.append(slide)
        outcomes = [look.outcome for look in play(job, simulator)]
        assert set(outcomes[:-2]) == {"moving"}
        assert outcomes[-2:] == ["placed", "empty"]


def test_computing_is_free_only_while_the_arm_moves():
    with cell(count=3, seed=1) as (job, simulator):
        totals = []
        for delay in (0.0, 0.1, 5.0):
            rig_time = [0.0]
            rig = DirectRig(simulator, timer=lambda rig_time=rig_time: rig_time[0])
            task = BinPicking(rig, job.settings, job.parts)
            select = task._picker._selector.select

            def slow(*arguments, select=select, delay=delay, rig_time=rig_time):
                rig_time[0] += delay
                return select(*arguments)

            task._picker._selector.select = slow
            simulator.reset(1)
            began, motion = rig.clock.now(), simulator.world.time
            looks = list(task.run())
            totals.append(sum(sum(look.seconds.values()) for look in looks))
            assert totals[-1] == pytest.approx(rig.clock.now() - began)
            assert totals[-1] >= simulator.world.time - motion - 1e-6
            assert [look.outcome for look in looks] == ["placed"] * 3 + ["empty"]
        # Of three choices, the first has no motion to hide behind, and the others have about 0.1 s of release.
        assert 0.1 - 1e-6 <= totals[1] - totals[0] < 0.25
        assert 14 < totals[2] - totals[0] < 15.1


def test_a_datum_bin_corrects_the_camera_and_one_that_has_moved_does_not():
    with cell(count=10) as (job, simulator):
        camera, datum = simulator.cameras["camera"], job.model.cell.fixtures["bin"]
        middle, errors = np.array([0.48, -0.2, 0.03]), []
        for seed in range(3):
            simulator.reset(seed)
            frame = camera.capture()
            seen = apply(invert(frame.X_world_camera @ camera.X_calibrated_true), middle)
            errors.append(
                [apply(frame.X_world_camera @ X, seen) - middle for X in (np.eye(4), correction(frame, datum))]
            )
        before, after = np.linalg.norm(errors, axis=2).T
        assert before.min() > 0.001
        assert after.max() < 0.0005
        moved = datum.model_copy(update={"pose": datum.pose.model_copy(update={"xyz": (0.5, -0.22, 0.005)})})
        assert (correction(frame, moved) == np.eye(4)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"part": "unknown", "place": "oriented"}, "needs the part's mesh"),
        ({"cell": "fr3_bin_suction", "place": "oriented"}, "needs fingers"),
        ({"cell": "fr3_bin_stock", "place": "oriented"}, "bin_picking.tray"),
        ({"place": "oriented", "count": 90}, "has room for"),
        ({"place": "oriented", "up": "-z"}, "would fall over"),
        ({"up": "+x"}, "for place:=oriented"),
        ({"part": "bracket,bracket"}, "twice"),
        ({"part": "bracket,gone.stl"}, "gone.stl"),
        ({"part": "bracket,{block}", "cell": "ur5e_bin_stock"}, "more_targets"),
    ],
)
def test_what_cannot_work_is_refused_beforehand(arguments, message, block):
    with pytest.raises(InputError, match=message):
        make_job("bin_picking", arguments | {"part": arguments.get("part", "bracket").format(block=block)}).check()
