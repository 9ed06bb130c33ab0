"""The simulator behind the device protocols, in the task's own process: physics runs while a command does."""

import time

from labhand.cell.model import JointPositions
from labhand.devices.protocols import DeviceError, Frame
from labhand.devices.trajectory import Trajectory
from labhand.sim.camera import SimulatedCamera
from labhand.sim.servos import ArmServo, GripperServo
from labhand.sim.world import World

CAMERA_LATENCY = 0.07
"""Two frames at 30 Hz: the one under way, and the one that is wanted."""


class SteppedClock:
    """Simulated time, plus the time that the task computes in between.

    Physics does not run while the task computes, so a seed gives the same run on any machine.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        self._elapsed, self._since = 0.0, time.perf_counter()

    def now(self) -> float:
        return self._elapsed + time.perf_counter() - self._since

    def wait_for(self, servo: ArmServo | GripperServo) -> None:
        began = self.now() - self._world.time
        while servo.busy:
            self._world.step()
        self._resume(began + self._world.time)

    def capture(self, camera: SimulatedCamera) -> Frame:
        began, until = self.now(), self._world.time + CAMERA_LATENCY - 1e-6
        while self._world.time < until:
            self._world.step()
        frame = camera.capture()
        self._resume(began + CAMERA_LATENCY)
        return frame

    def _resume(self, at: float) -> None:
        self._elapsed, self._since = at, time.perf_counter()


class SteppedCamera:
    def __init__(self, clock: SteppedClock, camera: SimulatedCamera) -> None:
        self._clock, self._camera = clock, camera

    def capture(self) -> Frame:
        return self._clock.capture(self._camera)


class SteppedArm:
    def __init__(self, clock: SteppedClock, world: World, name: str) -> None:
        self._clock, self._world, self._servo = clock, world, world.arms[name]

    def joint_positions(self) -> JointPositions:
        return self._world.joint_positions()

    def follow(self, trajectory: Trajectory) -> None:
        self._servo.follow(trajectory)
        self._clock.wait_for(self._servo)
        if self._servo.fault:
            raise DeviceError(f"the arm has stopped: {self._servo.fault}")


class SteppedGripper:
    def __init__(self, clock: SteppedClock, world: World, name: str) -> None:
        self._clock, self._servo = clock, world.grippers[name]

    def move(self, width: float, force: float) -> float:
        self._servo.move(width, force)
        self._clock.wait_for(self._servo)
        return self._servo.width
