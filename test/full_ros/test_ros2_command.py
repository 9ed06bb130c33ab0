"""`ros2 run`, `ros2 param` and `ros2 action` on nodes that were started one by one."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from graph_support import observer

from labhand.jobs.job import make_job
from labhand.nodes.launching.graph import declare_graph

GOAL = """{arm: arm, moves: [{kind: 0, joints: [0.3, -0.3, 0.0, -2.0, 0.0, 1.7, 0.8]}], start: {
    name: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7, fr3_finger_joint1],
    position: [0.0, -0.3, 0.0, -2.0, 0.0, 1.7, 0.8, 0.02]}}"""


@pytest.fixture
def ros2():
    with observer() as watcher:
        yield lambda *words, **keywords: subprocess.Popen(
            ["ros2", *words],
            env=os.environ | {"ROS_DOMAIN_ID": str(watcher.domain)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )


@contextmanager
def node(ros2, program, *arguments):
    with ros2("run", "labhand_ros", program, "--ros-args", *arguments) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=30)[0]


def test_nodes_started_one_by_one_run_the_task(ros2, tmp_path):
    parameters = tmp_path / "parameters.yaml"
    parameters.write_text(json.dumps({"/**": {"ros__parameters": {"count": 1, "out": str(tmp_path / "run")}}}))
    with ExitStack() as stack:
        nodes = [
            stack.enter_context(node(ros2, declared.program, "--params-file", str(parameters)))
            for declared in declare_graph(make_job("bin_picking", {}), "")
        ]
        assert nodes[0].wait(600) == 0
    assert [process.returncode for process in nodes] == [0] * len(nodes)
    assert json.loads((tmp_path / "run" / "result.json").read_text())["placed"] == 1


def test_parameters_are_described_and_goals_answered(ros2):
    with node(ros2, "planning", "-p", "planner:=moveit", "-p", "use_sim_time:=true") as planning:
        sent = ros2("action", "send_goal", "/plan_motion", "labhand_ros/action/PlanMotion", GOAL).communicate(
            timeout=300
        )
        assert "status: SUCCEEDED" in sent[0]
        directly = ("--no-daemon", "--spin-time", "5", "/planning")
        described = ros2("param", "describe", *directly, "count", "backend").communicate(timeout=60)[0]
        for words in ("Description: How many parts", "Min value: 0", "Max value: 100", "One of: sim, real"):
            assert words in described
        assert "read-only" in ros2("param", "set", *directly, "backend", "real").communicate(timeout=60)[0]
    assert planning.returncode == 0


def test_a_parameter_out_of_range_is_named(ros2):
    said = ros2("run", "labhand_ros", "planning", "--ros-args", "-p", "count:=101").communicate(timeout=120)[0]
    assert "count must lie between 0 and 100" in said
    assert "Traceback" not in said
