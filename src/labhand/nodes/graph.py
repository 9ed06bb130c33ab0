"""Each task's graph, declared once for `labhand launch` and for `ros2 launch`. Imports no ROS."""

import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from labhand.cell.drivers import RosArmDriver
from labhand.errors import LabhandError
from labhand.jobs.job import Job

TASK_NODE = "task"
"""The graph ends when this node does."""

_PROGRAMS = {
    "bin_picking": ("segmentation", "pose_estimation", "grasp_selection", "planning"),
    "insertion": ("locating", "planning"),
    "cloth_unfolding": ("segmentation", "cloth_grasp_selection", "planning"),
}
_PRIVATE_DOMAINS = range(60, 100)
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""Each node has one thing to do at a time, and idle BLAS threads would spin on the others' cores."""
_claims: list[socket.socket] = []


@dataclass(frozen=True)
class GraphNode:
    name: str
    program: str
    """A module of `labhand.nodes.programs`."""
    parameters: Mapping[str, Any]


def node_parameters(job: Job[Any]) -> dict[str, Any]:
    return {"task": job.name, **job.options.model_dump()}


def declare_graph(job: Job[Any], run_folder: str) -> list[GraphNode]:
    """The task comes first, so that it is the first to be stopped."""
    parameters = node_parameters(job)
    # Only the task reads the clock. The other nodes take their time stamps from what they are sent.
    own = {"run_folder": run_folder, "use_sim_time": job.options.backend != "real"}
    helpers = [GraphNode(program, program, parameters) for program in _PROGRAMS[job.name]]
    return [GraphNode(TASK_NODE, TASK_NODE, parameters | own), *declare_devices(job), *helpers]


def declare_devices(job: Job[Any]) -> list[GraphNode]:
    parameters, cell = node_parameters(job), job.model.cell
    description = GraphNode("description", "description", parameters)
    if job.options.backend != "real":
        return [GraphNode("simulator", "simulator", parameters), description]
    programs = dict.fromkeys(cell.arms, "arm") | dict.fromkeys(cell.cameras, "camera")
    drivers = [GraphNode(f"{name}_driver", kind, parameters | {"device": name}) for name, kind in programs.items()]
    return [*drivers, description]


def joint_topic(job: Job[Any]) -> str:
    """An arm's own ROS driver may have taken the usual name."""
    drivers = [arm.driver for arm in job.model.cell.arms.values()] if job.options.backend == "real" else []
    taken = any(isinstance(driver, RosArmDriver) and "/joint_states" in driver.joint_states for driver in drivers)
    return "cell_joint_states" if taken else "joint_states"


def graph_environment(backend: str) -> dict[str, str]:
    """A simulation's traffic stays on this host, and out of the default domain where a real robot would be."""
    if backend == "real":
        defaults = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "0"}
        return {name: os.environ.get(name) or value for name, value in defaults.items()} | _ONE_THREAD
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_DOMAIN_ID": os.environ.get("ROS_DOMAIN_ID") or str(claim_private_domain()),
        **_ONE_THREAD,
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
