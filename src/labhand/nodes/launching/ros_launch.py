"""A task's declared graph as a launch description, for the files in launch/. Imports none of labhand's dependencies."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, GroupAction, LogInfo, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.events.process import ShutdownProcess
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from labhand.errors import LabhandError
from labhand.nodes.launching.graph_node import namespace_remappings

PACKAGE = "labhand_ros"


class _Agent:
    """A process of `labhand.nodes.launching.launch_agent`."""

    def __init__(self, *words: str) -> None:
        python = Path(get_package_prefix(PACKAGE)) / "lib" / PACKAGE / "python"
        command = [str(python), "-m", "labhand.nodes.launching.launch_agent", *words]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def answer(self) -> Any:
        return self._parse(self._process.stdout.readline() if self._process.stdout else "")

    def last_answer(self, ending: str = "") -> Any:
        return self._parse(self._process.communicate(ending)[0])

    @staticmethod
    def _parse(line: str) -> Any:
        if not line:
            raise LabhandError("labhand's Python dependencies are missing; run ./labhand install in its checkout")
        answer = json.loads(line)
        if answer.get("error"):
            # An exception is the only way to make `ros2 launch` exit with a failure.
            raise LabhandError(answer["error"])
        return answer


def describe_launch(task: str) -> LaunchDescription:
    arguments = _Agent("arguments", task).last_answer()["arguments"]
    declared = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in arguments.items()
    ]
    # Declared last, the defaults hide nothing of a parameter file; in a group, they reach no other launch file.
    return LaunchDescription([GroupAction([OpaqueFunction(function=_start, args=[task, list(arguments)]), *declared])])


def _given(context: LaunchContext, task: str, names: list[str]) -> dict[str, str]:
    """A launch file that includes this one has arguments of its own. On the command line a stranger is a slip."""
    settings = context.launch_configurations
    if any(Path(word).name == f"{task}.launch.py" for word in sys.argv):
        names = [*names, *(word.partition(":=")[0] for word in context.argv)]
    given = {name: settings[name] for name in names if name in settings}
    pushed, own = settings.get("ros_namespace", "").strip("/"), given.get("namespace", "")
    if pushed and not own.startswith("/"):
        given["namespace"] = f"{pushed}/{own}".strip("/")
    return given


def _start(context: LaunchContext, task: str, names: list[str]) -> list[Any]:
    agent = _Agent("run", task, json.dumps(_given(context, task, names)))
    graph = agent.answer()
    running = {
        Node(
            package=PACKAGE,
            executable=node["program"],
            name=node["name"],
            namespace=f"/{graph['namespace'].strip('/')}",
            remappings=namespace_remappings(graph["namespace"]),
            parameters=[{name: ParameterValue(v, value_type=type(v)) for name, v in node["parameters"].items()}],
            additional_env=node["environment"],
            output="screen",
        ): node["name"]
        for node in graph["nodes"]
    }
    ended: list[tuple[str, int] | None] = []

    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        if event.action not in running:
            return []
        name = running.pop(event.action)
        ended.append(None if context.is_shutdown else (name, event.returncode))
        if not running:
            return [LogInfo(msg=agent.last_answer(json.dumps(ended[0]))["summary"])]
        # Only this graph ends. Another cell, or the user's own nodes, may share the launch.
        stop = EmitEvent(event=ShutdownProcess(process_matcher=running.__contains__))
        return [] if context.is_shutdown or ended[1:] else [stop]

    notes = [LogInfo(msg=note) for note in graph["notes"]]
    return [*notes, RegisterEventHandler(OnProcessExit(on_exit=on_exit)), *running]
