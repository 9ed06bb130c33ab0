"""A collision-free path between two configurations, with few and wide corners."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from labhand.geometry.arrays import Floats
from labhand.motion.collision import Checker
from labhand.motion.request import PlanRequest

LONGEST_DETOUR = 1.25
_PUSHES = (1.0, 1.15, 1.3, 1.5, 1.75, 2.0)
_SHARES = np.linspace(0, 1, 7)
_ROUNDING = np.column_stack([(1 - _SHARES) ** 2, 1 + 2 * _SHARES * (1 - _SHARES), _SHARES**2]) / 2
"""From three waypoints to points on the parabola that overlapping legs follow."""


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
    direct = np.array([transit.start, transit.goal])
    if transit.is_free(direct):
        return direct
    # MoveIt brings another version of OMPL, and one process must not load both.
    from labhand.motion.rrt_connect import rrt_connect

    path = rrt_connect(transit.start, transit.goal, transit.window, transit.is_free)
    return quickened(path, transit) if len(path) else path


def quickened(path: Floats, transit: Transit) -> Floats:
    """Every corner costs time, and most of all one so near an obstacle that the arm must stop at it."""
    kept = [0]
    while (here := kept[-1]) < len(path) - 1:
        in_sight = (i for i in range(len(path) - 1, here + 1, -1) if transit.is_free(path[[here, i]]))
        kept.append(next(in_sight, here + 1))
    corners, done = list(path[kept]), 0
    while done < len(corners) - 2:
        for end in range(min(done + 4, len(corners) - 1), done + 1, -1):
            if (corner := _wide_corner(np.array(corners[done : end + 1]), transit)) is not None:
                corners[done + 1 : end] = [corner]
                break
        done += 1
    return np.array(corners)


def _wide_corner(path: Floats, transit: Transit) -> Floats | None:
    """One corner in place of all the path's, far enough out to be rounded from the middle of one leg to the next's."""
    first, last = path[0], path[-1]
    inner, chord = path[1:-1].mean(axis=0), last - first
    foot = first + chord * np.clip((inner - first) @ chord / (chord @ chord + 1e-12), 0.25, 0.75)
    for push in _PUSHES:
        corner = np.clip(foot + push * (inner - foot), *transit.window)
        legs = np.array([first, corner, last])
        if _length(legs) > LONGEST_DETOUR * _length(path):
            break
        arc = _ROUNDING @ legs
        if transit.is_free(arc[len(arc) // 2]) and transit.is_free(arc) and transit.is_free(legs):
            return np.asarray(corner)
    return None


def _length(path: Floats) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
