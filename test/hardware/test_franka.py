"""What franky, an FR3 and its hand refuse, beyond the limits in the URDF."""

import numpy as np
import pytest
from hardware_stand_ins.benches import bench_for

from labhand.cell.model import load_cell
from labhand.devices.arms.franka_limits import FrankaLimits
from labhand.motion.trajectory import Trajectory, TrajectoryRefusedError


@pytest.fixture(scope="module")
def bench():
    with bench_for("franka") as bench:
        yield bench


def test_an_fr3_slows_down_as_a_joint_nears_its_limit():
    model = load_cell("fr3_bin_stock")
    arm = model.arms["arm"].limits
    limits = FrankaLimits.within("fr3", arm, [np.full(7, np.inf)] * 3)

    def shoulder(start, end, seconds):
        positions = np.array([model.cell.arms["arm"].home] * 2)
        positions[:, 1] = start, end
        return Trajectory(arm.names, np.array([0, seconds]), positions, np.zeros((2, 7)))

    def excess(trajectory):
        times = np.linspace(0, trajectory.duration, 500)
        angles, speeds = (trajectory.at(times, derivative)[:, 1] for derivative in range(2))
        return (speeds / (np.sqrt(5.17 * (1.7918 - angles)) - 0.2)).max()

    towards, away = shoulder(0, 1.7, 1.2), shoulder(1.7, 0, 1.2)
    assert 0.9 < excess(limits.slowed(towards)) < 1 < excess(towards)
    assert limits.slowed(towards).end == towards.end
    assert limits.slowed(away).duration == away.duration
    with pytest.raises(TrajectoryRefusedError, match="fr3_joint2 comes too near"):
        limits.slowed(shoulder(1.0, 1.8, 1.0))


def test_franky_is_held_to_the_fr3s_acceleration_and_the_fr3_to_frankys_velocity(bench):
    assert bench.arm._robot.joint_acceleration_limit.get().max() < 10
    trajectory = bench.line(-2.8 * np.eye(7)[6], 1.47)
    assert np.abs(trajectory.at(0.735, 1)).max() > bench.arm._robot.joint_velocity_limit.max.max()
    bench.arm.follow(trajectory)
    bench.until(lambda: not bench.arm.busy)
    assert not bench.arm.fault
    assert bench.truth() == pytest.approx(trajectory.positions[-1], abs=0.002)


def test_a_hand_that_is_holding_is_not_told_to_grasp_again(bench):
    bench.grip(0.0)
    commands = bench.truth("gripper_commands")
    bench.grip(0.0)
    assert bench.truth("gripper_commands") == commands
    bench.grip(0.005)
    assert bench.truth("width") == pytest.approx(0.005, abs=0.002)
