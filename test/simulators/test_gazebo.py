"""In real Gazebo, through the real ros_gz_bridge."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from labhand.errors import LabhandError
from labhand.nodes.simulators.foreign_simulators import find_bridge, find_gazebo

try:
    find_gazebo(), find_bridge()
except LabhandError as absence:
    pytest.skip(str(absence), allow_module_level=True)

from graph_support import launched, observer
from sensor_msgs.msg import Image, JointState
from support import until

from labhand.jobs.job import make_job
from labhand.nodes.wire import convert


def children(launch):
    """Gazebo and the bridge, by the first word of their command lines."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words, environment = ((process / name).read_bytes() for name in ("cmdline", "environ"))
        except OSError:
            continue
        if f"GZ_PARTITION=labhand-{launch.domain}\0".encode() in environment and b"labhand-gazebo-" in words:
            found["bridge" if b"parameter_bridge" in words else "gazebo"] = int(process.name)
    return found


def control(launch, request):
    """As the buttons of Gazebo's window do."""
    types = ["--reqtype", "gz.msgs.WorldControl", "--reptype", "gz.msgs.Boolean", "--timeout", "20000"]
    environment = os.environ | {"GZ_PARTITION": f"labhand-{launch.domain}", "GZ_IP": "127.0.0.1"}
    command = [find_gazebo(), "service", "-s", "/world/cell/control", *types, "--req", request]
    assert "true" in subprocess.run(command, env=environment, capture_output=True, text=True).stdout


def test_nine_parts_in_ten_are_placed_over_five_seeds(tmp_path):
    words = ("bin_picking", "backend:=gazebo", "count:=4", "trials:=5")
    with observer() as watcher, launched(watcher, tmp_path, *words) as launch:
        assert launch.process.wait(3600) == 0, launch.log.read_text()
    assert launch.result["parts"] == 20
    assert launch.result["placed"] >= 18


def test_eight_of_the_nine_shapes_are_seated(tmp_path):
    words = ("insertion", "backend:=gazebo", "stage:=insert", "trials:=9")
    with observer() as watcher, launched(watcher, tmp_path, *words) as launch:
        assert launch.process.wait(3600) == 0, launch.log.read_text()
    assert launch.result["seated"] >= 8


def test_a_run_sees_what_mujoco_would_and_outlasts_a_pause_and_a_reset(tmp_path):
    words = ("insertion", "backend:=gazebo", "stage:=insert", "seed:=3")
    with observer() as watcher, launched(watcher, tmp_path, *words) as launch:
        depths, joints = watcher.listen(Image, "/side/depth"), watcher.listen(JointState, "/joint_states")
        launch.until(lambda: joints and max(map(abs, joints[-1].velocity)) > 0.1)
        control(launch, "pause: true")
        time.sleep(25)
        control(launch, "pause: false")
        control(launch, "reset: {all: true}")
        assert launch.process.wait(600) == 0, launch.log.read_text()
    assert "begins again" in launch.log.read_text()
    assert (launch.result["trials"], launch.result["seated"]) == (1, 1)

    simulator = make_job("insertion", {"stage": "insert"}).simulator()
    simulator.reset(3)
    frame = simulator.cameras["side"].capture()
    simulator.close()
    seen = convert.from_depth(depths[0], frame.intrinsics)
    errors = (seen - frame.depth)[(seen > 0) & (frame.depth > 0)]
    # The table is seen at a slant, so half a pixel would show as 0.5 mm.
    assert len(errors) > 0.5 * seen.size
    assert abs(np.median(errors)) < 0.0002
    assert np.mean(np.abs(errors) > 0.02) < 0.005


@pytest.mark.parametrize(
    ("victim", "cause"),
    [
        ("gazebo", "Gazebo was killed by SIGKILL"),
        ("bridge", "ros_gz_bridge was killed by SIGKILL"),
        ("simulator", "the simulator node was killed by SIGKILL"),
    ],
)
def test_a_death_ends_the_run_with_its_cause_and_leaves_nothing_behind(tmp_path, victim, cause):
    words = ("insertion", "backend:=gazebo", "stage:=insert")
    with observer() as watcher, launched(watcher, tmp_path, *words) as launch:
        joints = watcher.listen(JointState, "/joint_states")
        launch.until(lambda: joints)
        os.kill((launch.nodes() | children(launch))[victim], signal.SIGKILL)
        assert launch.process.wait(60) == 1
    assert launch.result["error"].startswith(cause)
    until(lambda: not children(launch), 10)
