"""Each task's graph, declared once for `labhand launch` and for `ros2 launch`. Imports no ROS."""

import os
import socket
from typing import Any

from labhand.cell.drivers import RosArmDriver
from labhand.errors import LabhandError
from labhand.jobs.job import Job
from labhand.nodes.graph_node import GraphNode

TASK_NODE = "task"
"""The graph ends when this node does."""

_PERCEPTION = {
    "bin_picking": ("segmentation", "pose_estimation", "grasp_selection"),
    "insertion": ("locating",),
    "cloth_unfolding": ("segmentation", "cloth_grasp_selection"),
}
_PRIVATE_DOMAINS = range(60, 100)
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""Each node has one thing to do at a time, and idle BLAS threads would spin on the others' cores."""
_claims: list[socket.socket] = []


def check_graph(job: Job[Any]) -> None:
    """Raise for whatever this computer lacks, before any node starts."""
    if job.options.backend in ("gazebo", "isaac"):
        from labhand.nodes.foreign_simulators import check_simulator

        check_simulator(job)


def node_parameters(job: Job[Any]) -> dict[str, Any]:
    return {"task": job.name, **job.options.model_dump()}


def declare_graph(job: Job[Any], run_folder: str) -> list[GraphNode]:
    """The task comes first, so that it is the first to be stopped."""
    options, parameters = job.options, node_parameters(job) | {"run_folder": run_folder}
    shown = {
        "display": options.rviz or options.view or options.record,
        "rviz": options.rviz,
        "browser_view": options.view,
        "recorder": options.record,
    }
    programs = [*_PERCEPTION[job.name], *(program for program, wanted in shown.items() if wanted)]
    if options.backend == "bag":
        first = [GraphNode(TASK_NODE, "replay", parameters), GraphNode("description", "description", parameters)]
    else:
        # Only the task reads the clock. The other nodes take their time stamps from what they are sent.
        task = GraphNode(TASK_NODE, TASK_NODE, parameters | {"use_sim_time": options.backend != "real"})
        first = [task, *declare_devices(job), GraphNode("planning", "planning", parameters)]
    return [*first, *(GraphNode(program, program, parameters) for program in programs)]


def declare_devices(job: Job[Any]) -> list[GraphNode]:
    parameters, cell = node_parameters(job), job.model.cell
    description = GraphNode("description", "description", parameters)
    if job.options.backend == "sim":
        return [GraphNode("simulator", "simulator", parameters), description]
    if job.options.backend != "real":
        from labhand.nodes.foreign_simulators import declare_simulator

        return [*declare_simulator(job, parameters), description]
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
