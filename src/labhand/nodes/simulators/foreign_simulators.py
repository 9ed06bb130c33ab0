"""The node that stands for Gazebo or Isaac Sim in a graph, and what they need. Imports no ROS."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labhand.cell.drivers import IsaacTopics, SimulatedCameraTopics
from labhand.cell.schema import Cell
from labhand.errors import InputError, LabhandError
from labhand.jobs.job import Job
from labhand.nodes.launching.graph_node import GraphNode
from labhand.validation import suggest

FOREIGN_SIMULATORS = {"gazebo": "Gazebo", "isaac": "Isaac Sim"}
LAST_DOMAIN = 232
_INSTALL = "run: sudo apt-get install ros-jazzy-ros-gz, then source /opt/ros/jazzy/setup.bash"


def declare_simulator(job: Job[Any], parameters: Mapping[str, Any]) -> list[GraphNode]:
    own = {"isaac_domain": _isaac_domain()} if job.options.backend == "isaac" else {}
    return [GraphNode("simulator", job.options.backend, {**parameters, **own})]


def check_simulator(job: Job[Any]) -> None:
    backend, title = job.options.backend, FOREIGN_SIMULATORS[job.options.backend]
    if job.name == "cloth_unfolding":
        lack = "Gazebo has no cloth" if backend == "gazebo" else "labhand builds no cloth in Isaac Sim"
        raise InputError(f"{lack}; unfold with backend:=sim")
    for name, arm in job.model.arms.items():
        if arm.suction:
            raise InputError(f"arms.{name}.gripper: labhand builds no suction in {title}; use backend:=sim or fingers")
    if backend == "gazebo":
        find_gazebo()
        find_bridge()
    else:
        _isaac_domain()
        isaac_topics(job)


def isaac_topics(job: Job[Any]) -> IsaacTopics:
    """With the usual names for each camera and arm that the cell file does not list."""
    cell: Cell = job.model.cell
    for key, given, known in (
        ("cameras", cell.isaac.cameras, cell.cameras),
        ("wrenches", cell.isaac.wrenches, cell.arms),
    ):
        if unknown := [name for name in given if name not in known]:
            raise InputError(
                f"{job.options.cell}: isaac.{key}: {unknown[0]!r} is not in the cell; {suggest(unknown[0], known)}"
            )
    prefixes = {name: f"/{name}" if len(cell.cameras) > 1 else "" for name in cell.cameras}
    cameras = {
        name: SimulatedCameraTopics(color=f"{prefix}/rgb", depth=f"{prefix}/depth", camera_info=f"{prefix}/camera_info")
        for name, prefix in prefixes.items()
    }
    wrenches = {name: f"/isaac_{name}_wrench" for name in cell.arms}
    filled = {"cameras": cameras | cell.isaac.cameras, "wrenches": wrenches | cell.isaac.wrenches}
    return cell.isaac.model_copy(update=filled)


def find_gazebo() -> str:
    if command := shutil.which("gz"):
        return command
    raise LabhandError(f"backend:=gazebo needs Gazebo Harmonic, and there is no `gz` on the PATH; {_INSTALL}")


def find_bridge() -> str:
    """Where `ros2 run` would."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if (command := Path(prefix) / "lib" / "ros_gz_bridge" / "parameter_bridge").is_file():
            return str(command)
    raise LabhandError(f"backend:=gazebo needs ros_gz_bridge, which is not on the AMENT_PREFIX_PATH; {_INSTALL}")


def _isaac_domain() -> int:
    """The user's own, which the rest of the graph keeps out of."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not (domain.isdecimal() and int(domain) <= LAST_DOMAIN):
        raise InputError(f"ROS_DOMAIN_ID is {domain!r}; set it to Isaac Sim's domain, from 0 to {LAST_DOMAIN}")
    return int(domain)
