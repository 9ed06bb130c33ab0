"""A task's declared graph as a launch description, for the files in launch/. Imports none of labhand's dependencies."""

import json
import subprocess
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from labhand.errors import LabhandError

PACKAGE = "labhand_ros"


class _Agent:
    """A process of `labhand.nodes.launch_agent`."""

    def __init__(self, *words: str) -> None:
        python = Path(get_package_prefix(PACKAGE)) / "lib" / PACKAGE / "python"
        command = [str(python), "-m", "labhand.nodes.launch_agent", *words]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def answer(self) -> Any:
        return self._parse(self._process.stdout.readline() if self._process.stdout else "")

    def last_answer(self, cause: str = "") -> Any:
        return self._parse(self._process.communicate(cause)[0])

    @staticmethod
    def _parse(line: str) -> Any:
        if not line:
            raise LabhandError("labhand's Python dependencies are missing; run ./labhand --help once in its checkout")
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
    return LaunchDescription([*declared, OpaqueFunction(function=_start, args=[task, list(arguments)])])


def _start(context: LaunchContext, task: str, names: list[str]) -> list[Any]:
    agent = _Agent("run", task, json.dumps({name: context.launch_configurations[name] for name in names}))
    graph = agent.answer()
    running = {
        Node(
            package=PACKAGE,
            executable=node["program"],
            name=node["name"],
            parameters=[{name: ParameterValue(v, value_type=type(v)) for name, v in node["parameters"].items()}],
            additional_env=graph["environment"],
            output="screen",
        ): node["name"]
        for node in graph["nodes"]
    }
    causes: list[str] = []

    def on_exit(event: Any, context: LaunchContext) -> list[Any]:
        if event.action not in running:
            return []
        name = running.pop(event.action)
        causes.append(f"the {name} node ended with status {event.returncode}" if event.returncode else "")
        if not running:
            return [LogInfo(msg=agent.last_answer(causes[0])["summary"])]
        return [] if context.is_shutdown or causes[1:] else [Shutdown(reason=f"{name} ended")]

    notes = [LogInfo(msg=note) for note in graph["notes"]]
    return [*notes, RegisterEventHandler(OnProcessExit(on_exit=on_exit)), *running]
