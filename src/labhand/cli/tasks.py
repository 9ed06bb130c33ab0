"""`labhand run` and `labhand launch`."""

import argparse
import json
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from labhand.errors import InputError

if TYPE_CHECKING:
    from labhand.evaluation.results import RunFolder
    from labhand.jobs.job import Job


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    for name, handler, summary in (
        ("launch", launch, "run a task as a ROS 2 graph"),
        ("run", run, "run a task in one process, with no ROS"),
    ):
        parser = commands.add_parser(name, help=summary, description=summary.capitalize() + ".", add_help=False)
        parser.add_argument("task", metavar="TASK", nargs="?", default="", help="one of the tasks below")
        parser.add_argument("assignments", metavar="name:=value", nargs="*", help="the task's arguments")
        parser.add_argument("--json", action="store_true", help="print result.json on standard output")
        parser.add_argument("-h", "--help", "--show-args", nargs=0, action=_Help, help="show this help")
        parser.set_defaults(handler=handler)


class _Help(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, *_: object) -> None:
        from labhand.tasks.options import TASKS

        parser.print_help()
        for task in [namespace.task] if namespace.task in TASKS else TASKS:
            print(f"\n{task}:")
            for name, field in TASKS[task].model_fields.items():
                print(f"  {f'{name}:={field.default}':22}{field.description}")
        parser.exit()


def run(arguments: argparse.Namespace) -> None:
    job = _checked_job(arguments)
    from labhand.jobs.direct import run_directly

    folder = job.begin_run()
    with folder.recording_failure():
        run_directly(job, folder)
    _show(folder, arguments.json)


def launch(arguments: argparse.Namespace) -> None:
    job = _checked_job(arguments)
    from labhand.nodes.launcher import launch_graph

    _show(launch_graph(job), arguments.json)


def _checked_job(arguments: argparse.Namespace) -> "Job[Any]":
    from labhand.tasks.options import parse_options

    # A slip of the pen is reported before the slow imports.
    values = _parse_assignments(arguments.assignments)
    parse_options(arguments.task, values)
    from labhand.jobs.job import make_job

    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    job = make_job(arguments.task, values)
    for note in job.check():
        print(note, file=sys.stderr)
    return job


def _parse_assignments(assignments: Sequence[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for assignment in assignments:
        name, separator, value = assignment.partition(":=")
        if not separator:
            raise InputError(f"{assignment!r} is not of the form name:=value, as in seed:=3")
        if name in values:
            raise InputError(f"{name}:= is given twice")
        values[name] = value
    return values


def _show(folder: "RunFolder", as_json: bool) -> None:
    if as_json:
        print(json.dumps(folder.result))
    print(folder.summary, file=sys.stderr if as_json else sys.stdout)
