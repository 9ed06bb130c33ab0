"""labhand's side of `ros2 launch`, which runs on the system's Python and cannot import labhand's dependencies.

Each answer is one line of JSON. `arguments TASK` lists a task's arguments. `run TASK JSON` checks them, begins the
run and declares its graph; once its input closes, it ends the run, for the cause that was written there.
"""

import dataclasses
import json
import signal
import sys
from typing import Any

from labhand.errors import LabhandError
from labhand.tasks.options import TASKS


def _answer(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)


def _run(task: str, arguments: dict[str, str]) -> None:
    from labhand.evaluation.results import RunFolder
    from labhand.jobs.job import make_job
    from labhand.nodes.graph import check_graph, declare_graph, graph_environment

    job = make_job(task, arguments)
    notes, environment = job.check(), graph_environment(job.options.backend)
    check_graph(job)
    path = job.begin_run().path
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    nodes = [dataclasses.asdict(node) for node in declare_graph(job, str(path))]
    _answer(nodes=nodes, environment=environment, notes=[*notes, f"ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']}"])
    cause = sys.stdin.read()
    folder = RunFolder(path)
    if folder.result["status"] != "finished":
        own_account = folder.result["error"] not in (None, "interrupted")
        folder.finish(folder.result["error"] if own_account else cause or "interrupted")
    _answer(summary=folder.summary, error=folder.result["error"])


if __name__ == "__main__":
    try:
        if sys.argv[1] == "arguments":
            fields = TASKS[sys.argv[2]].model_fields
            _answer(arguments={name: [str(field.default), field.description] for name, field in fields.items()})
        else:
            _run(sys.argv[2], json.loads(sys.argv[3]))
    except LabhandError as error:
        _answer(error=str(error))
