"""Whole tasks against MuJoCo behind Isaac Sim's topics."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

pytest.importorskip("rclpy")

from graph_support import launched, observer
from sensor_msgs.msg import JointState
from support import edited_cell


@contextmanager
def isaac(watcher, *arguments):
    command = [sys.executable, Path(__file__).with_name("isaac_stand_in.py"), *arguments]
    with subprocess.Popen(command, env=os.environ | {"ROS_DOMAIN_ID": str(watcher.domain)}) as process:
        try:
            yield process
        finally:
            process.kill()


def moving(commands):
    return commands and max(map(abs, commands[-1].velocity)) > 0.1


def test_a_peg_is_seated_despite_a_pause_and_a_reset_and_kept_when_the_simulator_ends(tmp_path):
    cell = edited_cell(tmp_path, "fmb", ("format: 1", "format: 1\nisaac: {joint_commands: /joint_command}"))
    words = ("insertion", "stage:=insert", "backend:=isaac", "seed:=3", "trials:=2", f"cell:={cell}")
    with observer() as watcher, isaac(watcher) as simulator, launched(watcher, tmp_path, *words) as launch:
        commands = watcher.listen(JointState, "/joint_command")
        launch.until(lambda: moving(commands))
        simulator.send_signal(signal.SIGUSR2)
        launch.until(lambda: "begins again" in launch.log.read_text())
        launch.until(lambda: not moving(commands))
        launch.until(lambda: moving(commands))
        simulator.send_signal(signal.SIGUSR1)
        time.sleep(1.5)
        simulator.send_signal(signal.SIGUSR1)
        # No arm or clock of the graph is on the user's domain, where a real robot may be.
        names = [name for name, _ in watcher.node.get_topic_names_and_types()]
        assert not [name for name in names if "sim/" in name or name in ("/joint_states", "/tf")]
        launch.until(lambda: launch.result["seated"])
        simulator.terminate()
        assert launch.process.wait(300) == 1
    assert launch.result["error"].startswith("Isaac Sim has gone")
    assert [launch.result[key] for key in ("trials", "seated", "seated_by_sensors")] == [1, 1, 1]


def test_a_part_is_picked_in_a_scene_of_the_users_own(tmp_path):
    words = ("bin_picking", "count:=1")
    with (
        observer() as watcher,
        isaac(watcher, "--own", *words),
        launched(watcher, tmp_path, *words, "backend:=isaac") as launch,
    ):
        assert launch.process.wait(300) == 0, launch.log.read_text()
    assert (launch.result["placed"], launch.result["parts"]) == (1, None)
    assert launch.result["trial_results"][0]["steps"][-1]["outcome"] == "empty"
