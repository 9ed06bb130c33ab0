"""`labhand launch`: starts a graph's processes, and ends them all when one ends. Imports no ROS."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from labhand.devices.packing import unpack
from labhand.errors import LabhandError
from labhand.evaluation.results import RunFolder
from labhand.jobs.job import Job
from labhand.nodes.launching.domains import graph_environment
from labhand.nodes.launching.graph import check_graph, declare_devices, declare_graph, node_parameters
from labhand.nodes.launching.graph_node import GraphNode, namespace_remappings
from labhand.nodes.launching.supervision import cause_of_end, free_shared_memory, supervised
from labhand.nodes.launching.workspace import ros_environment

GRACE = 5.0
"""Seconds that a node has to end by itself."""


def launch_graph(job: Job[Any]) -> RunFolder:
    check_graph(job)
    environment = _environment(job)
    path = job.begin_run().path
    nodes = declare_graph(job, str(path))
    print(f"Starting {len(nodes)} nodes with ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']}", file=sys.stderr)
    cause: str | None = "interrupted"
    try:
        cause = _run_nodes(nodes, environment)
    finally:
        folder = RunFolder(path)
        if folder.result["status"] != "finished":
            folder.finish(cause or "the task ended early")
            print(folder.summary, file=sys.stderr)
    if folder.result["error"]:
        raise LabhandError(folder.result["error"])
    return folder


def launch_devices(job: Job[Any]) -> None:
    """Until one of them ends, or the user has had enough."""
    if cause := _run_nodes(declare_devices(job), _environment(job)):
        raise LabhandError(cause)


def consult(job: Job[Any], program: str, arguments: Mapping[str, Any], *, with_devices: bool = False) -> dict[str, Any]:
    """Run one node to its end, and return its answer. This is how a command, which imports no ROS, reaches a graph."""
    with tempfile.TemporaryDirectory(prefix="labhand-") as scratch:
        answer = Path(scratch) / "answer"
        parameters = {**node_parameters(job), **arguments, "answer": str(answer)}
        nodes = [GraphNode(program, program, parameters), *(declare_devices(job) if with_devices else [])]
        if (cause := _run_nodes(nodes, _environment(job))) or not answer.exists():
            raise LabhandError(cause or "interrupted")
        return unpack(answer.read_bytes())


def _environment(job: Job[Any]) -> dict[str, str]:
    real = job.options.backend == "real"
    return ros_environment() | graph_environment(job.options.backend, job.options.namespace if real else None)


def _run_nodes(nodes: Sequence[GraphNode], environment: dict[str, str]) -> str | None:
    """Until any node ends. Returns why, unless it is the first at its proper end."""
    processes: dict[str, subprocess.Popen[bytes]] = {}
    with tempfile.TemporaryDirectory(prefix="labhand-") as scratch:
        try:
            for node in nodes:
                processes[node.name] = _start(node, Path(scratch), environment)
            return _first_to_end(processes, Path(scratch))
        finally:
            _stop(processes.values())
            if any(process.returncode < 0 for process in processes.values()):
                free_shared_memory()


def _start(node: GraphNode, scratch: Path, environment: dict[str, str]) -> "subprocess.Popen[bytes]":
    parameters = scratch / f"{node.name}.yaml"
    parameters.write_text(json.dumps({"/**": {"ros__parameters": node.parameters}}, ensure_ascii=False), "utf-8")
    namespace = node.parameters["namespace"].strip("/")
    rules = [("__node", node.name), ("__ns", f"/{namespace}"), *namespace_remappings(namespace)]
    ros_arguments = [word for name, new in rules for word in ("-r", f"{name}:={new}")]
    ros_arguments += ["--params-file", str(parameters), "--disable-external-lib-logs"]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "labhand.nodes", node.program, "--ros-args", *ros_arguments],
        env=environment | supervised(scratch, node.name),
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        # Ctrl-C reaches only the launcher, which stops the nodes in order.
        start_new_session=True,
    )


def _first_to_end(processes: dict[str, "subprocess.Popen[bytes]"], scratch: Path) -> str | None:
    while True:
        # A node's death may fail the task, so the task is asked last.
        for name, process in reversed(processes.items()):
            if (status := process.poll()) is None:
                continue
            return None if name == next(iter(processes)) and status == 0 else cause_of_end(scratch, name, status)
        time.sleep(0.01)


def _stop(processes: Iterable["subprocess.Popen[bytes]"]) -> None:
    """The task goes first, while the arm is still there to take its cancellation."""
    handlers = {stop: signal.signal(stop, signal.SIG_IGN) for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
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
    for stop, handler in handlers.items():
        signal.signal(stop, handler)
