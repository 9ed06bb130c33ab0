"""What every arm and gripper must do: the simulator's, and each driver's with its SDK's real client."""

import dataclasses

import numpy as np
import pytest
from hardware_stand_ins.benches import bench_for

from labhand.devices.protocols import DeviceError
from labhand.geometry.transforms import angle_between, from_xyz_rotvec, transform
from labhand.motion.compliance import CompliantTarget
from labhand.motion.kinematics import Kinematics
from labhand.motion.trajectory import TrajectoryRefusedError


@pytest.fixture(scope="module", params=["sim", "franka", "ur", "ros"])
def shared(request):
    with bench_for(request.param) as bench:
        bench.make = request.param
        yield bench


@pytest.fixture
def bench(shared):
    shared.arm.stop()
    shared.until(lambda: not shared.arm.busy)
    shared.recover()
    return shared


@pytest.fixture
def yielding(bench):
    if bench.make == "ros":
        with pytest.raises(DeviceError, match="cannot comply"):
            bench.arm.comply(CompliantTarget(np.eye(4)))
        pytest.skip("a trajectory action offers no compliance")
    yield bench
    bench.robot.push((0, 0, 0))


def X_world_tcp(bench):
    return Kinematics(bench.model).solver(bench.model.arms["arm"]).forward(bench.truth())


def test_a_trajectory_is_followed_by_joint_name(bench):
    trajectory = bench.line(np.linspace(-0.1, 0.12, len(bench.joints)), 0.6)
    bench.arm.follow(trajectory.ordered(sorted(bench.joints, reverse=True)))
    assert bench.arm.busy
    bench.until(lambda: not bench.arm.busy)
    assert not bench.arm.fault
    assert bench.truth() == pytest.approx(trajectory.positions[-1], abs=0.002)
    assert bench.arm.positions == pytest.approx(bench.truth(), abs=0.002)


def test_bad_goals_are_refused_and_nothing_moves(bench):
    good, before = bench.swing(0.1, 1.0), bench.truth()
    for message, bad in {
        "NaN": dataclasses.replace(good, positions=good.positions * [[1], [np.nan]]),
        "this arm has": dataclasses.replace(good, joints=("elbow", *good.joints[1:])),
        "jump": dataclasses.replace(good, positions=good.positions + 0.05),
        "mid-range": bench.swing(7.0, 60.0),
        "velocity": bench.swing(1.5, 0.5),
        "acceleration": bench.swing(0.05, 0.1),
    }.items():
        with pytest.raises(TrajectoryRefusedError, match=message):
            bench.arm.follow(bad)
        assert not bench.arm.busy
    bench.pause(0.05)
    assert bench.truth() == pytest.approx(before, abs=0.001)


def test_a_stop_brakes_keeps_the_grip_and_lasts_until_a_reset(bench):
    bench.grip(0.03)
    trajectory = bench.set_off()
    with pytest.raises(DeviceError, match="still moving"):
        bench.arm.follow(bench.swing(0.1, 1.0))
    bench.arm.stop("someone asked")
    bench.until(lambda: not bench.arm.busy)
    stopped = bench.truth()
    assert abs(stopped[0] - trajectory.positions[-1, 0]) > 0.2
    with pytest.raises(DeviceError, match="someone asked"):
        bench.arm.follow(bench.swing(0.1, 1.0))
    bench.recover()
    bench.pause(0.15)
    assert bench.truth() == pytest.approx(stopped, abs=0.003)
    assert bench.truth("width") == pytest.approx(0.03, abs=0.002)


def test_the_gripper_takes_metres_and_refuses_nonsense(bench):
    for width in (0.0, 0.02):
        bench.grip(width)
        assert bench.truth("width") == pytest.approx(width, abs=0.002)
        assert bench.gripper.width == pytest.approx(bench.truth("width"), abs=0.001)
    for width, force in ((np.nan, 20), (0.01, 1000), (0.01, -1)):
        with pytest.raises(DeviceError, match="finite width"):
            bench.gripper.move(width, force)


def test_the_wrench_is_what_acts_on_the_tcp_along_the_worlds_axes(yielding):
    def felt():
        readings = []
        for _ in range(10):
            yielding.pause(0.01)
            readings.append(yielding.arm.wrench())
        return np.mean(readings, axis=0)

    before = felt()
    yielding.robot.push((9, -6, 4))
    yielding.pause(0.05)
    change = felt() - before
    assert change[:3] == pytest.approx((9, -6, 4), abs=1.0)
    assert change[3:] == pytest.approx((0, 0, 0), abs=0.15)


def test_a_spring_draws_the_tcp_to_its_target_and_a_trajectory_may_follow(yielding):
    X = X_world_tcp(yielding)
    goal = transform(
        from_xyz_rotvec((0, 0, 0), (0.04, -0.02, 0.07))[:3, :3] @ X[:3, :3], X[:3, 3] + (0.015, -0.01, 0.02)
    )
    yielding.arm.comply(CompliantTarget(goal, turn_stiffness=100, max_torque=4))
    assert yielding.arm.compliant
    yielding.pause(0.9)
    assert X_world_tcp(yielding)[:3, 3] == pytest.approx(goal[:3, 3], abs=0.003)
    assert angle_between(X_world_tcp(yielding), goal) < 0.025
    yielding.arm.follow(yielding.swing(0.03, 0.3))
    yielding.until(lambda: not yielding.arm.busy)
    assert not (yielding.arm.fault or yielding.arm.compliant)


def test_a_target_that_leaps_away_pulls_no_harder_than_its_cap(yielding):
    """Which is what keeps a Franka from a velocity reflex."""
    start = X_world_tcp(yielding)
    yielding.arm.comply(CompliantTarget(transform(translation=(0, 0, 1.0)) @ start, max_force=10))
    began = yielding.truth("time")
    yielding.pause(0.3)
    risen = X_world_tcp(yielding)[2, 3] - start[2, 3]
    assert 0.002 < risen < 0.25 * (yielding.truth("time") - began)
    yielding.robot.push((0, 0, -22))
    yielding.pause(0.15)
    height = X_world_tcp(yielding)[2, 3]
    yielding.pause(0.2)
    assert X_world_tcp(yielding)[2, 3] < height - 0.002
    yielding.arm.stop()
    assert not (yielding.arm.fault or yielding.arm.compliant)
