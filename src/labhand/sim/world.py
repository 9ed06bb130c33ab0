"""The simulated cell's true state. Only the simulated devices and the referee may look at it."""

from collections.abc import Callable, Sequence

import numpy as np

from labhand.cell.model import CellModel
from labhand.devices.protocols import DeviceError
from labhand.geometry.arrays import Transform
from labhand.geometry.transforms import transform
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.sim.bodies import Body
from labhand.sim.scene import TIMESTEP, build_scene, mujoco, placement
from labhand.sim.servos import ArmServo, GripperServo


class World:
    def __init__(self, model: CellModel, bodies: Sequence[Body] = ()) -> None:
        self.model, self.kinematics = model, Kinematics(model)
        self.physics = build_scene(model, bodies)
        self.state = mujoco.MjData(self.physics)
        self.arms = {name: ArmServo(self.physics, self.state, arm) for name, arm in model.arms.items()}
        self.grippers = {
            name: GripperServo(self.physics, self.state, arm, Jaws(self.kinematics, arm))
            for name, arm in model.arms.items()
        }
        self._servos: list[ArmServo | GripperServo] = [*self.arms.values(), *self.grippers.values()]
        self._addresses = [self.physics.joint(name).qposadr[0] for name in model.driven_joints]
        self._dofs = [self.physics.joint(name).dofadr[0] for name in model.driven_joints]
        self.watchers: list[Callable[[], None]] = []
        """Called after each step."""
        self.time = 0.0
        """Seconds since the start, which a reset does not turn back."""
        self.reset()

    def reset(self) -> None:
        """Arms home and at rest, loose bodies at the origin."""
        mujoco.mj_resetData(self.physics, self.state)
        home = self.model.home
        for name, joint in self.model.joints.items():
            self.state.joint(name).qpos = home[joint.driver]
        for servo in self._servos:
            servo.hold()
        mujoco.mj_kinematics(self.physics, self.state)

    def step(self) -> None:
        for servo in self._servos:
            servo.step()
        before = self.state.time
        mujoco.mj_step(self.physics, self.state)
        if self.state.time <= before:
            raise DeviceError("the simulation became unstable; is a part's mesh far too small, thin or large?")
        self.time += TIMESTEP
        for watcher in self.watchers:
            watcher()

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
