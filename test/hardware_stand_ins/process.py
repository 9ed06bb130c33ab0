"""A stand-in robot in a process of its own, whose methods a test calls between its cycles."""

import itertools
import json
import os
import subprocess
import sys
import time
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

_hosts = itertools.count(1)


def send(pipe, value):
    pipe.send_bytes(json.dumps(value, default=lambda array: {"array": array.tolist()}).encode())


def receive(pipe):
    return json.loads(pipe.recv_bytes(), object_hook=lambda item: np.array(item["array"]) if "array" in item else item)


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
        send(self._pipe, (kind, self.address, arguments))
        receive(self._pipe)

    def __getattr__(self, method):
        def call(*arguments):
            send(self._pipe, (method, arguments))
            return receive(self._pipe)

        return call

    def close(self):
        self._process.kill()
        self._process.wait()
        self._pipe.close()


def serve(pipe):
    kind, address, arguments = receive(pipe)
    module, _, name = kind.rpartition(".")
    robot = getattr(import_module(module), name)(address, **arguments)
    send(pipe, None)
    due = time.monotonic()
    while True:
        robot.cycle()
        due = max(due + robot.period, time.monotonic() - robot.period)
        while pipe.poll(max(due - time.monotonic(), 0)):
            method, arguments = receive(pipe)
            send(pipe, getattr(robot, method)(*arguments))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
