"""Starting MoveIt in a process that is not its own."""

import atexit
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from moveit.planning import MoveItPy
from rclpy.logging import LoggingSeverity, set_logger_level

from labhand.cell.model import CellModel
from labhand.errors import LabhandError
from labhand.nodes.launching.graph_node import namespace_remappings
from labhand.nodes.moveit.settings import parameter_file

_IGNORED_TOPICS = (
    "joint_states",
    "collision_object",
    "attached_collision_object",
    "planning_scene",
    "planning_scene_world",
)
"""A request says where the arm is and what is around it. Straight moves would not see an object from elsewhere."""


def start_moveit(model: CellModel, namespace: str) -> MoveItPy:
    """At most once in a process, as the end of one MoveIt crashes another.

    It keeps the wall clock, with which it cannot abort over `use_sim_time`.
    """
    remappings = {topic: f"moveit/ignored/{topic}" for topic in _IGNORED_TOPICS} | dict(namespace_remappings(namespace))
    handlers = {stop: signal.getsignal(stop) for stop in (signal.SIGINT, signal.SIGTERM)}
    with tempfile.TemporaryDirectory(prefix="labhand-") as scratch:
        # `config_dict` would be lost in a namespace.
        parameters, log = Path(scratch, "parameters.yaml"), Path(scratch, "log.txt")
        parameters.write_text(parameter_file(model), "utf-8")
        try:
            with _errors_into(log):
                moveit = MoveItPy("moveit", namespace, [str(parameters)], remappings=remappings)
        except RuntimeError as error:
            raise LabhandError(f"MoveIt did not start: {error}\n{log.read_text(errors='replace')}") from None
        finally:
            # rclcpp has taken the signals, and would swallow them.
            for stop, handler in handlers.items():
                signal.signal(stop, handler)
    # It would report each attempt that fails, though another follows.
    set_logger_level("", LoggingSeverity.FATAL)
    atexit.register(_end, moveit)
    return moveit


def _end(moveit: MoveItPy) -> None:
    """Its threads, which cannot be joined, would crash on DDS as that is torn down."""
    moveit.shutdown()
    time.sleep(0.2)
    # It unloads its plugins in the wrong order, and warns severely of that.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


@contextmanager
def _errors_into(log: Path) -> Iterator[None]:
    """A sound start prints a page, in which having no controller and no octomap are called errors."""
    stream = sys.stderr.fileno()
    with log.open("w") as file, os.fdopen(os.dup(stream)) as former:
        os.dup2(file.fileno(), stream)
        try:
            yield
        finally:
            os.dup2(former.fileno(), stream)
