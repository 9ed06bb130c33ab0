"""Entry point. Command modules import the library inside their handlers, so that `--help` stays instant."""

import argparse
import sys
from collections.abc import Sequence

from labhand.errors import InputError, LabhandError

COMMANDS = ()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="labhand", description="A ROS 2 manipulation stack for lab robots.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        module.register(commands)
    arguments = parser.parse_args(argv)
    try:
        arguments.handler(arguments)
    except LabhandError as error:
        print(f"labhand: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("labhand: interrupted", file=sys.stderr)
        return 130
    return 0
