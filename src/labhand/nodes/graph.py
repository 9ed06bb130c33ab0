"""Each task's graph, declared once for `labhand launch` and for `ros2 launch`. Imports no ROS."""

import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from labhand.errors import LabhandError
from labhand.jobs.job import Job

TASK_NODE = "task"
"""The graph ends when this node does."""

_PROGRAMS = {
    "bin_picking": ("simulator", "description", "segmentation", "pose_estimation", "grasp_selection", "planning"),
    "insertion": ("simulator", "description", "locating", "planning"),
    "cloth_unfolding": ("simulator", "description", "segmentation", "cloth_grasp_selection", "planning"),
}
_PRIVATE_DOMAINS = range(60, 100)
_claims: list[socket.socket] = []


@dataclass(frozen=True)
class GraphNode:
    name: str
    program: str
    """A module of `labhand.nodes.programs`."""
    parameters: Mapping[str, Any]


def declare_graph(job: Job[Any], run_folder: str) -> list[GraphNode]:
    """The task comes first, so that it is the first to be stopped."""
    parameters = {"task": job.name, **job.options.model_dump()}
    # Only the task reads the clock. The other nodes take their time stamps from what they are sent.
    task = GraphNode(TASK_NODE, TASK_NODE, parameters | {"run_folder": run_folder, "use_sim_time": True})
    return [task, *(GraphNode(program, program, parameters) for program in _PROGRAMS[job.name])]


def graph_environment() -> dict[str, str]:
    """What keeps a simulation's traffic on this host, and out of the default domain where a real robot would be."""
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_DOMAIN_ID": os.environ.get("ROS_DOMAIN_ID") or str(claim_private_domain()),
        # Each node has one thing to do at a time, and idle BLAS threads would spin on the others' cores.
        "OPENBLAS_NUM_THREADS": "1",
    }


def claim_private_domain() -> int:
    """A domain that no other labhand on this host has. The claim ends with this process, however that ends."""
    claim = socket.socket(socket.AF_UNIX)
    for domain in _PRIVATE_DOMAINS:
        try:
            claim.bind(f"\0labhand-domain-{domain}")
        except OSError:
            continue
        _claims.append(claim)
        return domain
    raise LabhandError("every private ROS domain is taken by another simulation; set ROS_DOMAIN_ID")
