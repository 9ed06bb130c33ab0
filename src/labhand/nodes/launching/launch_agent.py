"""labhand's side of `ros2 launch`, which runs on the system's Python and cannot import labhand's dependencies.

Each answer is one line of JSON. `arguments TASK` lists a task's arguments. `run TASK JSON` checks them, begins the
run and declares its graph. Once its input closes it ends the run; the input names the node that ended first, and how.
"""

import dataclasses
import json
import os
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from labhand.errors import LabhandError
from labhand.nodes.launching.arguments import describe_arguments, resolve_arguments
from labhand.nodes.launching.domains import THIS_HOST_ONLY, graph_environment
from labhand.nodes.launching.supervision import cause_of_end, free_shared_memory, supervised
from labhand.tasks.options import parse_options
from labhand.tasks.options.common import TaskOptions

DEFAULTS = {"planner": "moveit"}
DISCOVERY = 3.0
"""Seconds to listen for a robot, most of which pass in checking the job."""


def _answer(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


def _environment(options: TaskOptions) -> dict[str, str]:
    """A graph joins the user's other nodes, unless it would feed them a bag's joints or a second robot's."""
    settled = options.backend in ("real", "isaac") or os.environ.get("ROS_DOMAIN_ID")
    apart = not settled and (options.bag or _has_robot(options.namespace))
    return graph_environment(options.backend, None if apart else options.namespace)


def _has_robot(namespace: str) -> bool:
    import rclpy

    os.environ.update(THIS_HOST_ONLY)
    context = rclpy.Context()
    context.init(initialize_logging=False)
    node = rclpy.create_node("_labhand", namespace=namespace, context=context, enable_rosout=False)
    deadline = time.monotonic() + DISCOVERY
    while not (found := bool(node.count_publishers("joint_states"))) and time.monotonic() < deadline:
        time.sleep(0.05)
    node.destroy_node()
    context.shutdown()
    return found


def _run(task: str, arguments: dict[str, str]) -> None:
    values = resolve_arguments(task, arguments, DEFAULTS)
    with ThreadPoolExecutor() as background:
        environment = background.submit(_environment, parse_options(task, values))
        from labhand.evaluation.results import RunFolder
        from labhand.jobs.job import make_job
        from labhand.nodes.launching.graph import TASK_NODE, check_graph, declare_graph

        job = make_job(task, values)
        check_graph(job)
        notes, shared = job.check(), environment.result()
    path = job.begin_run().path
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    with tempfile.TemporaryDirectory(prefix="labhand-") as scratch:
        nodes = [
            dataclasses.asdict(node) | {"environment": shared | supervised(Path(scratch), node.name)}
            for node in declare_graph(job, str(path))
        ]
        notes.append(f"Starting {len(nodes)} nodes with ROS_DOMAIN_ID={shared['ROS_DOMAIN_ID']}")
        _answer(nodes=nodes, namespace=job.options.namespace, notes=notes)
        node, status = json.loads(sys.stdin.read() or "null") or (TASK_NODE, 0)
        cause = cause_of_end(Path(scratch), node, status) if status or node != TASK_NODE else "interrupted"
    if status < 0:
        free_shared_memory()
    folder = RunFolder(path)
    if folder.result["status"] != "finished":
        folder.finish(cause)
    _answer(summary=folder.summary, error=None if cause == "interrupted" else folder.result["error"])


if __name__ == "__main__":
    try:
        if sys.argv[1] == "arguments":
            described = describe_arguments(sys.argv[2]).items()
            _answer(arguments={name: [DEFAULTS.get(name, value), text] for name, (value, text) in described})
        else:
            _run(sys.argv[2], json.loads(sys.argv[3]))
    except LabhandError as error:
        _answer(error=str(error))
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit(1)
