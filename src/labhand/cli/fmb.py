"""`labhand fmb export`."""

import argparse
from pathlib import Path


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    actions = commands.add_parser("fmb", help="the parts of the insertion task").add_subparsers(
        required=True, metavar="ACTION"
    )
    summary = "write the pegs, boards, regrasp fixture and built-in assembly as STL in millimetres, for printing"
    parser = actions.add_parser("export", help=summary, description=summary)
    parser.add_argument("folder", type=Path, help="where to write them; no file in it is replaced")
    parser.add_argument("--clearance", default="0.0015", help="metres a side between pegs and holes (0.0015)")
    parser.add_argument("--cell", default="fmb", help="the cell whose regrasp fixture to write (fmb)")
    parser.set_defaults(handler=export)


def export(arguments: argparse.Namespace) -> None:
    from labhand.jobs.insertion.job import InsertionJob
    from labhand.tasks.insertion.printing import printable_parts, write_for_printing
    from labhand.tasks.options.insertion import InsertionOptions

    options = InsertionOptions.checked({"clearance": arguments.clearance, "cell": arguments.cell}, "fmb export")
    job = InsertionJob("insertion", options)
    parts = printable_parts(job.model, job.settings.cradle, options.clearance)
    write_for_printing(parts, arguments.folder)
    print(f"Wrote {len(parts)} parts to {arguments.folder}, in millimetres")
