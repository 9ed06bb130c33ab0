"""Knowing at once that a node on this computer has died. Imports no ROS.

A heartbeat would falter whenever a node computes, but a socket stays open for exactly as long as its process lives.
"""

import os
import select
import socket
from collections.abc import Iterable
from contextlib import suppress


def _address(node: str) -> str:
    return f"\0labhand-node-{os.environ.get('ROS_DOMAIN_ID') or 0}-{node}"


def offer_lifeline(node: str) -> socket.socket:
    """Of two nodes with one name, the first is watched."""
    line = socket.socket(socket.AF_UNIX)
    with suppress(OSError):
        line.bind(_address(node))
        line.listen()
    return line


class Lifelines:
    def __init__(self, nodes: Iterable[str]) -> None:
        self._nodes = list(nodes)
        self._held: dict[socket.socket, str] = {}

    def attach(self) -> None:
        """To whichever nodes have started since the last call."""
        for node in set(self._nodes) - set(self._held.values()):
            line = socket.socket(socket.AF_UNIX)
            line.setblocking(False)
            if line.connect_ex(_address(node)):
                line.close()
            else:
                self._held[line] = node

    def died(self) -> list[str]:
        """The nodes that have ended since the last call."""
        broken = select.select(list(self._held), [], [], 0)[0]
        for line in broken:
            line.close()
        return [self._held.pop(line) for line in broken]
