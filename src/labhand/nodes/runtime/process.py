"""A node's process, from its start to its end."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

import rclpy
from rclpy.signals import SignalHandlerOptions

from labhand.errors import LabhandError
from labhand.nodes.launching.domains import THIS_HOST_ONLY
from labhand.nodes.launching.supervision import leave_last_words
from labhand.nodes.runtime.host import Host
from labhand.resources import SHARE

_STOPS = (signal.SIGINT, signal.SIGTERM)


def main(program: str) -> None:
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(SHARE / "config" / "fastdds.xml"))
    with ExitStack() as stack:
        try:
            host = _connect(program, stack)
            for stop in _STOPS:
                signal.signal(stop, _interrupt_once)
            import_module(f"labhand.nodes.programs.{program}").run(host)
        except (LabhandError, OSError) as error:
            if not leave_last_words(str(error)):
                print(f"{program}: {error}", file=sys.stderr)
            sys.exit(1)
        finally:
            _ignore_stops()


def _connect(program: str, stack: ExitStack) -> Host:
    """Only a real cell's nodes may leave this host, and a node must be up before it can read which it is."""
    wider = {name: os.environ.get(name, "") for name in THIS_HOST_ONLY}
    os.environ.update(THIS_HOST_ONLY)
    host = stack.enter_context(_hosting(program))
    if wider == THIS_HOST_ONLY or host.job.options.backend != "real":
        return host
    stack.close()
    os.environ.update(wider)
    return stack.enter_context(_hosting(program))


@contextmanager
def _hosting(program: str) -> Iterator[Host]:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    host = Host(program)
    try:
        yield host
    finally:
        host.close()
        rclpy.shutdown()


def _ignore_stops() -> None:
    for stop in _STOPS:
        signal.signal(stop, signal.SIG_IGN)


def _interrupt_once(*_: object) -> None:
    _ignore_stops()
    raise KeyboardInterrupt
