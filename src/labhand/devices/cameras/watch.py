"""Watching a camera from outside. Both makers' SDKs can hang for good, so each runs in a process that can be killed."""

import json
import os
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import closing
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from labhand.devices.packing import pack, shot_fields, shot_from, unpack
from labhand.devices.protocols import CameraSource, DeviceError, Shot
from labhand.devices.silence import Silence
from labhand.errors import LabhandError

RESTART_AFTER = 2.0
"""Seconds without a frame after which the SDK's process is replaced."""
OPEN_PATIENCE = 900.0
"""A ZED optimises its depth network when it is first opened."""
REOPEN_PATIENCE = 30.0
MAX_CLOCK_ERROR = 1.0


class WatchedCamera(ABC):
    """Gives only fresh shots, and says why when there are none."""

    def __init__(self, fps: int, watchdog: float) -> None:
        self._patience = max(watchdog, 2.5 / fps)
        self._silence, self.started, self.fault = Silence(), False, ""

    def poll(self, timeout: float) -> Shot | None:
        try:
            shot = self._receive(timeout)
            if shot and abs(age := time.time() - shot.stamp) > MAX_CLOCK_ERROR + self._patience:
                raise DeviceError(
                    f"its frames are stamped {age:.3g} s before this computer's clock; "
                    "synchronise the clocks, and turn use_sim_time off in its driver"
                )
        except LabhandError as error:
            self.fault = str(error)
            return None
        if shot:
            self._silence.end()
            self.started, self.fault = True, ""
        elif self.started and self._silence.exceeds(self._patience):
            self.fault = self.fault or "its frames have stopped coming; is it unplugged?"
        return shot

    def first(self) -> Shot:
        while (shot := self.poll(0.1)) is None:
            if self.fault:
                raise DeviceError(self.fault)
        return shot

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _receive(self, timeout: float) -> Shot | None: ...


class IsolatedCamera(WatchedCamera):
    def __init__(
        self, opener: Callable[..., CameraSource], arguments: Mapping[str, Any], fps: int, watchdog: float
    ) -> None:
        """The other process imports `opener`, and gets its arguments as JSON."""
        super().__init__(fps, watchdog)
        self._orders = json.dumps([sys.path, opener.__module__, opener.__name__, arguments])
        self._start()

    def close(self) -> None:
        self._pipe.close()
        try:
            self._process.communicate(timeout=0 if self.fault else 2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), self._orders]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=sys.__stderr__, pass_fds=[theirs.fileno()], process_group=0
            )
        self._deadline, self._failed = time.monotonic() + (REOPEN_PATIENCE if self.started else OPEN_PATIENCE), False

    def _receive(self, timeout: float) -> Shot | None:
        if self._failed:
            time.sleep(timeout)
        elif self._pipe.poll(timeout):
            self._deadline = time.monotonic() + max(RESTART_AFTER, 2 * self._patience)
            try:
                message = unpack(self._pipe.recv_bytes())
            except (EOFError, OSError):
                message = {"error": "its SDK has crashed"}
            if "error" not in message:
                return shot_from(message)
            self._failed = True
            raise DeviceError(message["error"])
        if time.monotonic() > self._deadline:
            self.fault = self.fault or "its SDK does not answer"
            self.close()
            self._start()
        return None


def _serve(pipe: Connection, orders: str) -> None:
    def end_with_parent() -> None:
        os.read(0, 1)
        time.sleep(1)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    sys.path[:], module, opener, arguments = json.loads(orders)
    try:
        with closing(getattr(import_module(module), opener)(**arguments)) as camera:
            while True:
                pipe.send_bytes(pack(shot_fields(camera.read())))
    except ConnectionError:
        pass
    except LabhandError as error:
        pipe.send_bytes(pack({"error": str(error)}))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), sys.argv[2])
