"""What passes between a node and whichever launcher started it. Imports no ROS."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from pathlib import Path

_PORT_OPENS_IN = 0.1
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def supervised(scratch: Path, node: str) -> dict[str, str]:
    """For the node's environment. The launcher removes `scratch` when it ends."""
    return {"LABHAND_LAST_WORDS": str(scratch / f"{node}.txt"), "LABHAND_LAUNCHER": str(os.getpid())}


def signal_at_parents_death(number: signal.Signals) -> None:
    _prctl(_PR_SET_PDEATHSIG, number)


def end_with_launcher() -> None:
    """If the launcher is killed, the kernel ends this node."""
    if launcher := os.environ.pop("LABHAND_LAUNCHER", ""):
        signal_at_parents_death(signal.SIGTERM)
        if not Path("/proc", launcher).exists():
            sys.exit(1)


def leave_last_words(cause: str) -> bool:
    """Returns whether a launcher will pass them on."""
    if file := os.environ.get("LABHAND_LAST_WORDS"):
        # The cause may be that the disk is full.
        with suppress(OSError):
            return bool(Path(file).write_text(cause, "utf-8"))
    return False


def cause_of_end(scratch: Path, node: str, status: int) -> str:
    if (last_words := scratch / f"{node}.txt").exists() and (cause := last_words.read_text("utf-8")):
        return cause
    return f"the {node} node {how_it_ended(status)}"


def how_it_ended(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"


def free_shared_memory() -> None:
    """A killed node leaves its segments and ports behind. Fast DDS's own tool removes those whose owner is dead."""
    # The tool goes by lock files, and a port that others have written to outlives its lock. A new one has none yet.
    for port in Path("/dev/shm").glob("fastrtps_port*[0-9]"):
        with suppress(OSError):
            if not any(port.parent.glob(f"{port.name}_?l")) and port.stat().st_ctime < time.time() - _PORT_OPENS_IN:
                Path(f"{port}_el").touch()
    if tool := shutil.which("fastdds", path=sysconfig.get_path("scripts")) or shutil.which("fastdds"):
        subprocess.run([tool, "shm", "clean"], capture_output=True)
