"""What must be in a cell file before hardware may move."""

import pytest
from hardware_stand_ins.benches import cell_file
from support import edited_cell

from labhand.cell.model import load_cell
from labhand.cli.main import main
from labhand.devices.catalogue import require_ready
from labhand.errors import InputError
from labhand.jobs.job import make_job
from labhand.nodes.launching.domains import graph_environment
from labhand.nodes.launching.graph import declare_graph, joint_topic

READY = ["fr3_bin", "panda_bin", "ur5e_bin", "fmb", "cloth"]
ROS_ARM = {"type": "ros", "trajectory_action": "/a", "gripper_action": "/b"}
ROS_CAMERA = {"type": "ros", "depth": "/c", "camera_info": "/d"}


@pytest.mark.parametrize("name", READY)
def test_a_ready_cell_is_slow_has_no_address_and_is_laid_out_as_its_simulated_twin(name):
    real, twin = load_cell(f"{name}_hardware"), load_cell(f"{name}_stock" if name.endswith("_bin") else name)
    assert real.cell.speed == 0.1
    assert real.urdf == twin.urdf
    drivers = {"__all__": {"driver"}}
    apart = {"speed": True, "arms": drivers, "cameras": drivers}
    assert real.cell.model_dump(exclude=apart) == twin.cell.model_dump(exclude=apart)
    with pytest.raises(InputError, match="address is not set"):
        require_ready(real.cell, name, compliant=False)


def test_a_task_is_refused_before_anything_starts(tmp_path, capsys, monkeypatch):
    pytest.importorskip("pyrealsense2")
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def refusal(cell, command="launch", task="bin_picking"):
        assert main([command, task, f"cell:={cell}", "backend:=real", f"out:={tmp_path / 'out'}"]) == 2
        return capsys.readouterr().err

    assert "has no driver" in refusal("fr3_bin")
    assert "serial is not set" in refusal(cell_file(tmp_path, "fr3_bin", ROS_ARM, {"type": "realsense"}))
    assert "recording" in refusal(
        cell_file(tmp_path / "a", "fr3_bin", ROS_ARM, {"type": "realsense", "recording": "x"})
    )
    cell = cell_file(tmp_path / "b", "fr3_bin", ROS_ARM, ROS_CAMERA)
    assert "labhand launch" in refusal(cell, "run")
    with pytest.raises(InputError, match="needs compliance"):
        require_ready(load_cell(str(cell)).cell, "", compliant=True)
    uncalibrated = (
        ("driver: {type: franka, address: null}", f"driver: {ROS_ARM}"),
        ("{type: realsense, serial: null}", str(ROS_CAMERA)),
    )
    assert "not been calibrated" in refusal(edited_cell(tmp_path, "fr3_bin_hardware", *uncalibrated))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("type: franka", "type: ur", "the ur driver is for ur5e"),
        ("address: null", "adress: robot", "did you mean 'address'"),
        ("serial: null", "serial: 012345670123", "put the serial number in quotes"),
        ("speed: 0.1", "watchdog: 200", "watchdog"),
    ],
)
def test_a_wrong_driver_is_refused_with_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_cell(str(edited_cell(tmp_path, "fr3_bin_hardware", (old, new))))


def test_only_a_real_graph_has_drivers_and_a_simulation_stays_on_this_host(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    graphs = {
        backend: {
            node.name
            for node in declare_graph(make_job("cloth_unfolding", {"cell": "cloth_hardware", "backend": backend}), "")
        }
        for backend in ("sim", "real")
    }
    assert graphs["real"] - graphs["sim"] == {"left_driver", "right_driver", "camera_driver"}
    assert graphs["sim"] - graphs["real"] == {"simulator"}
    assert graph_environment("sim")["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert graph_environment("sim")["ROS_DOMAIN_ID"] != graph_environment("real")["ROS_DOMAIN_ID"]
    cell = cell_file(tmp_path, "fr3_bin", ROS_ARM, ROS_CAMERA)
    assert joint_topic(make_job("bin_picking", {"cell": str(cell), "backend": "real"})) == "cell_joint_states"


def test_a_cell_is_copied_but_never_over_a_file(tmp_path):
    assert main(["cell", "fmb_hardware", str(tmp_path / "lab.yaml")]) == 0
    assert main(["cell", "cloth_hardware", str(tmp_path / "lab.yaml")]) == 2
    assert load_cell(str(tmp_path / "lab.yaml")).cell == load_cell("fmb_hardware").cell
