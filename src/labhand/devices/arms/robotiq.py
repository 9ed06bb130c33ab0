"""The Robotiq 2F-85, through the text port that Robotiq's URCap opens on a UR controller."""

import socket
from collections.abc import Iterator

import numpy as np

from labhand.cell.model import CellModel
from labhand.devices.arms.gripper import DrivenGripper
from labhand.devices.protocols import DeviceError

PORT = 63352
OPEN, CLOSED = 3, 230
"""The counts at which the fingers meet their stops. In between, the count is linear in the knuckle's angle."""
FORCES, SPEEDS = (20.0, 235.0), (0.02, 0.15)
"""At the counts 0 and 255."""
_ACTIVATED, _MOVING, _LEAST_FAULT = 3, 0, 8


class RobotiqGripper(DrivenGripper):
    def __init__(self, model: CellModel, name: str, address: str) -> None:
        super().__init__(model, name)
        limits = model.arms[name].finger.limits
        self._address, self._angles = address, (limits["lower"], limits["upper"])

    def _connect(self) -> None:
        with socket.create_connection((self._address, PORT), timeout=2) as link:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._link = link.makefile("rwb")

    def _disconnect(self) -> None:
        self._link.close()

    def _read_width(self) -> float:
        return self.jaws.width(float(np.interp(self._get("POS"), (OPEN, CLOSED), self._angles)))

    def _moving(self, width: float, force: float) -> Iterator[None]:
        # Activation opens and closes the fingers, so it waits for the first command, and is never repeated.
        if self._get("STA") != _ACTIVATED:
            self._set(ACT=0, ATR=0)
            while self._get("STA"):
                yield
            self._set(ACT=1)
            while self._get("STA") != _ACTIVATED:
                yield
        count = _count(self.jaws.position(width), self._angles, (OPEN, CLOSED)) if width else 255
        self._set(POS=count, SPE=_count(self._speed, SPEEDS), FOR=_count(force, FORCES), GTO=1)
        # Until the target is echoed, OBJ still tells of the last move.
        while self._get("PRE") != count or self._get("OBJ") == _MOVING:
            if (fault := self._get("FLT")) >= _LEAST_FAULT:
                raise DeviceError(f"it reports fault {fault}; see Robotiq's manual")
            yield

    def _explain(self, error: Exception) -> str:
        hint = f"; is Robotiq's URCap installed, and port {PORT} open?" if isinstance(error, OSError) else ""
        return f"{error}{hint}"

    def _get(self, register: str) -> int:
        self._send(f"GET {register}")
        reply = self._link.readline().decode().split()
        if reply == [register, "?"]:
            raise DeviceError("it has no power; release the emergency stop and power the arm")
        if len(reply) != 2 or reply[0] != register:
            raise ConnectionError(f"it answered {' '.join(reply)!r} when asked for {register}")
        return int(reply[1])

    def _set(self, **registers: int) -> None:
        self._send("SET " + " ".join(f"{name} {value}" for name, value in registers.items()))
        if self._link.read(3) != b"ack":
            raise ConnectionError("it did not acknowledge a command")

    def _send(self, line: str) -> None:
        self._link.write(f"{line}\n".encode())
        self._link.flush()


def _count(value: float, span: tuple[float, float], counts: tuple[int, int] = (0, 255)) -> int:
    return round(float(np.interp(value, span, counts)))
