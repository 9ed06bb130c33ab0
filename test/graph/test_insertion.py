"""Insertion over real DDS."""

import time

import pytest
from geometry_msgs.msg import WrenchStamped
from graph_support import launched, observer
from labhand_ros.msg import PolicyAction
from sensor_msgs.msg import JointState

from labhand.cell.model import load_cell
from labhand.motion.kinematics import Kinematics
from labhand.nodes.wire import convert


def test_the_graph_seats_a_peg(tmp_path):
    with observer() as watcher, launched(watcher, tmp_path, "insertion", "stage:=insert", "seed:=3") as launch:
        assert launch.process.wait(300) == 0, launch.log.read_text()
    assert (launch.result["seated"], launch.result["seated_by_sensors"]) == (1, 1)
    assert launch.result["peak_force_n"] < 25


def test_a_policy_drives_the_arm_with_fmbs_actions(tmp_path):
    kinematics = Kinematics(load_cell("fmb"))
    with observer() as watcher, launched(watcher, tmp_path, "insertion", "stage:=policy") as launch:
        joints, wrenches = watcher.listen(JointState, "/joint_states"), watcher.listen(WrenchStamped, "/arm/wrench")
        actions = watcher.node.create_publisher(PolicyAction, "/sim/arm/policy_action", 1)
        launch.until(lambda: (tmp_path / "result.json").exists() and launch.result["trial_results"] and wrenches)

        def tcp():
            return kinematics.poses(convert.from_joint_state(joints[-1]))["arm_tcp"][:3, 3]

        start, action = tcp(), PolicyAction(gripper=1.0)
        action.twist.linear.y = 0.5
        launch.until(lambda: actions.publish(action) or time.sleep(0.1) or tcp()[1] > start[1] + 0.04)
        assert tcp()[[0, 2]] == pytest.approx(start[[0, 2]], abs=0.015)
        while launch.process.poll() is None:
            actions.publish(PolicyAction(gripper=0.0))
            time.sleep(0.1)
    assert launch.result["trial_results"][0]["steps"][0]["outcome"] == "released"
