"""OMPL's RRT-Connect."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from ompl import base, geometric, util

from labhand.geometry.arrays import Floats

MAX_ITERATIONS = 3000
"""A count and not a time, so that a seed gives the same path on a slow machine."""


def rrt_connect(
    start: Floats, goal: Floats, window: tuple[Floats, Floats], is_free: Callable[[Floats], bool]
) -> Floats:
    """Waypoints from `start` to `goal`, or none."""
    # OMPL complains of being seeded twice, but does reseed the generators that it makes afterwards.
    util.setLogLevel(util.LogLevel.LOG_NONE)
    util.RNG.setSeed(1)
    size = len(start)
    bounds = base.RealVectorBounds(size)
    bounds.low, bounds.high = (ends.tolist() for ends in window)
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
        return np.empty((0, size))
    path = problem.getSolutionPath()
    simplifier = geometric.PathSimplifier(information)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, 20, 8)
    return np.array([path.getState(i)[0:size] for i in range(path.getStateCount())])
