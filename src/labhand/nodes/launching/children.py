"""Programs that a node starts, and that end with it however it ends. Imports no ROS."""

import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from labhand.devices.protocols import DeviceError
from labhand.nodes.launching.supervision import how_it_ended, signal_at_parents_death

GRACE = 1.5


class Child:
    def __init__(self, title: str, command: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        """From the main thread, since the kernel ties the child to the thread that started it."""
        self._title, self._log = title, log
        with log.open("w") as output:
            self._process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal_at_parents_death(signal.SIGKILL),
            )

    def require_alive(self) -> None:
        if (status := self._process.poll()) is None:
            return
        lines = [line[:300] for line in self._log.read_text("utf-8", "replace").splitlines() if line.strip()]
        errors = [line for line in lines if "[Err]" in line or "what():" in line] or lines[-3:] * (status >= 0)
        raise DeviceError("\n  ".join([f"{self._title} {how_it_ended(status)}", *errors[:5]]))

    def close(self) -> None:
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(GRACE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
