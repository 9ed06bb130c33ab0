"""Planning: inverse kinematics, straight lines, a search for free paths, timing, and a check of the timed motion."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.model import ArmModel, CellModel
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.motion.collision import CollisionModel
from labhand.motion.kinematics import Kinematics
from labhand.motion.request import Move, PlanningError, PlanRequest, Straight, ToJoints, ToPose
from labhand.motion.search import Search, Transit, find_path
from labhand.motion.timing import PERIOD, Leg, sample, schedule, slowed_to_fit
from labhand.motion.trajectory import Trajectory, check_trajectory
from labhand.validation import suggest

FREE_MARGIN = 0.015
"""The distance that free moves keep, unless they start or end closer."""
MAX_TCP_SPEED = 1.7
"""m/s: the Panda's limit, which is the lowest of the supported arms'."""
MAX_SEARCHES = 2
WRIST_SEEDS = (0, -2.1, 2.1)
"""Turns of the last joint from which inverse kinematics starts."""
SAME_GOAL, FLIP, JUMP = 0.2, 2.2, 0.2
"""Radians of any joint: between goals that are one; to a flipped elbow or wrist; between two points of a line."""
LINE_SHIFT, LINE_TURN, MAX_LINE_STEPS = 0.01, 0.05, 400
"""A straight move is tracked in steps of these metres and radians."""


@dataclass(frozen=True, eq=False)
class _Stretch:
    """One leg of the path before it is timed."""

    waypoints: Floats
    speed: float
    straight: bool
    margin: float


class MotionPlanner:
    def __init__(self, model: CellModel, search: Search = find_path) -> None:
        kinematics = Kinematics(model)
        self._model, self._search = model, search
        self._arms = {name: CollisionModel(kinematics, arm) for name, arm in model.arms.items()}

    def warm_up(self) -> None:
        """Load the kernels, and refuse a cell whose arms collide at home."""
        for name, collision in self._arms.items():
            X_world_tcp = collision.kinematics.poses(self._model.home)[collision.arm.tcp]
            try:
                self.plan(PlanRequest(name, self._model.home, [ToPose([X_world_tcp])]))
            except PlanningError as error:
                raise InputError(f"arms.{name}.home: {error}") from None

    def plan(self, request: PlanRequest) -> Trajectory:
        if request.arm not in self._arms:
            raise InputError(f"no arm {request.arm!r}; {suggest(request.arm, self._arms)}")
        if not request.moves:
            raise InputError("a plan needs at least one move")
        return _Query(self._model, self._arms[request.arm], request, self._search).solve()


class _Query:
    def __init__(self, model: CellModel, collision: CollisionModel, request: PlanRequest, search: Search) -> None:
        self._request, self._search = request, search
        self._arm: ArmModel = collision.arm
        self._moves, self._speed, self._clearance = request.moves, model.cell.speed, model.cell.clearance
        self._home = np.array(model.cell.arms[request.arm].home)
        self._X_world_base = model.cell.arms[request.arm].pose.matrix
        self._solver = collision.kinematics.solver(self._arm)
        configuration = collision.kinematics.configuration(request.start)
        self._start = configuration[collision.columns]
        self._in_contact = collision.checker(configuration, None, request.obstacles, reaching_in=True)
        self._in_transit = collision.checker(configuration, request.held, request.obstacles)

    def solve(self) -> Trajectory:
        first = self._in_contact if isinstance(self._moves[0], Straight) else self._in_transit
        distance, between = first.clearance(self._start, self._clearance)
        if distance <= 0:
            raise PlanningError("start_in_collision", f"the arm starts in collision ({between}); move it clear")
        return self._time(self._route(self._start, self._moves))

    def _route(self, start: Floats, moves: Sequence[Move]) -> list[_Stretch]:
        if not moves:
            return []
        move, rest = moves[0], moves[1:]
        if isinstance(move, Straight):
            line = self._line(start, move)
            return [line, *self._route(line.waypoints[-1], rest)]
        failure = PlanningError("unreachable", "the arm cannot reach the goal")
        speed = move.speed if isinstance(move, ToPose) and move.speed is not None else MAX_TCP_SPEED
        if not speed > 0:
            raise InputError("a move needs a speed above zero")
        searches = 0
        for goal in self._goals(start, move):
            try:
                distance, between = self._in_transit.clearance(goal, FREE_MARGIN)
                if distance < self._clearance:
                    raise PlanningError("goal_in_collision", f"at the goal, {between} collide")
                # What follows is cheap to try and rules out most goals, so it goes first.
                later = self._route(goal, rest)
                searches += 1
                return [*self._transit(start, goal, distance, speed), *later]
            except PlanningError as error:
                failure = error
            if searches == MAX_SEARCHES:
                break
        raise failure

    def _goals(self, start: Floats, move: ToJoints | ToPose) -> list[Floats]:
        """Configurations that end the move, first those that are quick to reach and far from the joint limits."""
        limits = self._arm.limits
        if isinstance(move, ToJoints):
            if move.positions.shape != start.shape:
                raise InputError(f"a joint goal for this arm has {len(start)} positions, not {len(move.positions)}")
            within_limits = ((limits.lower <= move.positions) & (move.positions <= limits.upper)).all()
            return [move.positions] if within_limits else []
        home_bearing = self._bearing(self._solver.forward(self._home))
        goals: list[Floats] = []
        for X in move.X_world_tcps:
            seeds = np.array([start, self._home, self._home, self._home])
            seeds[1:, 0] += math.remainder(self._bearing(X) - home_bearing, math.tau)
            seeds[1:, -1] += WRIST_SEEDS
            for path in (self._solver.track(X[None], seed) for seed in seeds):
                if path is None or any(np.abs(path[0] - goal).max() < SAME_GOAL for goal in goals):
                    continue
                # Flipping the elbow or wrist would sweep the arm through places where nobody expects it.
                if min(np.abs(path[0] - near)[1:-1].max() for near in (start, self._home)) < FLIP:
                    goals.append(path[0])

        def cost(q: Floats) -> float:
            cramped = max(0.3 - float(np.minimum(q - limits.lower, limits.upper - q).min()), 0)
            seconds = (np.abs(q - start) / limits.velocity).max()
            return float(seconds + 0.25 * np.linalg.norm(q - self._home)) + 3 * cramped

        return sorted(goals, key=cost)

    def _bearing(self, X_world_tcp: Transform) -> float:
        x, y, _ = self._X_world_base[:3, :3].T @ (X_world_tcp[:3, 3] - self._X_world_base[:3, 3])
        return math.atan2(y, x)

    def _line(self, start: Floats, move: Straight) -> _Stretch:
        if not move.speed > 0:
            raise InputError("a straight move needs a speed above zero")
        X = self._solver.forward(start)
        shift = move.X_world_tcp[:3, 3] - X[:3, 3]
        turn = Rotation.from_matrix(move.X_world_tcp[:3, :3] @ X[:3, :3].T).as_rotvec()
        steps = np.linalg.norm(shift) / LINE_SHIFT + np.linalg.norm(turn) / LINE_TURN
        if not steps < MAX_LINE_STEPS:
            raise PlanningError("unreachable", "the end of the straight move is out of reach")
        shares = np.linspace(0, 1, int(steps) + 3)[1:, None]
        poses = np.repeat(X[None], len(shares), axis=0)
        poses[:, :3, :3] = Rotation.from_rotvec(shares * turn).as_matrix() @ X[:3, :3]
        poses[:, :3, 3] += shares * shift
        tracked = self._solver.track(poses, start)
        path = np.vstack([start, start if tracked is None else tracked])
        if tracked is None or np.abs(np.diff(path, axis=0)).max() > JUMP:
            raise PlanningError("unreachable", "the straight move meets a joint limit or a singularity")
        # An arm that has come to rest a little too close may still back away.
        margin = min(self._clearance, 0.9 * self._in_contact.clearance(start, 2 * self._clearance)[0])
        distance, between = self._in_contact.clearance(path, margin)
        if distance < margin:
            raise PlanningError("path_in_collision", f"on the straight move, {between} collide")
        return _Stretch(path, min(move.speed, MAX_TCP_SPEED), straight=True, margin=margin)

    def _transit(self, start: Floats, goal: Floats, goal_clearance: float, speed: float) -> list[_Stretch]:
        distance, between = self._in_transit.clearance(start, FREE_MARGIN)
        if distance <= 0:
            raise PlanningError("path_in_collision", f"where the free move begins, {between} collide")
        margin = 0.9 * min(distance, goal_clearance)
        bounds = self._solver.lower, self._solver.upper
        path = self._search(Transit(self._request, start, goal, *bounds, self._in_transit, margin))
        if not len(path):
            raise PlanningError("no_path", "no free path leads to the goal")
        return [_Stretch(np.array(ends), min(speed, MAX_TCP_SPEED), False, margin) for ends in itertools.pairwise(path)]

    def _time(self, stretches: list[_Stretch]) -> Trajectory:
        full = self._arm.limits
        limits = dataclasses.replace(
            full, velocity=full.velocity * self._speed, acceleration=full.acceleration * self._speed
        )
        legs = [Leg(stretch.waypoints, limits, self._least_cruise(stretch)) for stretch in stretches]

        def is_free(stretch: _Stretch, path: Floats, share: float) -> bool:
            return (self._in_contact if stretch.straight else self._in_transit).is_free(path, share * stretch.margin)

        starts = schedule(legs, limits, lambda i, path: all(is_free(s, path, 0.7) for s in stretches[i : i + 2]))
        trajectory = sample(legs, starts, limits)
        for stretch, leg, start in zip(stretches, legs, starts, strict=True):
            during = np.abs(trajectory.times - PERIOD - start - leg.duration / 2) <= (leg.duration + PERIOD) / 2
            if not is_free(stretch, trajectory.positions[during], 0.25):
                raise PlanningError("path_in_collision", "the timed motion strays into a collision")
        trajectory = slowed_to_fit(trajectory, limits)
        check_trajectory(trajectory, limits, self._start)
        return trajectory

    def _least_cruise(self, stretch: _Stretch) -> float:
        waypoints = stretch.waypoints
        samples = waypoints[[0, -1]] if stretch.straight else np.linspace(waypoints[0], waypoints[-1], 9)
        steps = np.diff([self._solver.forward(q)[:3, 3] for q in samples], axis=0)
        return float(np.linalg.norm(steps, axis=1).max() * len(steps) / (stretch.speed * self._speed))
