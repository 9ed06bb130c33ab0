"""A task runs in the simulator, and each question that it asks goes both to the library and to the node."""

import itertools
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import rclpy
from graph_support import running

from benchmarks.speed.inputs import SEED, write_part, write_sharper_cell
from labhand.jobs.direct import DirectRig
from labhand.jobs.job import make_job
from labhand.motion.request import PlanningError
from labhand.nodes.clients import skills as clients
from labhand.nodes.launching.domains import claim_private_domain
from labhand.nodes.runtime.host import Host

COLUMNS = "Input", "Skill", "Calls", "Library (ms)", "ROS action (ms)", "Slowest action (ms)"


def cases(folder):
    """Each has a title, a task, its arguments, and how many of the task's steps to take."""
    known = {"part": str(write_part(folder)), "count": 8}
    unknown, sharper = {"part": "unknown", "count": 6}, lambda name: {"cell": str(write_sharper_cell(folder, name))}
    yield "8 parts", "bin_picking", known, 4
    yield "8 parts, 10× pixels", "bin_picking", known | sharper("fr3_bin"), 4
    yield "8 parts, 16× triangles", "bin_picking", known | {"part": str(write_part(folder, 16))}, 4
    yield "80 parts", "bin_picking", known | {"count": 80}, 4
    yield "Unknown objects", "bin_picking", unknown, 3
    yield "Unknown objects, 10× pixels", "bin_picking", unknown | sharper("fr3_bin"), 3
    yield "Suction", "bin_picking", unknown | {"cell": "fr3_bin_suction"}, 3
    yield "Suction, 10× pixels", "bin_picking", unknown | sharper("fr3_bin_suction"), 3
    yield "Peg", "insertion", {}, 6
    yield "Peg, 10× pixels", "insertion", sharper("fmb"), 6
    yield "Cloth", "cloth_unfolding", {}, 4
    yield "Cloth, 10× pixels", "cloth_unfolding", sharper("cloth"), 4


class Twice:
    """Answers as the library does, having timed the node on the same question."""

    def __init__(self, library, client, seconds):
        self._library, self._client, self._seconds = library, client, seconds

    def __getattr__(self, method):
        def ask(*arguments, **keywords):
            # Some skills are asked only once in a trial, and the first call is the slowest.
            for _ in range(0 if self._seconds else 2):
                with suppress(PlanningError):
                    self._ask(method, *arguments, **keywords)
            return self._ask(method, *arguments, **keywords)

        return ask

    def _ask(self, method, *arguments, **keywords):
        began = time.perf_counter()
        with suppress(PlanningError):
            getattr(self._client, method)(*arguments, **keywords)
        between = time.perf_counter()
        try:
            return getattr(self._library, method)(*arguments, **keywords)
        finally:
            self._seconds.append((time.perf_counter() - between, between - began))


class TimedRig(DirectRig):
    def __init__(self, simulator, host, start):
        """`start` runs the node of that name."""
        super().__init__(simulator)
        self._host, self._start = host, start
        self.seconds = {}

    def robot(self, name):
        robot = super().robot(name)
        return replace(robot, planner=self._twice("planning", robot.planner, clients.RosPlanner))

    def segmenter(self):
        return self._twice("segmentation", super().segmenter(), clients.RosSegmenter)

    def pose_finder(self, parts):
        return self._twice("pose_estimation", super().pose_finder(parts), clients.RosPoseFinder)

    def grasp_selector(self, arm, parts, rests=None):
        client = partial(clients.RosGraspSelector, arm=arm)
        return self._twice("grasp_selection", super().grasp_selector(arm, parts, rests), client)

    def locator(self, parts):
        return self._twice("locating", super().locator(parts), clients.RosLocator)

    def cloth_selector(self, name):
        return self._twice("cloth_grasp_selection", super().cloth_selector(name), clients.RosClothSelector)

    def _twice(self, program, library, client):
        if program not in self.seconds:
            self._start(program)
        return Twice(library, client(self._host), self.seconds.setdefault(program, []))


@contextmanager
def _host():
    rclpy.init(domain_id=claim_private_domain())
    try:
        with closing(Host("benchmark")) as host:
            yield host
    finally:
        rclpy.shutdown()


def measure(title, task, arguments, steps):
    arguments = arguments | {"seed": SEED}
    job = make_job(task, arguments)
    with _host() as host, closing(job.simulator()) as simulator, ExitStack() as nodes:
        graph = SimpleNamespace(domain=host.domain)
        rig = TimedRig(simulator, host, lambda name: nodes.enter_context(running(graph, name, task=task, **arguments)))
        play = job.player(rig)
        simulator.reset(SEED)
        list(itertools.islice(play(SEED), steps))
    for program, seconds in rig.seconds.items():
        if seconds:
            times = [*np.median(seconds, axis=0), max(action for _, action in seconds)]
            yield title, program, len(seconds), *(f"{1000 * t:.0f}" for t in times)
