"""The node that stands for Gazebo or Isaac Sim in a graph, and what they need. Imports no ROS."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labhand.errors import InputError, LabhandError
from labhand.jobs.job import Job
from labhand.nodes.graph_node import GraphNode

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
    for name, arm in job.model.cell.arms.items():
        if arm.gripper == "suction_cup":
            raise InputError(f"arms.{name}.gripper: labhand builds no suction in {title}; use backend:=sim or fingers")
    if backend == "gazebo":
        find_gazebo()
        find_bridge()
    else:
        _isaac_domain()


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
