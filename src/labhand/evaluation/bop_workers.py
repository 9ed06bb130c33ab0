"""One job for each image of a data set, shared among processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeAlias, TypeVar

from labhand.errors import LabhandError

Progress: TypeAlias = Callable[[int, int], None]
"""Told how many jobs are done, and of how many."""

JOBS_PER_WORKER = 16
"""Starting a process costs more than it saves on fewer jobs than this."""

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


def run_jobs(
    work: Callable[[_Job], _Result], jobs: Sequence[_Job], workers: int, progress: Progress | None = None
) -> Iterator[_Result]:
    """Results in the order of the jobs."""
    workers = min(workers, len(jobs) // JOBS_PER_WORKER)
    report = progress or (lambda done, total: None)
    report(0, len(jobs))
    for done, result in enumerate(_in_processes(work, jobs, workers) if workers > 1 else map(work, jobs), 1):
        yield result
        report(done, len(jobs))


def _in_processes(work: Callable[[_Job], _Result], jobs: Sequence[_Job], workers: int) -> Iterator[_Result]:
    # The first job compiles the kernels here, once, and the workers then load them from disk.
    yield work(jobs[0])
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield from pool.map(work, jobs[1:])
    except BrokenProcessPool as error:
        raise LabhandError("a worker process died, probably for lack of memory: try fewer --workers") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, which stops its workers in order, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
