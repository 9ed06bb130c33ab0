"""`labhand moveit`."""

import argparse

from labhand.cli.parsers import Commands, add_command


def register(commands: Commands) -> None:
    summary = "print a cell as a parameter file for MoveIt programs of your own"
    parser = add_command(commands, "moveit", _show, summary)
    parser.add_argument("cell", help="a built-in cell, or the path of a cell file")


def _show(arguments: argparse.Namespace) -> None:
    from labhand.cell.model import load_cell
    from labhand.nodes.moveit.settings import parameter_file

    print(parameter_file(load_cell(arguments.cell)))
