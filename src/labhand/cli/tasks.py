"""`labhand run` and `labhand launch`."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from labhand.cli.parsers import Commands, sentence
from labhand.errors import InputError

if TYPE_CHECKING:
    from labhand.evaluation.results import RunFolder
    from labhand.jobs.job import Job


def register(commands: Commands) -> None:
    for name, handler, summary in (
        ("launch", launch, "run a task as a ROS 2 graph"),
        ("run", run, "run a task in one process, with no ROS"),
    ):
        parser = commands.add_parser(name, help=summary, description=sentence(summary), add_help=False)
        parser.add_argument("task", metavar="TASK", nargs="?", default="", help="one of the tasks below")
        parser.add_argument("assignments", metavar="name:=value", nargs="*", help="the task's arguments")
        parser.add_argument("--json", action="store_true", help="print result.json on standard output")
        parser.add_argument("-h", "--help", "--show-args", nargs=0, action=_Help, help="show this help")
        parser.set_defaults(handler=handler)


class _Help(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, *_: object) -> None:
        from labhand.nodes.launching.arguments import describe_arguments
        from labhand.tasks.options import TASKS

        parser.print_help()
        for task in [namespace.task] if namespace.task in TASKS else TASKS:
            print(f"\n{task}:")
            for name, (default, meaning) in describe_arguments(task).items():
                print(f"  {f'{name}:={default}':22}{meaning}")
        parser.exit()


def run(arguments: argparse.Namespace) -> None:
    job = _checked_job(arguments)
    options = job.options
    if options.backend != "sim" and not options.bag:
        raise InputError(f"backend:={options.backend} needs nodes of its own; use `labhand launch`")
    for name in ("record", "rviz", "view"):
        if getattr(options, name):
            raise InputError(f"{name}:=true needs the graph's topics; use `labhand launch`")
    play = _replay(job) if options.bag else _simulation(job)
    folder = job.begin_run()
    with folder.recording_failure():
        play(folder)
    _show(folder, arguments.json)


def _simulation(job: "Job[Any]") -> Callable[["RunFolder"], None]:
    from labhand.jobs.direct import run_directly
    from labhand.nodes.launching.domains import graph_environment
    from labhand.nodes.launching.planners import make_search

    if job.options.planner == "moveit":
        os.environ.update(graph_environment("sim"))
    return partial(run_directly, job, search=make_search(job))


def _replay(job: "Job[Any]") -> Callable[["RunFolder"], None]:
    from labhand.jobs.direct import DirectPerception
    from labhand.jobs.recordings import open_bag
    from labhand.jobs.replay import replay

    return partial(replay, job, DirectPerception(job.model), open_bag(job))


def launch(arguments: argparse.Namespace) -> None:
    job = _checked_job(arguments)
    from labhand.nodes.launching.launcher import launch_graph

    _show(launch_graph(job), arguments.json)


def _checked_job(arguments: argparse.Namespace) -> "Job[Any]":
    from labhand.nodes.launching.arguments import resolve_arguments

    # A slip of the pen is reported before the slow imports.
    values = resolve_arguments(arguments.task, _parse_assignments(arguments.assignments))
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
