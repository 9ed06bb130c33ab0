"""`labhand moveit`."""

import argparse


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    summary = "print a cell as a parameter file for MoveIt programs of your own"
    parser = commands.add_parser("moveit", help=summary, description=f"P{summary[1:]}.")
    parser.add_argument("cell", help="a built-in cell, or the path of a cell file")
    parser.set_defaults(handler=show)


def show(arguments: argparse.Namespace) -> None:
    from labhand.cell.model import load_cell
    from labhand.nodes.moveit.settings import parameter_file

    print(parameter_file(load_cell(arguments.cell)))
