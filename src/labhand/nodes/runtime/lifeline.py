"""Knowing at once that a node on this computer has died. Imports no ROS.

A heartbeat would falter whenever a node computes, but a socket stays open for exactly as long as its process lives.
"""

import hashlib
import select
import socket
from collections.abc import Iterable
from contextlib import suppress


def _address(domain: int, node: str) -> str:
    """`node` is fully qualified, and may be longer than a socket's name."""
    return f"\0labhand-node-{domain}-{hashlib.sha256(node.encode()).hexdigest()[:32]}"


def offer_lifeline(domain: int, node: str) -> socket.socket:
    """Of two nodes with one name, the first is watched."""
    line = socket.socket(socket.AF_UNIX)
    with suppress(OSError):
        line.bind(_address(domain, node))
        line.listen()
    return line


class Lifelines:
    def __init__(self, domain: int, nodes: Iterable[str], namespace: str = "/") -> None:
        self._domain, self._nodes, self._namespace = domain, list(nodes), namespace.rstrip("/")
        self._held: dict[socket.socket, str] = {}

    def attach(self) -> int:
        """To whichever nodes have started since the last call. Returns how many are watched."""
        for node in set(self._nodes) - set(self._held.values()):
            line = socket.socket(socket.AF_UNIX)
            line.setblocking(False)
            if line.connect_ex(_address(self._domain, f"{self._namespace}/{node}")):
                line.close()
            else:
                self._held[line] = node
        return len(self._held)

    def died(self) -> list[str]:
        """The nodes that have ended since the last call."""
        broken = select.select(list(self._held), [], [], 0)[0]
        for line in broken:
            line.close()
        return [self._held.pop(line) for line in broken]
