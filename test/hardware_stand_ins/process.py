"""A stand-in robot in a process of its own, whose methods a test calls between its cycles."""

import itertools
import os
import subprocess
import sys
import time
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

_hosts = itertools.count(1)


def loopback_address():
    """The robots' ports are fixed, so each stand-in needs an address of its own."""
    return f"127.{1 + os.getpid() // 256 % 250}.{os.getpid() % 256}.{next(_hosts)}"


class Remote:
    def __init__(self, kind, environment=None, **arguments):
        self.address = loopback_address()
        self._pipe, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-m", __name__, str(theirs.fileno())]
            environment = os.environ | (environment or {})
            self._process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], cwd=Path(__file__).parents[1], env=environment
            )
        self._pipe.send((kind, self.address, arguments))
        self._pipe.recv()

    def __getattr__(self, method):
        def call(*arguments):
            self._pipe.send((method, arguments))
            return self._pipe.recv()

        return call

    def close(self):
        self._process.kill()
        self._process.wait()
        self._pipe.close()


def serve(pipe):
    kind, address, arguments = pipe.recv()
    module, name = kind.split(".")
    robot = getattr(import_module(f"{__package__}.{module}"), name)(address, **arguments)
    pipe.send(None)
    due = time.monotonic()
    while True:
        robot.cycle()
        due = max(due + robot.period, time.monotonic() - robot.period)
        while pipe.poll(max(due - time.monotonic(), 0)):
            method, arguments = pipe.recv()
            pipe.send(getattr(robot, method)(*arguments))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
