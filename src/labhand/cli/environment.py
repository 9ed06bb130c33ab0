"""`labhand exec`."""

import argparse
import os

from labhand.errors import InputError


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "run a program that can import ROS and labhand's interfaces"
    parser = commands.add_parser("exec", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument("program", help="such as python, or colcon")
    parser.add_argument("words", metavar="argument", nargs=argparse.REMAINDER)
    parser.set_defaults(handler=execute)


def execute(arguments: argparse.Namespace) -> None:
    from labhand.nodes.launching.workspace import ros_environment

    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"} | ros_environment()
    try:
        os.execvpe(arguments.program, [arguments.program, *arguments.words], environment)
    except OSError as error:
        raise InputError(f"cannot run {arguments.program}: {error.strerror}") from None
