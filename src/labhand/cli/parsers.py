"""How every command is declared."""

import argparse
from collections.abc import Callable
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_command(
    commands: Commands, name: str, handler: Callable[[argparse.Namespace], None], summary: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=sentence(summary))
    parser.set_defaults(handler=handler)
    return parser


def add_group(commands: Commands, name: str, summary: str, metavar: str = "ACTION") -> Commands:
    parser = commands.add_parser(name, help=summary, description=sentence(summary))
    return parser.add_subparsers(required=True, metavar=metavar)


def sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."
