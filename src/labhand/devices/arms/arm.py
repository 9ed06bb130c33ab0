"""What every real arm's driver shares: the checks on a goal, the watchdog, and a fault that only a reset clears."""

import os
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from labhand.cell.model import CellModel
from labhand.devices.protocols import DeviceError
from labhand.devices.silence import Silence
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.transforms import angle_between
from labhand.motion.compliance import CompliantTarget
from labhand.motion.kinematics import Kinematics
from labhand.motion.trajectory import Trajectory, check_trajectory

WATCH_PERIOD = 0.01
MODEL_TOLERANCE = (0.015, 0.05)
"""Metres and radians by which a robot may place its hand elsewhere than the cell's model does."""


@dataclass(frozen=True, eq=False)
class ArmState:
    time: float
    """By the robot's own clock. A state whose time stands still is an old one."""
    positions: Floats
    velocities: Floats
    wrench: Floats | None = None
    problem: str = ""
    """Why the robot will not move, and what to do about it."""
    pace: float = 1.0
    """The share of the commanded speed that the robot allows."""


def wrench_about(point: Floats, X_world_sensor: Transform, measured: Floats) -> Floats:
    """A sensor's force and torque along the world's axes, with the torque taken about `point`."""
    force, torque = measured.reshape(2, 3) @ X_world_sensor[:3, :3].T
    return np.append(force, torque + np.cross(X_world_sensor[:3, 3] - point, force))


class DrivenArm(ABC):
    """An `ArmController`. While it is open, only its control thread talks to the robot."""

    period: float

    def __init__(self, model: CellModel, name: str) -> None:
        self._cell, self._model, self._kinematics = model.cell, model.arms[name], Kinematics(model)
        self._limits, self._solver = self._model.limits.slowed(model.cell.speed), self._kinematics.solver(self._model)
        self._X_world_base = model.cell.arms[name].pose.matrix
        self._lock = threading.RLock()
        self._threads: list[threading.Thread] = []
        self._fault = ""
        self.stopped_at = 0.0
        """When the present fault was found, by this computer's clock."""

    def open(self, recover: bool = False) -> None:
        """Connect, and move nothing. A robot that reports a problem opens with that fault."""
        self._attach(recover)
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._control, self._watch)]
        for thread in self._threads:
            thread.start()

    def _attach(self, recover: bool) -> None:
        # The first call loads a kernel, which the control thread has no time for.
        self._solver.jacobian(self._limits.lower)
        try:
            self._connect(recover)
            self.state, self.heard_at = self._read(), time.time()
        except Exception as error:
            with suppress(Exception):
                self._disconnect()
            raise DeviceError(f"cannot connect to {self._model.name}: {self._explain(error)}") from None
        self._forget_motion()
        self._target, self._fault = self.state.positions, ""
        self._closing, self._aborted = threading.Event(), False
        self._silence = Silence()
        if self.state.problem:
            self._abort(self.state.problem)

    def peek(self) -> ArmState:
        """The state of an arm that is not open, from a connection that disturbs nothing."""
        priority = os.sched_getscheduler(0), os.sched_getparam(0)
        try:
            self._listen()
            return self._read()
        except Exception as error:
            raise DeviceError(self._explain(error)) from None
        finally:
            with suppress(Exception):
                self._disconnect()
            # libfranka makes its caller real-time, and every process started from here would inherit that.
            os.sched_setscheduler(0, *priority)

    def close(self) -> None:
        """Brake, then let go of the robot."""
        if not self._threads:
            return
        self.stop("its driver has ended")
        deadline = time.monotonic() + 2
        while (self.busy or self.compliant) and time.monotonic() < deadline:
            time.sleep(WATCH_PERIOD)
        self._closing.set()
        for thread in self._threads:
            thread.join(2)
        if not any(thread.is_alive() for thread in self._threads):
            self._threads = []
            with suppress(Exception):
                self._disconnect()

    @property
    def fault(self) -> str:
        return self._fault

    @property
    def positions(self) -> Floats:
        return self.state.positions

    @property
    def target(self) -> Floats:
        return self._target

    def wrench(self) -> Floats:
        if self.state.wrench is None:
            raise DeviceError(f"{self._model.name} measures no wrench")
        return self.state.wrench

    def follow(self, trajectory: Trajectory) -> None:
        self._require_idle()
        trajectory = trajectory.ordered(self._limits.names)
        check_trajectory(trajectory, self._limits, self.positions)
        with self._lock:
            self._require_idle()
            self._begin(trajectory)

    def stop(self, fault: str = "") -> None:
        with self._lock:
            self._latch(fault)
            self._brake()

    def reset(self) -> None:
        """After a fault of the robot or its link, makes a single attempt over a new connection."""
        with self._lock:
            if self._threads and not self._aborted:
                if self._fault and self.busy:
                    raise DeviceError("the arm is still braking; reset again")
                self._fault = ""
                return
        self.close()
        if self._threads:
            raise DeviceError("the robot has still not answered; check its cable, then reset again")
        self.open(recover=True)

    @property
    @abstractmethod
    def busy(self) -> bool: ...

    @property
    @abstractmethod
    def compliant(self) -> bool: ...

    @abstractmethod
    def comply(self, target: CompliantTarget) -> None: ...

    @abstractmethod
    def _connect(self, recover: bool) -> None:
        """With `recover`, also clear the robot's own error."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _read(self) -> ArmState: ...

    @abstractmethod
    def _begin(self, trajectory: Trajectory) -> None: ...

    @abstractmethod
    def _step(self, elapsed: float) -> None:
        """Command the robot, whose clock has advanced by `elapsed`."""

    @abstractmethod
    def _brake(self) -> None:
        """Set about an orderly stop."""

    @abstractmethod
    def _halt(self) -> None:
        """Have the robot stop by itself, at once."""

    @abstractmethod
    def _forget_motion(self) -> None: ...

    def _listen(self) -> None:
        """Connect far enough for `_read`."""
        self._connect(recover=False)

    def _explain(self, error: Exception) -> str:
        """An SDK's error, with what to do about it."""
        return str(error)

    def _require_idle(self) -> None:
        if self._fault:
            raise DeviceError(f"the arm has stopped: {self._fault}")
        if self.busy:
            raise DeviceError("the arm is still moving; cancel that motion first")

    def _require_same_pose(self, X_reported: Transform, X_modelled: Transform, remedy: str) -> None:
        shift, turn = np.linalg.norm(X_reported[:3, 3] - X_modelled[:3, 3]), angle_between(X_reported, X_modelled)
        if shift > MODEL_TOLERANCE[0] or turn > MODEL_TOLERANCE[1]:
            raise DeviceError(
                f"the robot places its hand {1000 * shift:.0f} mm and {np.degrees(turn):.0f}° from where "
                f"the cell's model has it; {remedy}"
            )

    def _latch(self, fault: str) -> None:
        if fault and not self._fault:
            self.stopped_at, self._fault = time.time(), fault

    def _abort(self, fault: str) -> None:
        """For when the robot cannot be trusted to follow a braking motion."""
        with self._lock:
            self._latch(fault)
            self._aborted = True
            self._forget_motion()

    def _control(self) -> None:
        halted = False
        while not self._closing.is_set():
            began = time.monotonic()
            try:
                self._cycle()
            except Exception as error:
                self._abort(self._explain(error))
            if self._aborted and not halted:
                halted = True
                # Over a dead link this fails, and the robot's own watchdog stops it.
                with suppress(Exception):
                    self._halt()
            time.sleep(max(began + self.period - time.monotonic(), 0.0002))

    def _cycle(self) -> None:
        state = self._read()
        if not np.isfinite([*state.positions, *state.velocities]).all():
            raise DeviceError("the robot reported a joint state with NaN")
        elapsed = state.time - self.state.time
        if elapsed:
            self.state, self.heard_at = state, time.time()
            self._silence.end()
        if state.problem:
            raise DeviceError(state.problem)
        if elapsed > 0 and not self._aborted:
            self._step(elapsed)

    def _watch(self) -> None:
        """On a thread of its own, since an SDK that waits for a dead link holds up the control thread."""
        while not self._closing.wait(WATCH_PERIOD):
            if self._silence.exceeds(self._patience):
                self._abort("the robot's state has stopped coming; check its cable, then reset")

    @property
    def _patience(self) -> float:
        return self._cell.watchdog
