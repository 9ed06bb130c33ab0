"""A collision-free path between two configurations, by OMPL's RRT-Connect."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from ompl import base, geometric, util

from labhand.geometry.arrays import Floats
from labhand.motion.collision import Checker
from labhand.motion.request import PlanRequest

MAX_ITERATIONS = 3000
"""A count and not a time, so that a seed gives the same path on a slow machine."""


@dataclass(frozen=True, eq=False)
class Transit:
    """One free move of a request, between two configurations that keep more than `margin` from everything."""

    request: PlanRequest
    start: Floats
    goal: Floats
    lower: Floats
    upper: Floats
    checker: Checker
    margin: float

    @property
    def window(self) -> tuple[Floats, Floats]:
        """Half a turn around the two ends is room enough, and keeps joints that can turn twice from doing so."""
        low, high = np.minimum(self.start, self.goal), np.maximum(self.start, self.goal)
        return np.clip(self.lower, low - np.pi, low), np.clip(self.upper, high, high + np.pi)

    def is_free(self, path: Floats) -> bool:
        """Along the straight lines through these configurations."""
        return self.checker.is_free(path, self.margin)


Search: TypeAlias = Callable[[Transit], Floats]
"""Returns the waypoints of a path that `is_free`, ends included, or none."""


def find_path(transit: Transit) -> Floats:
    start, goal, is_free = transit.start, transit.goal, transit.is_free
    direct = np.array([start, goal])
    if is_free(direct):
        return direct
    # OMPL complains of being seeded twice, but does reseed the generators that it makes afterwards.
    util.setLogLevel(util.LogLevel.LOG_NONE)
    util.RNG.setSeed(1)
    size = len(start)
    bounds = base.RealVectorBounds(size)
    bounds.low, bounds.high = (ends.tolist() for ends in transit.window)
    space = base.RealVectorStateSpace(size)
    space.setBounds(bounds)
    information = base.SpaceInformation(space)

    class WholeMotions(base.MotionValidator):  # type: ignore[misc]
        def checkMotion(self, first: Any, second: Any) -> bool:
            return is_free(np.array([first[0:size], second[0:size]]))

    information.setStateValidityChecker(lambda state: is_free(np.array([state[0:size]])))
    information.setMotionValidator(WholeMotions(information))
    information.setup()
    ends = [space.allocState(), space.allocState()]
    ends[0][0:size], ends[1][0:size] = start.tolist(), goal.tolist()
    problem = base.ProblemDefinition(information)
    problem.setStartAndGoalStates(*ends)
    planner = geometric.RRTConnect(information)
    planner.setRange(0.6)
    planner.setProblemDefinition(problem)
    planner.setup()
    iterations = itertools.count()
    planner.solve(base.PlannerTerminationCondition(lambda: next(iterations) > MAX_ITERATIONS))
    if not problem.hasExactSolution():
        return direct[:0]
    path = problem.getSolutionPath()
    simplifier = geometric.PathSimplifier(information)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, 30, 10)
    return skip_waypoints(np.array([path.getState(i)[0:size] for i in range(path.getStateCount())]), is_free)


def skip_waypoints(path: Floats, is_free: Callable[[Floats], bool]) -> Floats:
    """Every corner costs time, so go from each waypoint to the last one in sight."""
    kept = [0]
    while (here := kept[-1]) < len(path) - 1:
        kept.append(next((i for i in range(len(path) - 1, here + 1, -1) if is_free(path[[here, i]])), here + 1))
    return path[kept]
