"""The real arm node on an emulated UR, as its commander meets it, and the faults that come from the graph."""

import os
import time
from contextlib import ExitStack, contextmanager

import numpy as np
from control_msgs.action import FollowJointTrajectory
from diagnostic_msgs.msg import DiagnosticArray
from graph_support import observer, running
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from std_srvs.srv import Trigger
from support import until

from hardware_stand_ins.benches import cell_file, driver_for, stand_in
from labhand.cell.model import load_cell
from labhand.geometry.camera import Intrinsics
from labhand.motion.trajectory import Trajectory
from labhand.nodes.runtime.lifeline import Lifelines
from labhand.nodes.wire import convert

MODEL = load_cell("ur5e_bin_stock")
FOLLOW = "/arm/follow_joint_trajectory"
GRAPH_FAULTS = {
    "stop service": "asked to stop",
    "silent task": "its commander fell silent",
    "killed task": "the task node died",
    "killed planner": "the planning node died",
    "camera unplugged": "camera: its frames have stopped",
}


class ArmNode:
    def __init__(self, watcher, robot, cell, stack):
        self.watcher, self.robot, self.cell, self.stack = watcher, robot, cell, stack
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(watcher.domain)}
        self.diagnostics = watcher.listen(DiagnosticArray, "/diagnostics")
        self.services = {name: watcher.node.create_client(Trigger, f"/arm/{name}") for name in ("stop", "reset")}
        self.commander, self.filming, self.camera = None, True, None
        self.heartbeat = watcher.node.create_publisher(String, "/arm/heartbeat", 1)
        self.depth = watcher.node.create_publisher(Image, "/lab/depth", 2)
        self.info = watcher.node.create_publisher(CameraInfo, "/lab/camera_info", 2)
        watcher.node.create_timer(1 / 30, self.publish)
        self.process = self.start("arm")
        until(lambda: self.status("arm"))

    def start(self, program):
        return self.stack.enter_context(running(self.watcher, program, cell=self.cell, backend="real"))

    def publish(self):
        if self.commander is not None:
            self.heartbeat.publish(String(data=self.commander))
        if self.filming:
            header = convert.to_header(time.time(), "optical")
            self.info.publish(convert.to_camera_info(Intrinsics(16, 16, 20, 20, 8, 8), header))
            self.depth.publish(convert.to_depth(np.ones((16, 16), np.float32), header))

    def status(self, device="arm"):
        return next((m.status[0] for m in reversed(self.diagnostics) if m.status[0].name == device), None)

    def trigger(self, name):
        until(self.services[name].service_is_ready)
        reply = self.services[name].call_async(Trigger.Request())
        until(reply.done, 30)
        return reply.result()

    def swing(self, angle=1.2, seconds=4.0):
        start = self.robot.report()["positions"]
        end = start + np.eye(6)[0] * angle * (np.sign(MODEL.home["shoulder_pan_joint"] - start[0]) or 1)
        trajectory = Trajectory(
            MODEL.arms["arm"].joints, np.array([0, seconds]), np.array([start, end]), np.zeros((2, 6))
        )
        return FollowJointTrajectory.Goal(trajectory=convert.to_trajectory(trajectory))

    def recover(self):
        self.commander, self.filming = None, True
        until(lambda: not self.status().values and (not self.camera or self.status("camera").message == "streaming"))
        assert self.trigger("reset").success
        until(lambda: self.status().message == "at rest")

    def prepare(self, fault):
        """Returns what injects the fault."""
        if fault == "stop service":
            return lambda: self.services["stop"].call_async(Trigger.Request())
        if fault == "silent task":
            self.commander = ""
            until(lambda: self.status().values)
            return lambda: setattr(self, "commander", None)
        if fault == "camera unplugged":
            self.camera = self.camera or self.start("camera")
            until(lambda: self.status("camera"))
            return lambda: setattr(self, "filming", False)
        # A task on its own waits for the description, and commands nothing.
        victim = self.start(name := "task" if fault == "killed task" else "planning")
        until(Lifelines(self.watcher.domain, [name]).attach)
        time.sleep(0.3)
        return victim.kill

    def time_fault(self, fault):
        """Seconds to its detection, from there until the robot was told to brake, and the goal's result."""
        inject, start = self.prepare(fault), self.robot.report()["positions"][0]
        _, result = self.watcher.send(FollowJointTrajectory, FOLLOW, self.swing())
        until(lambda: abs(self.robot.report()["positions"][0] - start) > 0.02 or result.done())
        self.robot.watch_for_braking()
        injected = time.time()
        inject()
        until(result.done, 30)
        report = until(lambda: next((m for m in self.diagnostics if _is_alarm(m, injected)), None), 10)
        detected = convert.from_stamp(report.header.stamp)
        return detected - injected, self.robot.report()["braked_at"] - detected, result.result().result


def _is_alarm(message, since):
    status = message.status[0]
    return status.name == "arm" and status.level == status.ERROR and convert.from_stamp(message.header.stamp) > since


@contextmanager
def arm_node(folder):
    with observer() as watcher, stand_in("ur") as robot, ExitStack() as stack:
        camera = {"type": "ros", "depth": "/lab/depth", "camera_info": "/lab/camera_info", "fps": 30}
        yield ArmNode(watcher, robot, cell_file(folder, "ur5e_bin_stock", driver_for("ur", robot), camera), stack)
