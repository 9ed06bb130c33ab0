"""The whole graph over real DDS."""

import os
import signal

import numpy as np
import pytest
import tf2_ros
from graph_support import launched, observer
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from support import until
from vision_msgs.msg import Detection3DArray

from labhand.cell.model import load_cell
from labhand.motion.kinematics import Kinematics
from labhand.nodes.wire import convert

NODES = {"task", "simulator", "description", "segmentation", "pose_estimation", "grasp_selection", "planning"}


def speed(state):
    return np.abs(state.velocity[:7]).max()


def test_the_graph_empties_a_bin_and_speaks_the_standard_topics(tmp_path):
    model = load_cell("fr3_bin")
    with observer() as watcher, launched(watcher, tmp_path, "bin_picking", "count:=2") as launch:
        clock, joints = watcher.listen(Clock, "/clock"), watcher.listen(JointState, "/joint_states")
        urdf, found = (
            watcher.listen(String, "/robot_description", latched=True),
            watcher.listen(Detection3DArray, "/detections"),
        )
        transforms = tf2_ros.Buffer()
        _listener = tf2_ros.TransformListener(transforms, watcher.node)
        launch.until(lambda: joints and speed(joints[-1]) > 0.5)
        assert set(launch.nodes()) == NODES
        state = joints[-1]
        launch.until(lambda: convert.from_stamp(clock[-1].clock) > convert.from_stamp(state.header.stamp) + 1)
        tcp = transforms.lookup_transform("world", "arm_tcp", Time.from_msg(state.header.stamp)).transform
        expected = Kinematics(model).poses(convert.from_joint_state(state))["arm_tcp"]
        assert convert.from_transform(tcp) == pytest.approx(expected, abs=1e-6)
        assert launch.process.wait(200) == 0, launch.log.read_text()
        assert not launch.nodes()
    assert urdf[0].data == model.urdf
    assert [detection.results[0].hypothesis.class_id for detection in found[0].detections] == ["bracket"] * 2
    assert (launch.result["status"], launch.result["placed"], launch.result["collisions"]) == ("finished", 2, 0)
    assert "data:image/webp" in (tmp_path / "report.html").read_text()
    assert "Traceback" not in launch.log.read_text()


@pytest.mark.parametrize(
    ("victim", "cause"),
    [
        (None, "interrupted"),
        ("planning", "the planning node was killed by SIGKILL"),
        ("task", "the task node was killed"),
    ],
)
def test_ctrl_c_or_a_dead_node_stops_the_arm_and_keeps_the_results(tmp_path, victim, cause):
    with observer() as watcher, launched(watcher, tmp_path, "bin_picking", "count:=3") as launch:
        joints = watcher.listen(JointState, "/joint_states")
        launch.until(lambda: (tmp_path / "pictures/0-1.jpg").exists() and launch.result["placed"])
        nodes = launch.nodes()
        launch.until(lambda: speed(joints[-1]) < 0.05)
        launch.until(lambda: speed(joints[-1]) > 0.5)
        os.kill(*((nodes[victim], signal.SIGKILL) if victim else (launch.process.pid, signal.SIGINT)))
        assert launch.process.wait(30) != 0
        assert not launch.nodes()
        until(lambda: speed(joints[-1]) < 0.05, 2)
    assert cause in launch.log.read_text().splitlines()[-1]
    assert cause in launch.result["error"]
    assert launch.result["placed"] >= 1
    assert cause in (tmp_path / "report.html").read_text()
    assert "Traceback" not in launch.log.read_text()


def test_a_simulation_does_not_join_a_domain_that_has_a_robot(tmp_path):
    with observer() as watcher:
        watcher.node.create_publisher(JointState, "/joint_states", 1)
        with launched(watcher, tmp_path, "bin_picking") as launch:
            assert launch.process.wait(200) == 1
    assert "already on this ROS domain" in launch.log.read_text()
