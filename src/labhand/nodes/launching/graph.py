"""Each task's graph, declared once for `labhand launch` and for `ros2 launch`. Imports no ROS."""

from typing import Any

from labhand.cell.drivers import RosArmDriver
from labhand.jobs.job import Job
from labhand.nodes.launching.graph_node import GraphNode
from labhand.nodes.moveit.settings import require_moveit
from labhand.nodes.simulators.foreign_simulators import FOREIGN_SIMULATORS, check_simulator, declare_simulator
from labhand.nodes.views.rviz_command import find_rviz

TASK_NODE = "task"
"""The graph ends when this node does."""


def check_graph(job: Job[Any]) -> None:
    """Raise for whatever this computer lacks, before any node starts."""
    if job.options.planner == "moveit" and job.options.backend != "bag":
        require_moveit()
    if job.options.rviz:
        find_rviz()
    if job.options.backend in FOREIGN_SIMULATORS:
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
    programs = [*job.perception_nodes, *(program for program, wanted in shown.items() if wanted)]
    if options.backend == "bag":
        first = [GraphNode(TASK_NODE, "replay", parameters), GraphNode("description", "description", parameters)]
    else:
        task = GraphNode(TASK_NODE, TASK_NODE, parameters)
        first = [task, *declare_devices(job), GraphNode("planning", "planning", parameters)]
    return [*first, *(GraphNode(program, program, parameters) for program in programs)]


def declare_devices(job: Job[Any]) -> list[GraphNode]:
    parameters, cell = node_parameters(job), job.model.cell
    description = GraphNode("description", "description", parameters)
    if job.options.backend == "sim":
        return [GraphNode("simulator", "simulator", parameters), description]
    if job.options.backend != "real":
        return [*declare_simulator(job, parameters), description]
    programs = dict.fromkeys(cell.arms, "arm") | dict.fromkeys(cell.cameras, "camera")
    drivers = [GraphNode(f"{name}_driver", kind, parameters | {"device": name}) for name, kind in programs.items()]
    return [*drivers, description]


def joint_topic(job: Job[Any]) -> str:
    """An arm's own ROS driver may have taken the usual name."""
    drivers = [arm.driver for arm in job.model.cell.arms.values()] if job.options.backend == "real" else []
    taken = any(isinstance(driver, RosArmDriver) and "/joint_states" in driver.joint_states for driver in drivers)
    return "cell_joint_states" if taken else "joint_states"
