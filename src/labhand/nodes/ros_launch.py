"""A task's declared graph as a launch description, for the files in launch/."""

from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from labhand.errors import LabhandError
from labhand.evaluation.results import RunFolder
from labhand.jobs.job import make_job
from labhand.nodes.graph import TASK_NODE, declare_graph, graph_environment
from labhand.tasks.options import TASKS


def describe_launch(task: str) -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=str(field.default), description=field.description)
        for name, field in TASKS[task].model_fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start, args=[task])])


def _start(context: LaunchContext, task: str) -> list[Any]:
    job = make_job(task, {name: context.launch_configurations[name] for name in TASKS[task].model_fields})
    notes = job.check()
    path, environment = job.begin_run().path, graph_environment(job.options.backend)
    nodes = {
        Node(
            package="labhand_ros",
            executable=node.program,
            name=node.name,
            parameters=[
                {name: ParameterValue(value, value_type=type(value)) for name, value in node.parameters.items()}
            ],
            additional_env=environment,
            output="screen",
        ): node.name
        for node in declare_graph(job, str(path))
    }
    ended: list[tuple[str, int]] = []

    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        if event.action not in nodes:
            return []
        ended.append((nodes[event.action], event.returncode))
        if len(ended) < len(nodes):
            return [] if context.is_shutdown else [Shutdown(reason=f"{nodes[event.action]} ended")]
        folder, (name, status) = RunFolder(path), ended[0]
        if folder.result["status"] == "finished":
            return [LogInfo(msg=folder.summary)]
        own_account = folder.result["error"] if name == TASK_NODE or status == 0 else None
        folder.finish(own_account or f"the {name} node ended with status {status}")
        # An exception is the only way to make `ros2 launch` exit with a failure.
        raise LabhandError(folder.result["error"])

    messages = [LogInfo(msg=note) for note in [*notes, f"ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']}"]]
    return [*messages, RegisterEventHandler(OnProcessExit(on_exit=on_exit)), *nodes]
