"""`labhand launch`: starts a graph's processes, and ends them all when one ends. Imports no ROS."""

import ctypes
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from labhand.errors import LabhandError
from labhand.evaluation.results import RunFolder
from labhand.jobs.job import Job
from labhand.nodes.graph import TASK_NODE, GraphNode, declare_graph, graph_environment
from labhand.nodes.workspace import ros_environment

GRACE = 5.0
"""Seconds that a node has to end by itself."""
_PR_SET_PDEATHSIG = 1


def launch_graph(job: Job[Any]) -> RunFolder:
    environment = ros_environment() | graph_environment()
    path = job.begin_run().path
    nodes = declare_graph(job, str(path))
    print(f"Starting {len(nodes)} nodes with ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']}", file=sys.stderr)
    processes: dict[str, subprocess.Popen[bytes]] = {}
    cause: str | None = "interrupted"
    with tempfile.TemporaryDirectory(prefix="labhand-") as scratch:
        try:
            for node in nodes:
                processes[node.name] = _start(node, Path(scratch), environment)
            cause = _first_to_end(processes, Path(scratch))
        finally:
            _stop(processes.values())
            folder = RunFolder(path)
            if folder.result["status"] != "finished":
                folder.finish(cause or "the task ended early")
                print(folder.summary, file=sys.stderr)
    if folder.result["error"]:
        raise LabhandError(folder.result["error"])
    return folder


def _start(node: GraphNode, scratch: Path, environment: dict[str, str]) -> "subprocess.Popen[bytes]":
    parameters = scratch / f"{node.name}.yaml"
    parameters.write_text(json.dumps({"/**": {"ros__parameters": node.parameters}}, ensure_ascii=False), "utf-8")
    ros_arguments = ["-r", f"__node:={node.name}", "--params-file", str(parameters), "--disable-external-lib-logs"]
    prctl = ctypes.CDLL(None).prctl
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "labhand.nodes", node.program, "--ros-args", *ros_arguments],
        env=environment | {"LABHAND_LAST_WORDS": str(scratch / f"{node.name}.txt")},
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        # Ctrl-C reaches only the launcher, which stops the nodes in order. If it is killed, the kernel does.
        start_new_session=True,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
    )


def _first_to_end(processes: dict[str, "subprocess.Popen[bytes]"], scratch: Path) -> str | None:
    """Wait for a node to end. Returns why, unless it is the task at its proper end."""
    while True:
        # A node's death may fail the task, so the task is asked last.
        for name, process in reversed(processes.items()):
            if (status := process.poll()) is None:
                continue
            if (last_words := scratch / f"{name}.txt").exists():
                return last_words.read_text("utf-8")
            if name == TASK_NODE and status == 0:
                return None
            how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
            return f"the {name} node {how}"
        time.sleep(0.01)


def _stop(processes: Iterable["subprocess.Popen[bytes]"]) -> None:
    """The task goes first, while the arm is still there to take its cancellation."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    ordered = list(processes)
    for group in (ordered[:1], ordered[1:]):
        for process in group:
            process.terminate()
        deadline = time.monotonic() + GRACE
        for process in group:
            try:
                process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
