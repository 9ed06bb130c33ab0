"""What every real gripper's driver shares. No fault and no shutdown sends the fingers a command."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress

from labhand.cell.model import CellModel
from labhand.devices.protocols import DeviceError
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics

PERIOD = 0.01
RETRY_PERIOD = 0.5
LONGEST_MOVE = 20.0
SLOWEST = 0.02
"""m/s"""


def check_grip(jaws: Jaws, width: float, force: float) -> None:
    if not (math.isfinite(width) and 0 < force <= jaws.max_force):
        raise DeviceError(f"a gripper command needs a finite width and a force up to {jaws.max_force:g} N")


class DrivenGripper(ABC):
    """A `GripperController`. While it is open, only its own thread talks to the gripper."""

    def __init__(self, model: CellModel, name: str) -> None:
        self.jaws, self._name = Jaws(Kinematics(model), model.arms[name]), name
        self._speed = max(self.jaws.speed * model.cell.speed, SLOWEST)
        self._move: Iterator[None] | None = None
        self._failure = ""
        self.fault = ""
        """Why the gripper cannot be reached just now. It reconnects by itself, but takes up no earlier command."""
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def open(self) -> None:
        self._attach()
        self._thread.start()

    def peek(self) -> float:
        """The width of a gripper that is not open."""
        try:
            self._attach()
            return self.width
        finally:
            self.close()

    def _attach(self) -> None:
        try:
            self._connect()
            self.width = self._read_width()
        except Exception as error:
            raise DeviceError(f"cannot connect to the gripper of {self._name}: {self._explain(error)}") from None

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(2)
        with suppress(Exception):
            self._disconnect()

    @property
    def busy(self) -> bool:
        """Raises if the last move has failed."""
        with self._lock:
            if self._failure:
                raise DeviceError(self._failure)
            return self._move is not None

    def move(self, width: float, force: float) -> None:
        check_grip(self.jaws, width, force)
        with self._lock:
            if self.fault:
                raise DeviceError(self.fault)
            self._deadline, self._failure = time.monotonic() + LONGEST_MOVE, ""
            self._move = self._moving(min(max(width, 0.0), self.jaws.max_width), force)

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _read_width(self) -> float: ...

    @abstractmethod
    def _moving(self, width: float, force: float) -> Iterator[None]:
        """Carry out one command, and yield whenever it waits."""

    def _explain(self, error: Exception) -> str:
        return str(error)

    def _work(self) -> None:
        while not self._closing.wait(RETRY_PERIOD if self.fault else PERIOD):
            try:
                if self.fault:
                    self._disconnect()
                    self._connect()
                self._cycle()
                self.fault = ""
            except Exception as error:
                with self._lock:
                    self.fault = f"its gripper failed: {self._explain(error)}"
                    if self._move is not None:
                        self._move, self._failure = None, self.fault

    def _cycle(self) -> None:
        move = self._move
        ended = move is not None and next(move, True)
        self.width = self._read_width()
        with self._lock:
            if ended and self._move is move:
                self._move = None
        if self._move is not None and time.monotonic() > self._deadline:
            raise DeviceError(f"the fingers did not come to rest within {LONGEST_MOVE:g} s")
