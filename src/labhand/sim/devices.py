"""The simulator behind the device protocols, in the task's own process: physics runs while a command does."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from labhand.cell.model import JointPositions
from labhand.devices.protocols import DeviceError, Frame
from labhand.geometry.arrays import Floats
from labhand.motion.compliance import CompliantTarget
from labhand.motion.trajectory import Trajectory
from labhand.sim.camera import SimulatedCamera
from labhand.sim.servos import ArmServo, GripperServo
from labhand.sim.world import World

CAMERA_LATENCY = 0.07
"""Two frames at 30 Hz: the one under way, and the one that is wanted."""


class SteppedClock:
    """Simulated time, plus the time that the task computes while nothing moves.

    Physics does not run while the task computes, so a seed gives the same run on any machine.
    """

    def __init__(self, world: World, timer: Callable[[], float] = time.perf_counter) -> None:
        """`timer` measures the computing. On a busy machine, `time.process_time` tells what an idle core takes."""
        self._world, self._timer = world, timer
        self._elapsed, self._since = 0.0, timer()
        self._lead = 0.0
        """Computing that overlapped a motion, and that the physics has yet to catch up with."""

    def now(self) -> float:
        return self._elapsed + self._timer() - self._since

    def sleep(self, seconds: float, after_computing: bool = False) -> None:
        """`after_computing` is for a delay that could not have begun while the task still computed."""
        with self.simulating(overlapping=not after_computing):
            self._world.advance(seconds)

    def wait_for(self, servo: ArmServo | GripperServo) -> None:
        with self.simulating():
            while servo.busy:
                self._world.step()

    @contextmanager
    def simulating(self, overlapping: bool = True) -> Iterator[None]:
        """In here the simulator's own computing is free, and its time counts instead."""
        now, began = self.now(), self._world.time
        self._lead = self._lead + now - self._elapsed if self._world.is_moving else 0.0
        yield
        simulated = self._world.time - began
        overlap = min(self._lead, simulated) if overlapping else 0.0
        self._lead -= overlap
        self._elapsed, self._since = now + simulated - overlap, self._timer()


class SteppedCamera:
    def __init__(self, clock: SteppedClock, camera: SimulatedCamera) -> None:
        self._clock, self._camera = clock, camera

    def capture(self) -> Frame:
        self._clock.sleep(CAMERA_LATENCY, after_computing=True)
        with self._clock.simulating():
            return self._camera.capture()


class SteppedArm:
    def __init__(self, clock: SteppedClock, world: World, name: str) -> None:
        self._clock, self._world, self._servo = clock, world, world.arms[name]

    def joint_positions(self) -> JointPositions:
        return self._world.joint_positions()

    def wrench(self) -> Floats:
        return self._servo.wrench()

    def start(self, trajectory: Trajectory) -> None:
        with self._clock.simulating():
            self._servo.follow(trajectory)

    def wait(self) -> None:
        self._clock.wait_for(self._servo)
        if self._servo.fault:
            raise DeviceError(f"the arm has stopped: {self._servo.fault}")

    def comply(self, target: CompliantTarget | None) -> None:
        with self._clock.simulating():
            if target is None:
                self._servo.stop()
            else:
                self._servo.comply(target)


class SteppedGripper:
    def __init__(self, clock: SteppedClock, world: World, name: str) -> None:
        self._clock, self._servo = clock, world.grippers[name]

    def start(self, width: float, force: float) -> None:
        with self._clock.simulating():
            self._servo.move(width, force)

    def wait(self) -> float:
        self._clock.wait_for(self._servo)
        return self._servo.width
