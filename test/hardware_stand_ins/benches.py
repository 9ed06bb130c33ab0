"""Each arm's driver with its stand-in, behind one face, and the protocol by which faults are timed."""

import time
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from support import until

from hardware_stand_ins.process import Remote
from labhand.cell.model import CellModel, load_cell
from labhand.cell.schema import Cell
from labhand.devices.catalogue import open_arm
from labhand.motion.trajectory import Trajectory
from labhand.resources import built_in_or_file
from labhand.sim.scene import build_scene
from labhand.sim.world import World

STAND_INS = {
    "franka": (
        "franky_sim",
        "hardware_stand_ins.franka_controller.FrankaController",
        "fr3_bin_stock",
        {"realtime": False},
    ),
    "ur": ("rtde_control", "hardware_stand_ins.ur_controller.UrController", "ur5e_bin_stock", {"rate": 125}),
}
FAULTS = {
    ("ros", "frozen state"): "state has stopped",
    ("ros", "abort"): "path tolerance violated",
    ("ur", "lost link"): "cable",
    ("ur", "frozen state"): "state has stopped",
    ("ur", "protective stop"): "protective stop",
    ("ur", "pendant stop"): "upload",
    ("franka", "lost link"): "cable",
    ("franka", "frozen state"): "state has stopped",
    ("franka", "reflex"): "joint_reflex",
    ("franka", "discontinuity reflex"): "acceleration_discontinuity",
}
"""What can be injected, and what the arm must then report."""


def cell_values(name, arm=None, camera=None, **changes):
    """A built-in cell with drivers. Without one for the camera, it has no camera."""
    values = yaml.safe_load(built_in_or_file("cell", name).read_bytes()) | changes
    values["arms"]["arm"]["driver"] = arm
    if camera:
        values["cameras"]["camera"] |= {"driver": camera, "calibrated": {"date": "2025-01-01", "error": 0.001}}
    else:
        del values["cameras"], values["bin_picking"]
    return values


def cell_file(folder, *arguments, **keywords):
    folder.mkdir(exist_ok=True)
    path = folder / "lab.yaml"
    path.write_text(yaml.safe_dump(cell_values(*arguments, **keywords)))
    return path


def driver_for(make, robot, **settings):
    return {"type": make, "address": robot.address, **STAND_INS[make][3], **settings}


def stand_in(make):
    module, kind, *_ = STAND_INS[make]
    pytest.importorskip(module)
    return closing(Remote(kind))


class Bench:
    def __init__(self, model, arm, gripper, robot):
        self.model, self.arm, self.gripper, self.robot = model, arm, gripper, robot
        self.joints = model.arms["arm"].joints

    def until(self, condition):
        until(condition, 30)

    def truth(self, key="positions"):
        return self.robot.report()[key]

    def pause(self, seconds):
        end = self.truth("time") + seconds
        self.until(lambda: self.truth("time") > end)

    def line(self, step, seconds):
        start = self.arm.positions
        positions = np.array([start, start + step])
        return Trajectory(self.joints, np.array([0, seconds]), positions, np.zeros_like(positions))

    def swing(self, angle, seconds):
        """Of the first joint, towards its home, so that many swings do not add up."""
        side = np.sign(self.model.home[self.joints[0]] - self.arm.positions[0]) or 1
        return self.line(side * angle * np.eye(len(self.joints))[0], seconds)

    def set_off(self):
        """Start a long motion, and return once it is well under way."""
        trajectory = self.swing(0.6, 1.5)
        self.arm.follow(trajectory)
        self.until(lambda: abs(self.truth()[0] - trajectory.positions[0, 0]) > 0.03 or self.arm.fault)
        assert not self.arm.fault, self.arm.fault
        return trajectory

    def grip(self, width, force=30.0):
        self.gripper.move(width, force)
        self.until(lambda: not self.gripper.busy)

    def recover(self):
        self.robot.mend()
        self.arm.reset()
        assert not self.arm.fault

    def time_fault(self, fault):
        """Seconds from a fault in mid-motion to its detection, and from there until the robot had its stop."""
        self.set_off()
        injected = self.robot.inject(fault)
        self.until(lambda: self.arm.fault and not self.truth("moving"))
        return self.arm.stopped_at - injected, self.truth("stopped_at") - self.arm.stopped_at


class SimulatedBench(Bench):
    def __init__(self):
        self.world = world = World(load_cell("fr3_bin_stock"))
        world.load(build_scene(world.model, []))
        super().__init__(world.model, world.arms["arm"], world.grippers["arm"], self)

    def until(self, condition):
        deadline = self.world.time + 30
        while not condition():
            assert self.world.time < deadline
            self.world.step()

    def report(self):
        return {"positions": self.arm.positions, "width": self.gripper.width, "time": self.world.time}

    def push(self, force):
        self.world.state.body("arm_tcp").xfrc_applied[:3] = force

    def mend(self):
        pass


@contextmanager
def driven(make, robot, watchdog=2.0, speed=0.8, **settings):
    """Unless the watchdog is under test, it is long enough for a busy machine."""
    values = cell_values(STAND_INS[make][2], driver_for(make, robot, **settings), watchdog=watchdog, speed=speed)
    model = CellModel(Cell.checked(values, "the test's cell"))
    with opened(*open_arm(model, "arm", model.cell.arms["arm"].driver)) as (arm, gripper):
        yield Bench(model, arm, gripper, robot)


@contextmanager
def foreign(watchdog=2.0):
    pytest.importorskip("labhand_ros")
    from graph_support import observer

    from hardware_stand_ins.ros_robot import DRIVER, RosRobot
    from labhand.nodes.devices.foreign_arm import ForeignArm, ForeignGripper, ForeignJoints

    model = CellModel(Cell.checked(cell_values("ur5e_bin_stock", DRIVER, watchdog=watchdog), "the test's cell"))
    with observer() as watcher:
        robot, driver = RosRobot(watcher), model.cell.arms["arm"].driver
        host = SimpleNamespace(**vars(watcher), on_close=[], job=SimpleNamespace(model=model))
        joints = ForeignJoints(host, driver)
        devices = ForeignArm(host, "arm", driver, joints), ForeignGripper(host, "arm", driver, joints)
        with opened(*devices):
            yield Bench(model, *devices, robot)
        time.sleep(0.05)


@contextmanager
def opened(*devices):
    with ExitStack() as stack:
        for device in devices:
            stack.enter_context(closing(device)).open()
        yield devices


@contextmanager
def bench_for(make, watchdog=2.0):
    if make == "sim":
        yield SimulatedBench()
    elif make == "ros":
        with foreign(watchdog) as bench:
            yield bench
    else:
        with stand_in(make) as robot, driven(make, robot, watchdog) as bench:
            yield bench
