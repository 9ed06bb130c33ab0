"""Who commands an arm. Imports no ROS.

The standard actions have no field for a sender, so a task's name travels in the UUIDs of its goals.
"""

import os
from collections.abc import Callable

from labhand.devices.protocols import DeviceError
from labhand.devices.silence import Silence

_MARK = b"hand"
TAKEN = "another commander has this arm; it is free again once that one's heartbeat has ended"


def new_name() -> str:
    return os.urandom(4).hex()


def signed_uuid(name: str) -> bytes:
    return _MARK + bytes.fromhex(name) + os.urandom(8) if name else os.urandom(16)


def signer(uuid: bytes) -> str:
    """Empty for a goal from any other client."""
    return uuid[4:8].hex() if uuid.startswith(_MARK) else ""


class Claim:
    """A commander that has sent a heartbeat has the arm, and must keep on. A terminal, which sends none, need not."""

    def __init__(self, now: Callable[[], float], patience: float) -> None:
        self.holder: str | None = None
        self._silence, self._patience = Silence(now), patience

    def hear(self, name: str) -> None:
        if self.holder in (None, name):
            self._silence.end()
            self.holder = name

    def admit(self, name: str) -> None:
        if self.holder not in (None, name):
            raise DeviceError(TAKEN)
        if name:
            self.hear(name)

    def lapse(self) -> bool:
        """Free the arm if its holder has fallen silent, and say whether that happened."""
        if self.holder is None or not self._silence.exceeds(self._patience):
            return False
        self.holder = None
        return True
