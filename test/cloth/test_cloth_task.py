"""The procedure in the simulated cell, judged by the referee."""

import numpy as np
import pytest
from support import edited_cell, labhand

from labhand.errors import InputError
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import invert
from labhand.grasping.cloth.approach import tcp_pose
from labhand.grasping.cloth.selector import ClothGrasp
from labhand.jobs.job import make_job
from labhand.motion.request import ToPose
from labhand.perception.cloth import NoClothError
from labhand.tasks.cloth_unfolding.arms import ArmPair
from labhand.tasks.cloth_unfolding.station import Station
from labhand.tasks.cloth_unfolding.task import ClothUnfolding


class Scripted:
    """Proposes the given grasps the first time, and then asks another selector."""

    def __init__(self, positions, then):
        self.grasps, self.then = [ClothGrasp(tcp_pose(position, (1, 0, 0)), 1.0) for position in positions], then

    def select(self, cloth):
        grasps, self.grasps = self.grasps, []
        return grasps or self.then.select(cloth)


def test_a_trial_unfolds_a_towel_within_the_limits(trial):
    out, result, _ = trial
    [score] = [entry["score"] for entry in result["trial_results"]]
    assert [step["kind"] for step in result["trial_results"][0]["steps"]][-2:] == ["lowest", "grasp"]
    assert (result["trials"], result["grasp_success"], score["collisions"]) == (1, 1, 0)
    assert result["coverage"] == result["coverage_when_grasped"] > 0.45
    assert 0 < result["selection_seconds"] < 1
    assert 1.3 < score["peak_tension_n"] < 3 and score["widest_gap_m"] < 0.9
    assert "data:image/jpeg" in (out / "report.html").read_text()


def test_a_miss_is_noticed_and_a_regrasp_makes_up_for_it(cloth_cell, cell_and_rig):
    simulator, rig = cell_and_rig
    simulator.reset(4)
    out_of_reach, thin_air = (1.5, 0, 0.5), (-0.2, -0.1, 0.5)
    selector = Scripted([out_of_reach, thin_air], rig.cloth_selector("polygon"))
    turns = ClothUnfolding(rig, cloth_cell.cell.cloth_unfolding).run(selector, regrasps=1)
    miss = next(turn for turn in turns if turn.kind == "grasp")
    assert (miss.outcome, miss.refusals, miss.stretch) == ("missed", {"unreachable": 1}, None)
    assert simulator.score()["held"] == 0 and simulator.score()["coverage"] < 0.45

    [regrasp] = turns
    assert regrasp.outcome == "held" and regrasp.stretch.taut and simulator.score()["held"] == 1
    assert regrasp.estimate == pytest.approx(simulator.score()["coverage"], abs=0.15)
    frame, mask = regrasp.after.frame, regrasp.after.mask
    mesh = Mesh(simulator.cloth.positions, simulator.cloth.garment.faces)
    truth = render_depth(mesh, invert(frame.X_world_camera), frame.intrinsics) > 0
    assert (mask & truth).sum() / (mask | truth).sum() > 0.9


def test_a_stretch_that_meets_no_tension_stops_at_the_widest_gap(cloth_cell, cell_and_rig):
    simulator, rig = cell_and_rig
    simulator.reset(0)
    station, robots = Station(cloth_cell.cell, cloth_cell.cell.cloth_unfolding), [rig.robot("left"), rig.robot("right")]
    for robot in robots:
        robot.follow(robot.plan([ToPose([station.stretch_pose(robot.name, 0.8)])]))
    pair = ArmPair(*robots, station, rig.clock)
    stretch = pair.stretch(pair.pull(10))
    gap = np.linalg.norm((simulator.world.pose("left_tcp") - simulator.world.pose("right_tcp"))[:3, 3])
    assert not stretch.taut and 0.89 < gap <= 0.9


def test_an_empty_table_is_named(cloth_cell, cell_and_rig):
    simulator, rig = cell_and_rig
    simulator.reset(0)
    simulator.cloth.place(simulator.cloth.positions + np.array([0, 5, 0]))
    with pytest.raises(NoClothError, match="no cloth lies on the table"):
        next(ClothUnfolding(rig, cloth_cell.cell.cloth_unfolding).hang())


def test_bad_arguments_are_refused_before_anything_moves(tmp_path):
    (tmp_path / "file").touch()
    other_hands = edited_cell(tmp_path, "cloth", ("robotiq_2f_85", "franka_hand"))
    for arguments, message in (
        ({"cell": "ur5e_bin"}, "cloth_unfolding section"),
        ({"cell": str(other_hands)}, "robotiq_2f_85"),
        ({"regrasps": -1}, "regrasps"),
        ({"episodes": str(tmp_path / "file" / "episodes")}, "not a folder"),
    ):
        with pytest.raises(InputError, match=message):
            make_job("cloth_unfolding", arguments).check()
    run = labhand("run", "cloth_unfolding", "selector:=polygn", cwd=tmp_path)
    assert run.returncode == 2 and "did you mean 'polygon'" in run.stderr and not (tmp_path / "runs").exists()
