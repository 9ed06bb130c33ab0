"""One process of a graph. Imports no ROS."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_SHARED_TOPICS = ("tf", "tf_static", "clock", "diagnostics")
"""ROS puts these outside every namespace, where two cells' would clash."""


@dataclass(frozen=True)
class GraphNode:
    name: str
    program: str
    """A module of `labhand.nodes.programs`."""
    parameters: Mapping[str, Any]


def namespace_remappings(namespace: str) -> list[tuple[str, str]]:
    return [(f"/{topic}", topic) for topic in _SHARED_TOPICS] if namespace.strip("/") else []
