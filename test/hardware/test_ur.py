"""The habits of a UR controller and its gripper, met by ur_rtde's real clients."""

import numpy as np
import pytest
from hardware_stand_ins.benches import driven, opened, stand_in
from hardware_stand_ins.ur_controller import STOPPED
from support import until

from labhand.cell.model import load_cell
from labhand.devices.arms.robotiq import RobotiqGripper
from labhand.devices.protocols import DeviceError
from labhand.motion.compliance import CompliantTarget
from labhand.motion.kinematics import Kinematics
from labhand.motion.trajectory import TrajectoryRefusedError

SPEED = 0.05


@pytest.fixture(scope="module")
def robot():
    with stand_in("ur") as robot:
        yield robot


def test_a_robot_whose_inputs_are_taken_names_the_suspects(robot):
    robot.set("inputs_taken", True)
    with pytest.raises(DeviceError, match=r"other RTDE client.*EtherNet/IP"), driven("ur", robot):
        pass
    robot.set("inputs_taken", False)


def test_an_arm_that_is_not_the_cells_model_is_refused(robot):
    robot.set("reach_error", 0.1)
    with pytest.raises(DeviceError, match=r"100 mm.*is it a UR5e"), driven("ur", robot):
        pass
    robot.set("reach_error", 0.0)


def test_a_robotiq_is_activated_once_and_fails_clearly_without_power(robot):
    for width in (0.03, 0.04):
        with opened(RobotiqGripper(load_cell("ur5e_bin"), "arm", robot.address)) as (gripper,):
            gripper.move(width, 30)
            until(lambda: not gripper.busy, 10)
    assert robot.report()["activations"] == 1
    with opened(RobotiqGripper(load_cell("ur5e_bin"), "arm", robot.address)) as (gripper,):
        robot.inject("emergency stop")
        until(lambda: gripper.fault, 10)
        with pytest.raises(DeviceError, match="no power"):
            gripper.move(0.0, 30)
        robot.mend()
        until(lambda: not gripper.fault, 10)
        assert robot.report()["width"] == pytest.approx(0.04, abs=0.002)


class TestSlowArm:
    @pytest.fixture(scope="class")
    @classmethod
    def bench(cls, robot):
        robot.inject("protective stop")
        uploads, payload = robot.report()["uploads"], {"mass": 1.1, "centre": [0.01, 0, 0.06]}
        with driven("ur", robot, speed=SPEED, max_force=20, payload=payload) as bench:
            bench.on_opening = (bench.arm.fault, bench.truth("uploads") - uploads)
            robot.set("zero", np.full(6, 5.0))
            bench.recover()
            yield bench

    def test_a_protective_stop_is_not_unlocked_unasked(self, bench):
        fault, uploads = bench.on_opening
        assert "protective stop" in fault and uploads == 0

    def test_the_payload_is_set_and_the_sensor_zeroed(self, bench):
        assert bench.truth("payload") == [1.1, 0.01, 0, 0.06]
        readings = [bench.pause(0.008) or bench.arm.wrench() for _ in range(20)]
        assert np.linalg.norm(np.mean(readings, axis=0)[:3]) < 0.5

    def test_the_speed_slider_slows_a_trajectory(self, bench):
        bench.robot.set("slider", 0.4)
        until(lambda: bench.arm.state.pace == 0.4)
        trajectory, began = bench.swing(0.01, 0.4), bench.truth("time")
        bench.arm.follow(trajectory)
        bench.until(lambda: not bench.arm.busy)
        bench.robot.set("slider", 1.0)
        assert bench.truth("time") - began > 0.95
        assert bench.truth() == pytest.approx(trajectory.positions[-1], abs=0.002)

    def test_neither_a_goal_nor_a_spring_gets_past_the_cells_speed(self, bench):
        with pytest.raises(TrajectoryRefusedError, match="velocity"):
            bench.arm.follow(bench.swing(0.5, 3.0))
        before = bench.robot.report()
        X = Kinematics(bench.model).solver(bench.model.arms["arm"]).forward(before["positions"])
        X[2, 3] += 0.5
        bench.arm.comply(CompliantTarget(X, max_force=30))
        bench.pause(0.5)
        after = bench.robot.report()
        bench.arm.stop()
        speed = np.abs(after["positions"] - before["positions"]).max() / (after["time"] - before["time"])
        assert 0.01 < speed < SPEED * np.pi

    def test_pressing_too_hard_stops_it(self, bench):
        bench.arm.follow(bench.swing(0.2, 4.0))
        bench.pause(0.2)
        bench.robot.push((0, 0, 30))
        bench.until(lambda: bench.arm.fault and not bench.truth("moving"))
        bench.robot.push((0, 0, 0))
        assert "past max_force" in bench.arm.fault

    def test_closing_a_safeguard_resumes_nothing(self, bench):
        bench.recover()
        bench.arm.follow(bench.swing(0.2, 4.0))
        bench.robot.inject("safeguard stop")
        bench.until(lambda: bench.truth("runtime") == STOPPED)
        bench.robot.mend()
        bench.pause(0.1)
        assert "safeguard" in bench.arm.fault
        assert (bench.truth("runtime"), bench.truth("moving")) == (STOPPED, False)
