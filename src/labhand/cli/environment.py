"""`labhand exec`."""

import argparse
import os

from labhand.cli.parsers import Commands, add_command
from labhand.errors import InputError


def register(commands: Commands) -> None:
    summary = "run a program that can import ROS and labhand's interfaces"
    parser = add_command(commands, "exec", _execute, summary)
    parser.add_argument("program", help="such as python, or colcon")
    parser.add_argument("words", metavar="argument", nargs=argparse.REMAINDER)


def _execute(arguments: argparse.Namespace) -> None:
    from labhand.nodes.launching.workspace import ros_environment

    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"} | ros_environment()
    try:
        os.execvpe(arguments.program, [arguments.program, *arguments.words], environment)
    except OSError as error:
        raise InputError(f"cannot run {arguments.program}: {error.strerror}") from None
