"""A UR5e behind another ROS driver, with its habits: a prefix, joints in alphabetical order, and best effort."""

import time

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionServer, CancelResponse
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from sensor_msgs.msg import JointState

from labhand.cell.model import load_cell
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.nodes.wire import convert

MODEL = load_cell("ur5e_bin_stock")
RENAME = {name: f"ur_{name}" for name in MODEL.driven_joints}
DRIVER = {"type": "ros", "trajectory_action": "/other/follow", "gripper_action": "/other/grip", "rename": RENAME}


class RosRobot:
    def __init__(self, watcher):
        self.node, self.executor = watcher.node, watcher.executor
        self.joints = {RENAME[name]: position for name, position in MODEL.home.items()}
        self.jaws = Jaws(Kinematics(MODEL), MODEL.arms["arm"])
        self.motion, self.frozen, self.aborting, self.stalled = None, False, False, False
        self.facts = {"stopped_at": 0.0, "gripper_commands": 0}
        self.topic = self.node.create_publisher(JointState, "/joint_states", qos_profile_sensor_data)
        self.node.create_timer(0.01, self.cycle)
        accept = {"cancel_callback": lambda _: CancelResponse.ACCEPT}
        self.servers = [
            ActionServer(self.node, FollowJointTrajectory, "/other/follow", self.follow, **accept),
            ActionServer(self.node, GripperCommand, "/other/grip", self.grip, **accept),
        ]

    async def follow(self, handle):
        done = Future(executor=self.executor)
        self.motion = (convert.from_trajectory(handle.request.trajectory), time.time(), handle, done)
        await done
        if self.aborting:
            handle.abort()
            return FollowJointTrajectory.Result(error_code=-4, error_string="path tolerance violated")
        handle.canceled() if handle.is_cancel_requested else handle.succeed()
        return FollowJointTrajectory.Result()

    def grip(self, handle):
        self.facts["gripper_commands"] += 1
        self.joints[RENAME["finger_joint"]] = handle.request.command.position
        handle.succeed()
        return GripperCommand.Result(position=handle.request.command.position, reached_goal=True)

    def cycle(self):
        if self.motion:
            trajectory, began, handle, done = self.motion
            elapsed = time.time() - began
            if not self.stalled:
                self.joints |= dict(zip(trajectory.joints, trajectory.at(elapsed), strict=True))
            if handle.is_cancel_requested or self.aborting or elapsed > trajectory.duration + 0.1:
                self.motion, self.facts["stopped_at"] = None, time.time()
                done.set_result(None)
        if not self.frozen:
            joints = dict(sorted(self.joints.items()))
            self.topic.publish(convert.to_joint_state(joints, convert.to_header(time.time())))

    def report(self):
        positions = np.array([self.joints[RENAME[name]] for name in MODEL.arms["arm"].joints])
        truth = {"positions": positions, "width": self.jaws.width(self.joints[RENAME["finger_joint"]])}
        return self.facts | truth | {"moving": self.motion is not None, "time": time.time()}

    def inject(self, fault):
        self.frozen, self.aborting = fault == "frozen state", fault == "abort"
        # With its default tolerances, joint_trajectory_controller succeeds wherever the arm is.
        self.stalled = fault == "stall"
        return time.time()

    def mend(self):
        self.frozen = self.aborting = self.stalled = False
