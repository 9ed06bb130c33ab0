"""The simulated cell's true state. Only the simulated devices and the referee may look at it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from labhand.cell.model import CellModel, JointPositions
from labhand.devices.protocols import DeviceError
from labhand.geometry.arrays import Transform
from labhand.geometry.transforms import transform
from labhand.motion.kinematics import Kinematics
from labhand.sim.engine import mujoco
from labhand.sim.scene import placement
from labhand.sim.servos import ArmServo, GripperServo
from labhand.sim.suction import CupServo


class World:
    def __init__(self, model: CellModel) -> None:
        self.model, self.kinematics = model, Kinematics(model)
        self.arms = {name: ArmServo(self, name) for name in model.arms}
        self.grippers = {
            name: (CupServo if arm.suction else GripperServo)(self, name) for name, arm in model.arms.items()
        }
        self._servos: list[ArmServo | GripperServo] = [*self.arms.values(), *self.grippers.values()]
        self.watchers: list[Callable[[], None]] = []
        """Called after each step."""
        self.time = 0.0
        """Seconds since the start, which neither a reset nor a new scene turns back."""

    def load(self, scene: Any) -> None:
        """Begin anew with a scene from `build_scene`. The devices remain the same objects."""
        self.physics = scene.compile()
        self.state, self.period = mujoco.MjData(self.physics), float(self.physics.opt.timestep)
        self._addresses = [self.physics.joint(name).qposadr[0] for name in self.model.driven_joints]
        self._dofs = [self.physics.joint(name).dofadr[0] for name in self.model.driven_joints]
        for servo in self._servos:
            servo.attach()
        self.reset()

    def reset(self) -> None:
        """Arms home and at rest, loose bodies where the scene has them."""
        mujoco.mj_resetData(self.physics, self.state)
        self.pose_robots(self.model.home)

    def pose_robots(self, positions: JointPositions) -> None:
        for name, joint in self.model.joints.items():
            self.state.joint(name).qpos = positions[joint.driver]
        for servo in self._servos:
            servo.hold()
        mujoco.mj_kinematics(self.physics, self.state)

    @property
    def is_moving(self) -> bool:
        return any(servo.busy for servo in self._servos) or any(arm.compliant for arm in self.arms.values())

    def step(self) -> None:
        for servo in self._servos:
            servo.step()
        before = self.state.time
        mujoco.mj_step(self.physics, self.state)
        if self.state.time <= before:
            raise DeviceError("the simulation became unstable; is a part's mesh far too small, thin or large?")
        self.time += self.period
        for watcher in self.watchers:
            watcher()

    def advance(self, seconds: float) -> None:
        for _ in range(max(round(seconds / self.period), 1)):
            self.step()

    def joint_positions(self) -> dict[str, float]:
        return dict(zip(self.model.driven_joints, self.state.qpos[self._addresses].tolist(), strict=True))

    def joint_velocities(self) -> list[float]:
        return list(self.state.qvel[self._dofs])

    def pose(self, body: str) -> Transform:
        return transform(np.reshape(self.state.body(body).xmat, (3, 3)), self.state.body(body).xpos)

    def place(self, body: str, X_world_body: Transform) -> None:
        self.state.joint(body).qpos = np.concatenate(list(placement(X_world_body).values()))
        self.state.joint(body).qvel = 0
        mujoco.mj_kinematics(self.physics, self.state)
