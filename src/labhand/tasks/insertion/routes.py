"""Choosing a grasp for what comes after it: straight to the hole, or by way of the regrasp fixture."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull, RoundedBox, enclosing_hull, hull_distance
from labhand.geometry.prisms import Solid
from labhand.geometry.transforms import apply, from_xyz_rpy, invert, transform
from labhand.grasping.prismatic import Hold, holds_on
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.tasks.insertion.kit import Kit
from labhand.tasks.robot import Robot

SPEED = 0.3
HOVER = 0.022
FINGER_ROOM = 0.012
"""On each side of the part on the way in: the part is only known to within the camera's calibration."""
RELEASE_ROOM = 0.004
JOINT_ROOM = 0.1
SEAT_ROOM = 0.008
"""Between the gripper and what is built, for a piece that sits elsewhere in the hand than planned."""
STEEPEST_INSERTION = math.radians(46)
STEEPEST_APPROACH = math.radians(65)
MAX_HOLDS_PLANNED = 14
CRADLE_DROP = (0.003, 0.006)
"""How far above the groove, and above its stop, a peg is let go."""


@dataclass(frozen=True, eq=False)
class Pick:
    approach: Trajectory
    hold: Hold
    X_world_tcp: Transform


@dataclass(frozen=True, eq=False)
class Stopover:
    """On the regrasp fixture."""

    there: Trajectory
    away: Trajectory
    """To where the wrist camera sees the peg."""
    X_world_part: Transform


@dataclass(frozen=True, eq=False)
class Route:
    pick: Pick
    stopover: Stopover | None = None


def raised(X: Transform, height: float) -> Transform:
    return transform(None, (0, 0, height)) @ X


def backed_off(X_world_tcp: Transform, distance: float) -> Transform:
    return X_world_tcp @ transform(None, (0, 0, -distance))


class Router:
    """For one piece of a kit whose base has been found."""

    def __init__(self, robot: Robot, kit: Kit, index: int, X_world_base: Transform, cradle: str) -> None:
        self._robot, self._cradle, self.piece, self.X_world_base = robot, cradle, kit.pieces[index], X_world_base
        self._among_others = len(kit.pieces) > 1
        self._built = kit.built_before(index)
        self.ledges = self.piece.ledges(self._built)
        self._hull = enclosing_hull(self.piece.solid.mesh.vertices)
        self._holds = holds_on(self.piece.solid, robot.jaws)
        self._poses = np.array([hold.X_part_tcp for hold in self._holds]).reshape(-1, 4, 4)
        self._shapes: dict[float, list[RoundedBox]] = {}

    @property
    def hover_height(self) -> float:
        """Above the seat, with the piece clear of all that is built."""
        return max(solid.height for solid in self._built) - float(self.piece.X_base_seat[2, 3]) + HOVER

    @property
    def obstacles(self) -> list[Hull]:
        return [_box_around(solid).moved(self.X_world_base) for solid in self._built]

    def opening(self, hold: Hold) -> float:
        return min(hold.width + 2 * FINGER_ROOM, self._robot.jaws.max_width)

    def held(self, X_part_tcp: Transform) -> Hull:
        return self._hull.moved(invert(X_part_tcp))

    def route(self, X_world_part: Transform, clutter: Floats, by_fixture: bool) -> Route | None:
        """From where the part rests among the measured points `clutter`."""
        obstacles = [*self.obstacles, _box_around(self.piece.solid).moved(X_world_part)]
        if len(clutter):
            low, high = clutter.min(axis=0), clutter.max(axis=0)
            obstacles.append(RoundedBox(transform(None, (low + high) / 2), (high - low) / 2).hull)
        direct = (
            Route(p) for p in self._picks(X_world_part, clutter, obstacles, STEEPEST_INSERTION) if self._can_insert(p)
        )
        if abs(X_world_part[2, 2]) > 0.5:
            return next(direct, None)
        indirect = filter(None, map(self._by_fixture, self._picks(X_world_part, clutter, obstacles, math.pi / 2)))
        return next(itertools.chain(indirect, direct) if by_fixture else itertools.chain(direct, indirect), None)

    def to_hover(self, X_part_tcp: Transform, width: float, lift: bool, after: Trajectory | None = None) -> Trajectory:
        """Over the nearest seat in which the gripper has room, and the arm has some turn to spare."""
        X_world_tcp = self._robot.X_world_tcp({**self._robot.arm.joint_positions(), **(after.end if after else {})})
        first: list[Move] = [Straight(raised(X_world_tcp, self._lift(X_world_tcp, X_part_tcp)), SPEED)] if lift else []
        failure = PlanningError("goal_in_collision", "held like this, the gripper would hit what is already built")
        goals = [X for X in self.seated_tcps(X_part_tcp, X_world_tcp) if self._has_room(X, width)]
        for X_world_seated in goals[:: math.ceil(len(goals) / 6) or 1]:
            hover = raised(X_world_seated, self.hover_height)
            try:
                trajectory = self._robot.plan(
                    [*first, ToPose([hover])],
                    after=after,
                    opening=width,
                    held=self.held(X_part_tcp),
                    obstacles=self.obstacles,
                )
                turns = [
                    X_world_seated @ invert(X_part_tcp) @ from_xyz_rpy((0, 0, 0), (0, 0, a)) @ X_part_tcp
                    for a in (0.1, -0.1)
                ]
                probe = self._robot.plan(
                    [Straight(X, SPEED) for X in turns], after=trajectory, opening=width, obstacles=self.obstacles
                )
                limits = self._robot.model.arms[self._robot.name].limits
                if np.minimum(probe.positions - limits.lower, limits.upper - probe.positions).min() < JOINT_ROOM:
                    raise PlanningError("unreachable", "the arm would be too near a joint limit to comply")
            except PlanningError as error:
                failure = error
            else:
                return trajectory
        raise failure

    def seated_tcps(self, X_part_tcp: Transform, X_world_tcp: Transform) -> list[Transform]:
        """Where the TCP may end, with the least turn from `X_world_tcp` first."""
        goals = [self.X_world_base @ seat @ X_part_tcp for seat in self.piece.seats]
        return sorted(goals, key=lambda X: -float(np.sum(X[:3, :3] * X_world_tcp[:3, :3])))

    def _lift(self, X_world_tcp: Transform, X_part_tcp: Transform) -> float:
        """Enough to draw the part out of the fixture; on the table, to take it over the other pieces."""
        bottom = self.held(X_part_tcp).moved(X_world_tcp).points[:, 2].min() - self.X_world_base[2, 3]
        return max(0.06, 0.12 - bottom) if self._among_others else 0.06

    def _picks(
        self,
        X_world_part: Transform,
        clutter: Floats,
        obstacles: Sequence[Hull],
        steepest: float,
        after: Trajectory | None = None,
    ) -> Iterator[Pick]:
        for hold, X_world_tcp in itertools.islice(
            self._clear_holds(X_world_part, clutter, steepest), MAX_HOLDS_PLANNED
        ):
            top = max(hull.points[:, 2].max() for hull in obstacles[len(self._built) :])
            back = max((top + 0.035 - X_world_tcp[2, 3]) / -X_world_tcp[2, 2], 0.06)
            moves: list[Move] = [ToPose([backed_off(X_world_tcp, back)]), Straight(X_world_tcp, SPEED)]
            with suppress(PlanningError):
                approach = self._robot.plan(moves, after=after, opening=self.opening(hold), obstacles=obstacles)
                yield Pick(approach, hold, X_world_tcp)

    def _clear_holds(
        self, X_world_part: Transform, clutter: Floats, steepest: float
    ) -> Iterator[tuple[Hold, Transform]]:
        """With the fingers level, and the part's tip where the wrist camera can see it."""
        ends = self.piece.ends
        poses = np.concatenate([X_world_part @ end @ self._poses for end in ends])
        holds = self._holds * len(ends)
        costs = np.array([hold.cost if hold.pitch <= steepest + 1e-6 else np.inf for hold in holds])
        visible = np.tile(self._poses[:, 2, :2] @ self._camera_side, len(ends)) < 0.01
        upright = -poses[:, 2, 2]
        costs += 0.8 * (1 - upright) + 3 * np.abs(poses[:, 2, 1])
        usable = visible & (upright > math.cos(STEEPEST_APPROACH)) & (np.abs(poses[:, 2, 1]) < 0.2) & np.isfinite(costs)
        taken: list[Transform] = []
        for i in np.flatnonzero(usable)[np.argsort(costs[usable], kind="stable")]:
            X = poses[i]
            if any(
                np.sum(X[:3, :3] * other[:3, :3]) > 2.96 and np.linalg.norm((X - other)[:3, 3]) < 0.02
                for other in taken
            ):
                continue
            if self._is_clear(X, holds[i], clutter) and (steepest > STEEPEST_INSERTION or self._may_seat(holds[i])):
                taken.append(X)
                yield holds[i], X

    @cached_property
    def _camera_side(self) -> Floats:
        """In the TCP's frame, the sideways direction in which the wrist camera stands."""
        cameras = [c.pose.xyz[:2] for c in self._robot.model.cell.cameras.values() if c.parent == self._robot.name]
        return np.array(np.divide(cameras[0], max(math.hypot(*cameras[0]), 1e-6)))

    def _gripper(self, width: float) -> list[RoundedBox]:
        key = round(width, 3)
        if key not in self._shapes:
            self._shapes[key] = self._robot.jaws.shapes(key)
        return self._shapes[key]

    def _is_clear(self, X_world_tcp: Transform, hold: Hold, clutter: Floats) -> bool:
        shapes = self._gripper(self.opening(hold))
        corners = np.concatenate([shape.corners for shape in [*shapes, *self._gripper(hold.width)]])
        if apply(X_world_tcp, corners)[:, 2].min() < self.X_world_base[2, 3] + 0.003:
            return False
        part = [apply(invert(hold.X_part_tcp), hull) for hull in self.piece.solid.hulls]
        sweeps = [np.vstack([shape.corners, shape.corners - (0, 0, 0.1)]) for shape in shapes]
        room = min(SEAT_ROOM, 0.45 * (self.opening(hold) - hold.width))
        if any(hull_distance(sweep, hull, room) < room for sweep in sweeps for hull in part):
            return False
        built = [apply(invert(X_world_tcp), hull.points) for hull in self.obstacles]
        if any(hull_distance(sweep, hull, 0.02) < 0.02 for sweep in sweeps for hull in built):
            return False
        points = apply(invert(X_world_tcp), clutter)
        return not any(
            ((sweep.min(axis=0) - 0.008 < points) & (points < sweep.max(axis=0) + 0.008)).all(axis=1).any()
            for sweep in sweeps
        )

    def _may_seat(self, hold: Hold) -> bool:
        return any(self._has_room(self.X_world_base @ seat @ hold.X_part_tcp, hold.width) for seat in self.piece.seats)

    def _has_room(self, X_world_seated: Transform, width: float) -> bool:
        X_base_tcp = invert(self.X_world_base) @ X_world_seated
        shapes = [apply(X_base_tcp, shape.corners) for shape in self._gripper(width + 2 * RELEASE_ROOM)]
        sweeps = [np.vstack([corners, corners + np.array([0, 0, 0.2])]) for corners in shapes]
        near = [
            solid for solid in self._built if solid.height > min(corners[:, 2].min() for corners in shapes) - SEAT_ROOM
        ]
        return all(
            hull_distance(sweep, hull, SEAT_ROOM) > SEAT_ROOM
            for solid in near
            for hull in solid.hulls
            for sweep in sweeps
        )

    def _can_insert(self, pick: Pick) -> bool:
        try:
            self.to_hover(pick.hold.X_part_tcp, pick.hold.width, lift=True, after=pick.approach)
        except PlanningError:
            return False
        return True

    def _by_fixture(self, pick: Pick) -> Route | None:
        up = (pick.hold.X_part_tcp @ invert(pick.X_world_tcp))[:2, 2]
        X_world_drop = self._in_cradle(up, *CRADLE_DROP) @ pick.hold.X_part_tcp
        held, opening = self.held(pick.hold.X_part_tcp), self.opening(pick.hold)
        lifted = raised(pick.X_world_tcp, self._lift(pick.X_world_tcp, pick.hold.X_part_tcp))
        above, X_world_part = raised(X_world_drop, 0.07), self._in_cradle(up, 0, 0)
        if self._topples(X_world_part):
            return None
        obstacles = [*self.obstacles, _box_around(self.piece.solid).moved(X_world_part)]
        with suppress(PlanningError):
            moves: list[Move] = [Straight(lifted, SPEED), ToPose([above]), Straight(X_world_drop, SPEED / 2)]
            there = self._robot.plan(moves, after=pick.approach, opening=opening, held=held, obstacles=self.obstacles)
            for _, X_world_tcp in itertools.islice(
                self._clear_holds(X_world_part, np.empty((0, 3)), STEEPEST_INSERTION), 4
            ):
                with suppress(PlanningError):
                    moves = [Straight(above, SPEED), ToPose([backed_off(X_world_tcp, 0.08)])]
                    away = self._robot.plan(moves, after=there, opening=opening, obstacles=obstacles)
                    seconds = self._picks(X_world_part, np.empty((0, 3)), obstacles, STEEPEST_INSERTION, away)
                    if any(map(self._can_insert, seconds)):
                        return Route(pick, Stopover(there, away, X_world_part))
        return None

    def _topples(self, X_world_part: Transform) -> bool:
        """Whether a top-heavy peg would tip back over the end of the groove."""
        length = self._robot.model.cell.fixtures[self._cradle].size[0]
        centre, axis = apply(X_world_part, self.piece.solid.centre), X_world_part[:3, 2]
        foot = apply(X_world_part, self.piece.solid.mesh.vertices[self.piece.solid.mesh.vertices[:, 2] < 1e-6])
        lean = axis[:2] / np.linalg.norm(axis[:2])
        return bool(centre[:2] @ lean > (foot[:, :2] @ lean).max() + length * np.linalg.norm(axis[:2]) + 0.002)

    def _in_cradle(self, up: Floats, above_groove: float, above_stop: float) -> Transform:
        """`X_world_part` on the fixture, tip down, with the side `up` of its outline facing out of the groove."""
        poses = self._robot.kinematics.poses(self._robot.model.home)
        X_world_groove = poses[f"{self._cradle}_groove"]
        normals = np.array(
            [(invert(X_world_groove) @ poses[f"{self._cradle}_{side}"])[:2, 0] for side in ("left", "right")]
        )
        turn = from_xyz_rpy((0, 0, 0), (0, 0, -math.atan2(up[1], up[0])))
        vertices = apply(turn, self.piece.solid.mesh.vertices)
        supported = vertices[vertices[:, 2] <= self._robot.model.cell.fixtures[self._cradle].size[0], :2]
        shift = np.linalg.solve(normals, above_groove - (supported @ normals.T).min(axis=0))
        return X_world_groove @ transform(None, (*shift, above_stop)) @ turn


def _box_around(solid: Solid) -> Hull:
    x_min, y_min, x_max, y_max = np.transpose([layer.section.bounds() for layer in solid.layers])
    ranges = (x_min.min(), x_max.max()), (y_min.min(), y_max.max()), (solid.layers[0].bottom, solid.height)
    return Hull(np.array(list(itertools.product(*ranges))))
