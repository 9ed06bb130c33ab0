"""Programs that a node starts, and that end with it however it ends. Imports no ROS."""

import ctypes
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from labhand.devices.protocols import DeviceError

GRACE = 1.5
_PR_SET_PDEATHSIG = 1


class Child:
    def __init__(self, title: str, command: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        """From the main thread, since the kernel ties the child to the thread that started it."""
        self._title, self._log, prctl = title, log, ctypes.CDLL(None).prctl
        with log.open("w") as output:
            self._process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
            )

    def require_alive(self) -> None:
        if (status := self._process.poll()) is None:
            return
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
        lines = [line[:300] for line in self._log.read_text("utf-8", "replace").splitlines() if line.strip()]
        errors = [line for line in lines if "[Err]" in line or "what():" in line] or lines[-3:] * (status >= 0)
        raise DeviceError("\n  ".join([f"{self._title} {how}", *errors[:5]]))

    def close(self) -> None:
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(GRACE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
