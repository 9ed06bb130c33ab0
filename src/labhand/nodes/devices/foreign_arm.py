"""An arm and a gripper that have ROS drivers of their own. labhand checks each goal, passes it on, and watches."""

import dataclasses
import time
from collections.abc import Iterator, Sequence

import numpy as np
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from labhand.cell.drivers import RosArmDriver
from labhand.devices.arms.arm import ArmState, DrivenArm, wrench_about
from labhand.devices.arms.gripper import DrivenGripper
from labhand.devices.arms.streaming import MAX_TRACKING_ERROR
from labhand.devices.protocols import DeviceError
from labhand.geometry.arrays import Floats
from labhand.motion.compliance import CompliantTarget
from labhand.motion.trajectory import Trajectory
from labhand.nodes.runtime.calls import Call, wait_for
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert

CONNECT_PATIENCE = 10.0
STILL, STALL_PATIENCE = 0.0005, 1.0
"""An arm that is behind its path has stalled if it moves by fewer radians than this in these seconds."""
STROKE_MARGIN = 0.001
"""Franka's driver refuses a width past the stroke that its hand has measured, which may be a little short."""


class ForeignJoints:
    """The other driver's joint states, by this cell's names."""

    def __init__(self, host: Host, driver: RosArmDriver) -> None:
        self._topics, self._ours = driver.joint_states, {theirs: ours for ours, theirs in driver.rename.items()}
        self._latest: dict[str, tuple[float, float, float]] = {}
        for topic in driver.joint_states:
            host.node.create_subscription(JointState, topic, self._on_joints, qos_profile_sensor_data)

    def read(self, names: Sequence[str]) -> Floats:
        """Rows of stamps, positions and velocities."""
        what = f"state of {', '.join(names)} on {' or '.join(self._topics)} (see `rename`)"
        wait_for(lambda: set(names) <= set(self._latest) or None, what, CONNECT_PATIENCE)
        return np.array([self._latest[name] for name in names]).T

    def _on_joints(self, message: JointState) -> None:
        stamp = convert.from_stamp(message.header.stamp) or time.time()
        velocities = message.velocity or [0.0] * len(message.name)
        for name, position, velocity in zip(message.name, message.position, velocities, strict=False):
            # ros2_control gives NaN for what it does not measure.
            self._latest[self._ours.get(name, name)] = (stamp, position, np.nan_to_num(velocity))


class ForeignArm(DrivenArm):
    period = 0.01

    def __init__(self, host: Host, name: str, driver: RosArmDriver, joints: ForeignJoints) -> None:
        super().__init__(host.job.model, name)
        self._host, self._driver, self._joints = host, driver, joints
        self._trajectory: Trajectory | None = None
        self._measured: WrenchStamped | None = None
        if driver.wrench:
            host.node.create_subscription(WrenchStamped, driver.wrench, self._on_wrench, qos_profile_sensor_data)

    @property
    def busy(self) -> bool:
        return self._trajectory is not None

    @property
    def compliant(self) -> bool:
        return False

    def comply(self, target: CompliantTarget) -> None:
        raise DeviceError("an arm behind a trajectory action cannot comply; use the franka or ur driver")

    def _connect(self, recover: bool) -> None:
        self._call = Call(self._host, FollowJointTrajectory, self._driver.trajectory_action, CONNECT_PATIENCE)

    def _disconnect(self) -> None:
        self._call.cancel()

    def _read(self) -> ArmState:
        stamps, positions, velocities = self._joints.read(self._model.joints)
        positions = np.ascontiguousarray(positions)
        return ArmState(float(stamps.min()), positions, velocities, self._at_tcp(self._measured, positions))

    def _on_wrench(self, message: WrenchStamped) -> None:
        self._measured = message

    def _at_tcp(self, message: WrenchStamped | None, positions: Floats) -> Floats | None:
        if message is None:
            return None
        model = self._kinematics.model
        poses = self._kinematics.poses(model.home | dict(zip(self._model.joints, positions, strict=True)))
        theirs = {name: ours for ours, name in self._driver.rename.items()}
        if (frame := theirs.get(message.header.frame_id, message.header.frame_id)) not in poses:
            raise DeviceError(f"{self._driver.wrench} is in {frame!r}, which is no link of this cell; see `rename`")
        return wrench_about(poses[self._model.tcp][:3, 3], poses[frame], convert.from_wrench(message.wrench))

    def _begin(self, trajectory: Trajectory) -> None:
        theirs = tuple(self._driver.rename.get(name, name) for name in trajectory.joints)
        message = convert.to_trajectory(dataclasses.replace(trajectory, joints=theirs))
        self._call.send(FollowJointTrajectory.Goal(trajectory=message))
        self._moved_at, self._moved_to = 0.0, self.positions
        self._elapsed, self._cancelled, self._trajectory = 0.0, False, trajectory

    def _step(self, elapsed: float) -> None:
        if (trajectory := self._trajectory) is None:
            self._target = self.positions
            return
        self._elapsed += elapsed
        self._target = trajectory.at(self._elapsed)
        # A controller may wait out a safeguard stop and then go on, or report success without having moved.
        behind = not self._cancelled and np.abs(self._target - self.positions).max() > MAX_TRACKING_ERROR
        if not behind or np.abs(self.positions - self._moved_to).max() > STILL:
            self._moved_at, self._moved_to = self._elapsed, self.positions
        elif self._elapsed - self._moved_at > STALL_PATIENCE:
            raise DeviceError("it stands still short of its goal; see that its own driver and program run, then reset")
        if self._call.finished:
            succeeded, result = self._call.result()
            if not (succeeded or self._cancelled):
                raise DeviceError(f"its own driver gave the motion up: {result.error_string or result.error_code}")
            if not behind:
                self._trajectory = None

    def _brake(self) -> None:
        self._cancelled = True
        self._call.cancel()

    def _halt(self) -> None:
        self._call.cancel()

    def _forget_motion(self) -> None:
        self._trajectory = None


class ForeignGripper(DrivenGripper):
    """As with Franka's and Robotiq's own drivers, a goal's position is that of the finger joint."""

    def __init__(self, host: Host, name: str, driver: RosArmDriver, joints: ForeignJoints) -> None:
        super().__init__(host.job.model, name)
        self._host, self._action, self._joints = host, driver.gripper_action, joints
        self._finger = host.job.model.arms[name].finger.name

    def _connect(self) -> None:
        self._call = Call(self._host, GripperCommand, self._action, CONNECT_PATIENCE)
        # Some grippers let go when their goal is cancelled.
        self._host.on_close.remove(self._call.cancel)

    def _disconnect(self) -> None:
        """There is no connection to end."""

    def _read_width(self) -> float:
        return self.jaws.width(float(self._joints.read([self._finger])[1, 0]))

    def _moving(self, width: float, force: float) -> Iterator[None]:
        goal, width = GripperCommand.Goal(), min(width, self.jaws.max_width - STROKE_MARGIN)
        goal.command.position, goal.command.max_effort = self.jaws.position(width), float(force)
        self._call.send(goal)
        while not self._call.finished:
            yield
        succeeded, result = self._call.result()
        # ros2_control counts closing on a part as a failure, unless it is told otherwise.
        if not (succeeded or result.stalled):
            raise DeviceError("its own driver gave the move up; franka_gripper needs default_grasp_epsilon.outer: 0.08")
        # The width that is reported must be one from after the move.
        seen = self._joints.read([self._finger])[0, 0]
        while self._joints.read([self._finger])[0, 0] == seen:
            yield
