"""Entry point. Command modules import the library inside their handlers, so that `--help` stays instant."""

import argparse
import atexit
import os
import sys
from collections.abc import Sequence

from labhand.cli import bop, calibrate, cloth, doctor, environment, fmb, hardware, moveit, pose, tasks
from labhand.errors import InputError, LabhandError
from labhand.garbage import skip_last_collection

COMMANDS = (tasks, pose, bop, cloth, fmb, calibrate, doctor, hardware, moveit, environment)


def main(argv: Sequence[str] | None = None) -> int:
    atexit.register(skip_last_collection)
    parser = argparse.ArgumentParser(prog="labhand", description="A ROS 2 manipulation stack for lab robots.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        module.register(commands)
    arguments, rest = parser.parse_known_args(argv)
    # argparse stops collecting name:=value at the first option.
    if rest and hasattr(arguments, "assignments") and not any(word.startswith("-") for word in rest):
        arguments.assignments += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        arguments.handler(arguments)
    except LabhandError as error:
        print(f"labhand: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:
        # Python would try the pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"labhand: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("labhand: interrupted", file=sys.stderr)
        return 130
    return 0
