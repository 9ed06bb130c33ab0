"""`ros2 launch`, with the real launch_ros, tf2_ros and MoveIt."""

import json
import os
import signal
import subprocess
from contextlib import closing

import pytest
from graph_support import Observer, launched, observer
from sensor_msgs.msg import JointState
from support import until
from tf2_msgs.msg import TFMessage

from labhand.nodes.launching.arguments import describe_arguments
from labhand.tasks.options import TASKS

LAUNCH = ("ros2", "launch", "labhand_ros")
TWO_CELLS = """<launch>
  <arg name="out"/>
  <group>
    <push_ros_namespace namespace="left"/>
    <include file="$(find-pkg-share labhand_ros)/launch/bin_picking.launch.py">
      <arg name="count" value="1"/> <arg name="use_sim_time" value="true"/> <arg name="out" value="$(var out)/left"/>
    </include>
  </group>
  <group>
    <include file="$(find-pkg-share labhand_ros)/launch/bin_picking.launch.py">
      <arg name="namespace" value="lab/right"/> <arg name="params_file" value="$(var out)/parameters.yaml"/>
      <arg name="out" value="$(var out)/right"/>
    </include>
  </group>
</launch>"""


@pytest.mark.parametrize("task", TASKS)
def test_every_argument_is_explained(task):
    shown = subprocess.run([*LAUNCH, f"{task}.launch.py", "--show-args"], capture_output=True, text=True).stdout
    for name, (_, meaning) in describe_arguments(task).items():
        assert meaning
        assert f"'{name}':\n        {meaning}" in shown
    assert "(default: 'moveit')" in shown


@pytest.mark.parametrize(
    ("task", "arguments", "figure", "least"),
    [
        ("bin_picking", ["count:=2"], "placed", 2),
        ("insertion", [], "seated", 1),
        ("cloth_unfolding", [], "coverage", 0.2),
    ],
)
def test_each_task_completes_with_moveit(tmp_path, task, arguments, figure, least):
    with (
        observer() as watcher,
        launched(watcher, tmp_path, f"{task}.launch.py", *arguments, command=LAUNCH) as launch,
    ):
        launch.until(lambda: "moveit" in watcher.node.get_node_names())
        assert launch.process.wait(900) == 0, launch.log.read_text()
        assert not launch.nodes()
    assert (launch.result["status"], launch.result["arguments"]["planner"]) == ("finished", "moveit")
    assert launch.result[figure] >= least
    assert not any(word in launch.log.read_text() for word in ("Traceback", "ERROR", "FATAL")), launch.log.read_text()


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("cuont:=3", "did you mean 'count'"),
        ("part:=gone.stl", "no part file"),
        ("use_sim_time:=false", "needs use_sim"),
    ],
)
def test_a_wrong_argument_starts_nothing(tmp_path, argument, message):
    run = subprocess.run([*LAUNCH, "bin_picking.launch.py", argument], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 1
    assert message in run.stdout + run.stderr
    assert not list(tmp_path.iterdir())


def test_two_cells_share_a_launch_file_and_a_domain(tmp_path):
    (tmp_path / "two.launch.xml").write_text(TWO_CELLS)
    (tmp_path / "parameters.yaml").write_text("/**:\n  ros__parameters: {cell: ur5e_bin, count: 3, planner: ompl}\n")
    with (
        observer() as watcher,
        launched(watcher, tmp_path, str(tmp_path / "two.launch.xml"), command=LAUNCH[:2]) as launch,
    ):
        left, right = (watcher.listen(JointState, f"/{cell}/joint_states") for cell in ("left", "lab/right"))
        frames = watcher.listen(TFMessage, "/left/tf")
        launch.until(lambda: left and right and frames)
        assert not any(map(watcher.node.count_publishers, ["/tf", "/tf_static", "/clock", "/diagnostics"]))
        assert launch.process.wait(900) == 0, launch.log.read_text()
    assert (left[0].name[0], right[0].name[0]) == ("fr3_joint1", "shoulder_pan_joint")
    results = [json.loads((tmp_path / cell / "result.json").read_text()) for cell in ("left", "right")]
    assert [(result["status"], result["placed"]) for result in results] == [("finished", 1), ("finished", 3)]


@pytest.mark.parametrize(
    ("victim", "stop", "cause"),
    [
        (None, signal.SIGINT, "interrupted"),
        (None, signal.SIGKILL, "interrupted"),
        ("planning", signal.SIGKILL, "the planning node was killed by SIGKILL"),
    ],
)
def test_however_it_ends_no_node_is_left(tmp_path, victim, stop, cause):
    with observer() as watcher, launched(watcher, tmp_path, "bin_picking.launch.py", command=LAUNCH) as launch:
        joints = watcher.listen(JointState, "/joint_states")
        launch.until(lambda: joints and max(map(abs, joints[-1].velocity[:7])) > 0.5)
        os.kill(launch.nodes()[victim] if victim else launch.process.pid, stop)
        assert (launch.process.wait(60) == 0) == (stop == signal.SIGINT)
        until(lambda: not launch.nodes() and launch.result["status"] == "stopped", 30)
    assert launch.result["error"] == cause
    assert "Traceback" not in launch.log.read_text()


@pytest.mark.parametrize("robot", [False, True])
def test_a_simulation_joins_the_default_domain_unless_a_robot_is_there(tmp_path, robot):
    namespace, log = f"cell_{os.getpid()}", tmp_path / "log.txt"
    with closing(Observer(0)) as watcher, log.open("w") as file:
        if robot:
            watcher.node.create_publisher(JointState, f"/{namespace}/joint_states", 1)
        words = [*LAUNCH, "bin_picking.launch.py", f"namespace:={namespace}", f"out:={tmp_path}"]
        with subprocess.Popen(words, stdout=file, stderr=file) as launch:
            until(lambda: "process started" in log.read_text())
            launch.send_signal(signal.SIGINT)
    assert ("ROS_DOMAIN_ID=0" in log.read_text()) != robot
