"""`backend:=real` over real DDS, with ur_rtde's real client and an emulated controller."""

import json
import os
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("labhand_ros", reason="run the tests with ./labhand test, which builds the ROS interfaces")
pytest.importorskip("rtde_control")

from action_msgs.msg import GoalStatusArray
from control_msgs.action import FollowJointTrajectory, GripperCommand
from graph_support import launched, observer
from hardware_stand_ins.arm_node import FOLLOW, GRAPH_FAULTS, MODEL, arm_node
from hardware_stand_ins.benches import cell_file, driver_for
from hardware_stand_ins.process import Remote
from hardware_stand_ins.ur_cell import CAMERA
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from support import labhand, until

from labhand.cell.file import read_cell
from labhand.devices.catalogue import require_drivers
from labhand.devices.protocols import DeviceError, Shot
from labhand.errors import InputError
from labhand.jobs.job import make_job
from labhand.nodes.clients.camera import RosCamera
from labhand.nodes.clients.cell_state import CellState
from labhand.nodes.devices.camera_topics import CameraTopics
from labhand.nodes.runtime.calls import Call
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert


class TestArmNode:
    @pytest.fixture(scope="class")
    @classmethod
    def shared(cls, tmp_path_factory):
        with arm_node(tmp_path_factory.mktemp("cell")) as node:
            yield node

    @pytest.fixture
    def node(self, shared):
        shared.recover()
        return shared

    @pytest.mark.parametrize("fault", GRAPH_FAULTS)
    def test_a_fault_elsewhere_stops_the_arm_in_time_until_it_is_reset(self, node, fault):
        commands = node.robot.report()["gripper_commands"]
        # A busy machine can add to any one measurement, but take from none.
        for _ in range(4):
            node.recover()
            detection, reaction, result = node.time_fault(fault)
            if timely := detection < 0.25 and reaction < 0.1 and GRAPH_FAULTS[fault] in result.error_string:
                break
        assert timely, (detection, reaction, result.error_string)
        assert GRAPH_FAULTS[fault] in node.status().message
        node.filming = True
        assert "has stopped" in node.watcher.call(FollowJointTrajectory, FOLLOW, node.swing()).error_string
        assert not node.watcher.call(GripperCommand, "/arm/gripper_command", GripperCommand.Goal()).reached_goal
        assert not node.robot.report()["moving"]
        assert node.robot.report()["gripper_commands"] == commands

    def test_there_is_one_commander_at_a_time(self, node):
        node.commander = "0badcafe"
        until(lambda: node.status().values)
        host = SimpleNamespace(**vars(node.watcher), on_close=[])
        for sender, succeeds in (("", False), ("12345678", False), ("0badcafe", True)):
            call = Call(host, FollowJointTrajectory, FOLLOW, sender=sender)
            call.send(node.swing(0.01, 0.2))
            succeeded, result = call.result()
            assert (succeeded, "another commander" in result.error_string) == (succeeds, not succeeds)
        with pytest.raises(DeviceError, match="another labhand"):
            require_drivers(read_cell(node.cell), "a second launch")

    def test_a_simulation_cannot_reach_the_arm_and_stops_it_by_appearing(self, node):
        assert not [name for name, _ in node.watcher.node.get_service_names_and_types() if name.startswith("/sim")]
        referee = node.watcher.node.create_publisher(GoalStatusArray, "/sim/referee/_action/status", 1)
        until(lambda: "a simulation is publishing" in node.status().message, 10)
        node.watcher.node.destroy_publisher(referee)
        time.sleep(0.5)

    def test_the_commands_stop_the_arm_and_reset_it_even_once_its_node_has_ended(self, node):
        assert labhand("stop", node.cell, env=node.environment).returncode == 0
        until(lambda: "asked to stop" in node.status().message, 5)
        node.process.terminate()
        assert node.process.wait(20) == 0
        node.robot.inject("protective stop")
        assert labhand("reset", node.cell, env=node.environment).stdout == "arm: ready\n"
        assert node.robot.report()["safety"] == 1


def test_a_driver_does_not_start_without_being_asked_for_hardware():
    host = SimpleNamespace(job=make_job("bin_picking", {"cell": "ur5e_bin_hardware"}))
    with pytest.raises(InputError, match="only with backend:=real"):
        Host.real_device(host, ["arm"])


def test_a_task_takes_no_stale_frame_and_guesses_no_transform():
    with observer() as watcher:
        host = SimpleNamespace(**vars(watcher), on_close=[], job=make_job("bin_picking", {"cell": "ur5e_bin_stock"}))
        state, topics = CellState(host), CameraTopics(host, "camera")
        watcher.node.set_parameters([Parameter("use_sim_time", value=False)])
        camera, joints = RosCamera(host, state, "camera"), watcher.node.create_publisher(JointState, "joint_states", 1)
        lens, age = MODEL.cell.cameras["camera"].intrinsics.pinhole.binned(20), [60.0]

        def publish():
            joints.publish(convert.to_joint_state(MODEL.home, convert.to_header(time.time())))
            topics.publish(Shot(time.time() - age[0], lens, np.ones((24, 32), np.float32), np.ones((24, 32, 3))))

        watcher.node.create_timer(0.02, publish)
        state.joint_positions()
        state.patience = 0.7
        with pytest.raises(DeviceError, match="no fresh frame from camera"):
            camera.capture()
        with pytest.raises(DeviceError, match="no transform from world to camera"):
            state.X_world("camera", Time())


def test_the_doctor_moves_nothing_and_then_a_whole_trial_runs_through_the_ur_driver(tmp_path):
    with observer() as watcher:
        domain = {"ROS_DOMAIN_ID": str(watcher.domain)}
        with closing(Remote("hardware_stand_ins.ur_cell.UrCell", domain, parts=1)) as robot:
            cell = cell_file(tmp_path, "ur5e_bin_stock", driver_for("ur", robot), CAMERA, watchdog=2)
            # The bin is not where this file has it.
            (tmp_path / "wrong.yaml").write_text(
                cell.read_text().replace("- -0.2\n      - 0.005", "- -0.23\n      - 0.005")
            )
            doctor = labhand("doctor", tmp_path / "wrong.yaml", "--json", env=os.environ | domain)
            findings = json.loads(doctor.stdout)["findings"]
            (error,) = (finding["message"] for finding in findings if finding["level"] == "error")
            assert doctor.returncode == 1 and "it sees bin" in error and "calibrate locate" in error
            assert any("at [0.220, -1.500" in finding["message"] for finding in findings)
            assert [robot.report()[key] for key in ("uploads", "gripper_commands")] == [0, 0]

            with launched(watcher, tmp_path, "bin_picking", f"cell:={cell}", "backend:=real", "trials:=2") as launch:
                launch.until(lambda: "labhand next" in launch.log.read_text())
                assert len(launch.result["trial_results"]) == 1
                operator = watcher.node.create_client(Trigger, "/next_trial")
                until(operator.service_is_ready)
                operator.call_async(Trigger.Request())
                assert launch.process.wait(300) == 0, launch.log.read_text()
            assert robot.score() == {"parts": 1, "placed": 1, "doubles": 0, "collisions": 0}
    assert (launch.result["status"], launch.result["placed"], launch.result["simulated"]) == ("finished", 1, False)
    assert "Traceback" not in launch.log.read_text()
