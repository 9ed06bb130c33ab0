"""One arm with its gripper and planner, as a task uses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labhand.cell.drivers import RosArmDriver
from labhand.cell.model import CellModel, JointPositions
from labhand.devices.protocols import Arm, Gripper
from labhand.geometry.arrays import Transform
from labhand.geometry.convex import Hull
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.motion.request import Move, Planner, PlanRequest, ToJoints
from labhand.motion.trajectory import Trajectory

NEAR_HOME = 0.01
"""Radians, for each joint."""


@dataclass(frozen=True)
class Robot:
    model: CellModel
    name: str
    arm: Arm
    gripper: Gripper
    planner: Planner

    @cached_property
    def kinematics(self) -> Kinematics:
        return Kinematics(self.model)

    @cached_property
    def jaws(self) -> Jaws:
        return Jaws(self.kinematics, self.model.arms[self.name])

    @property
    def can_comply(self) -> bool:
        """An arm behind its own ROS driver takes trajectories only."""
        return not isinstance(self.model.cell.arms[self.name].driver, RosArmDriver)

    def X_world_tcp(self, joints: JointPositions) -> Transform:
        return self.kinematics.poses(joints)[self.model.arms[self.name].tcp]

    def joints_after(self, trajectory: Trajectory | None) -> dict[str, float]:
        """The cell's joints once this arm has followed the trajectory; with none, as they are."""
        return {**self.arm.joint_positions(), **(trajectory.end if trajectory else {})}

    @property
    def X_world_tcp_now(self) -> Transform:
        return self.X_world_tcp(self.arm.joint_positions())

    @property
    def width(self) -> float:
        return self.jaws.width(self.arm.joint_positions()[self.model.arms[self.name].finger.name])

    def follow(self, trajectory: Trajectory) -> None:
        self.arm.start(trajectory)
        self.arm.wait()

    def move_fingers(self, width: float, force: float) -> float:
        self.gripper.start(width, force)
        return self.gripper.wait()

    def plan(
        self,
        moves: Sequence[Move],
        *,
        after: Trajectory | None = None,
        opening: float | None = None,
        held: Hull | None = None,
        obstacles: Sequence[Hull] = (),
    ) -> Trajectory:
        """From where the arm is, or will be `after` a trajectory, with the fingers as they are or at `opening`."""
        start = self.joints_after(after)
        if opening is not None:
            start[self.model.arms[self.name].finger.name] = self.jaws.position(opening)
        return self.planner.plan(PlanRequest(self.name, start, moves, held, obstacles))

    def go_home(self, obstacles: Sequence[Hull] = ()) -> None:
        if not self.is_home:
            self.follow(self.plan([self.to_home], obstacles=obstacles))

    @property
    def is_home(self) -> bool:
        joints, home = self.arm.joint_positions(), self.model.home
        return all(abs(joints[name] - home[name]) < NEAR_HOME for name in self.model.arms[self.name].joints)

    @property
    def to_home(self) -> ToJoints:
        return ToJoints(np.array(self.model.cell.arms[self.name].home))
