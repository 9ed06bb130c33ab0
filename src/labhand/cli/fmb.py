"""`labhand fmb export`."""

import argparse
from pathlib import Path

from labhand.cli.parsers import Commands, add_command, add_group


def register(commands: Commands) -> None:
    actions = add_group(commands, "fmb", "the parts of the insertion task")
    summary = "write the pegs, boards, regrasp fixture and built-in assembly as STL in millimetres, for printing"
    parser = add_command(actions, "export", _export, summary)
    parser.add_argument("folder", type=Path, help="where to write them; no file in it is replaced")
    parser.add_argument("--clearance", default="0.0015", help="metres a side between pegs and holes (default: 0.0015)")
    parser.add_argument("--cell", default="fmb", help="the cell whose regrasp fixture to write (default: fmb)")


def _export(arguments: argparse.Namespace) -> None:
    from labhand.jobs.insertion.job import InsertionJob
    from labhand.tasks.insertion.printing import printable_parts, write_for_printing
    from labhand.tasks.options.insertion import InsertionOptions

    options = InsertionOptions.checked({"clearance": arguments.clearance, "cell": arguments.cell}, "fmb export")
    job = InsertionJob("insertion", options)
    parts = printable_parts(job.model, job.settings.cradle, options.clearance)
    write_for_printing(parts, arguments.folder)
    print(f"Wrote {len(parts)} parts to {arguments.folder}, in millimetres")
