"""`labhand cell`, `drivers`, `stop`, `reset` and `next`."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from labhand.cli.parsers import Commands, add_command
from labhand.errors import InputError, LabhandError
from labhand.resources import SHARE, built_in_or_file


def register(commands: Commands) -> None:
    parser = add_command(commands, "cell", _cell, "list the built-in cells, or copy one to begin your own")
    parser.add_argument("name", metavar="NAME", nargs="?", help="the cell to copy")
    parser.add_argument("file", metavar="FILE", nargs="?", type=Path, help="the new file; by default it is printed")
    for name, handler, summary in (
        ("drivers", _drivers, "run a real cell's drivers with no task, for your own programs to command"),
        ("stop", _stop, "stop a real cell's arms until they are reset; this is no emergency stop"),
        ("reset", _reset, "clear the faults of a real cell's arms; nothing moves"),
        ("next", _next_trial, "tell a task on a real cell that the next trial is set up"),
    ):
        parser = add_command(commands, name, handler, summary)
        parser.add_argument("cell", metavar="CELL", help="the cell file")
        parser.add_argument("--namespace", default="", help="the cell's ROS namespace, if it has one")


@contextmanager
def quiet_sdks() -> Iterator[TextIO]:
    """The SDKs print from C++. In here that goes to standard error, and the real standard output is yielded."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        try:
            yield output
        finally:
            os.dup2(output.fileno(), 1)


def end_on_signals() -> None:
    """So that the nodes are stopped in order."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def _cell(arguments: argparse.Namespace) -> None:
    if arguments.name is None:
        for path in sorted((SHARE / "config" / "cells").iterdir()):
            print(f"{path.stem:22}{path.read_text('utf-8').partition('.')[0].removeprefix('# ')}")
        return
    content = built_in_or_file("cell", arguments.name).read_bytes()
    if arguments.file is None:
        sys.stdout.buffer.write(content)
        return
    try:
        with arguments.file.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"cannot create {arguments.file}: {error.strerror}") from None


def _drivers(arguments: argparse.Namespace) -> None:
    from labhand.devices.catalogue import require_drivers
    from labhand.nodes.bring_up.hardware import hardware_job
    from labhand.nodes.launching.launcher import launch_devices

    job = hardware_job(arguments.cell, namespace=arguments.namespace)
    require_drivers(job.model.cell, arguments.cell)
    end_on_signals()
    print("Starting the drivers of REAL hardware; Ctrl-C ends them", file=sys.stderr)
    launch_devices(job)


def _stop(arguments: argparse.Namespace) -> None:
    from labhand.nodes.bring_up.hardware import hardware_job, trigger

    job = hardware_job(arguments.cell, namespace=arguments.namespace)
    replies = trigger(job, [f"{name}/stop" for name in job.model.arms])
    _show({name: replies.get(f"{name}/stop") for name in job.model.arms})


def _reset(arguments: argparse.Namespace) -> None:
    from labhand.nodes.bring_up.hardware import hardware_job, reset_arm

    job = hardware_job(arguments.cell, namespace=arguments.namespace)
    with quiet_sdks():
        replies = {name: reset_arm(job, name) for name in job.model.arms}
    _show(replies)


def _next_trial(arguments: argparse.Namespace) -> None:
    from labhand.nodes.bring_up.hardware import hardware_job, trigger

    job = hardware_job(arguments.cell, namespace=arguments.namespace)
    _show({"task": trigger(job, ["next_trial"]).get("next_trial")})


def _show(replies: Mapping[str, tuple[bool, str] | None]) -> None:
    failures = []
    for name, reply in replies.items():
        succeeded, message = reply or (
            False,
            "its node does not answer; is it running, with this ROS_DOMAIN_ID and --namespace?",
        )
        if succeeded:
            print(f"{name}: {message}")
        else:
            failures.append(f"{name}: {message}")
    if failures:
        raise LabhandError("; ".join(failures))
