"""Faults in mid-motion, with the SDKs' real clients."""

from contextlib import ExitStack

import pytest
from hardware_stand_ins.benches import FAULTS, bench_for

from labhand.devices.protocols import DeviceError


@pytest.fixture(scope="module")
def benches():
    """One at a time, since each takes much of a core."""
    with ExitStack() as stack:
        running = {}

        def get(make):
            if make not in running:
                stack.close()
                running.clear()
                running[make] = stack.enter_context(bench_for(make, watchdog=0.2))
            return running[make]

        yield get


@pytest.mark.parametrize(("make", "fault"), FAULTS)
def test_a_fault_stops_the_arm_in_time_keeps_its_grip_and_waits_for_a_reset(benches, make, fault):
    bench = benches(make)
    bench.recover()
    bench.until(lambda: not bench.gripper.fault)
    bench.grip(0.035)
    commands = bench.truth("gripper_commands")
    # A busy machine can add to any one measurement, but take from none.
    for _ in range(4):
        bench.recover()
        detection, reaction = bench.time_fault(fault)
        # No stop can cross a lost link, so there the robot's own watchdog has to meet the sum.
        if timely := 0 < detection < 0.25 and reaction < (0.35 - detection if fault == "lost link" else 0.1):
            break
    assert timely, (detection, reaction)
    assert FAULTS[make, fault] in bench.arm.fault
    bench.robot.mend()
    bench.pause(0.15)
    stopped = bench.truth()
    with pytest.raises(DeviceError, match="has stopped"):
        bench.arm.follow(bench.swing(0.1, 1.0))
    bench.recover()
    bench.pause(0.1)
    assert bench.truth() == pytest.approx(stopped, abs=0.004)
    assert bench.truth("gripper_commands") == commands
    assert bench.truth("width") == pytest.approx(0.035, abs=0.002)


def test_a_franka_recovers_from_a_reflex_only_when_asked_and_once(benches):
    bench = benches("franka")
    bench.recover()
    before = bench.truth("recoveries")
    bench.robot.inject("reflex")
    bench.until(lambda: "reflex: joint_reflex" in bench.arm.fault)
    bench.pause(0.2)
    assert bench.truth("recoveries") == before
    bench.recover()
    assert bench.truth("recoveries") == before + 1


def test_an_arm_that_stalls_behind_its_own_driver_has_not_arrived(benches):
    bench = benches("ros")
    bench.recover()
    bench.robot.inject("stall")
    bench.arm.follow(bench.swing(0.06, 0.7))
    bench.until(lambda: not bench.arm.busy)
    assert "short of its goal" in bench.arm.fault
