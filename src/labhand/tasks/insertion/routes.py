"""Choosing a grasp for what comes after it: straight to the hole, or by way of the regrasp fixture."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from labhand.cell.schema import InsertionSettings
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull, box_around, enclosing_hull
from labhand.geometry.prisms import Solid
from labhand.geometry.transforms import backed_off, from_xyz_rpy, invert, raised
from labhand.grasping.known.prismatic import Hold
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.tasks.insertion.cradle import Cradle
from labhand.tasks.insertion.kit import Kit
from labhand.tasks.insertion.room import Room
from labhand.tasks.robot import Robot

SPEED = 0.3
HOVER = 0.022
HEADROOM = 0.035
"""Between loose pieces and whatever passes over them."""
SHORTEST_STRAIGHT = 0.06
"""Of the way in to a grasp, and of the lift after it."""
JOINT_ROOM = 0.1
STEEPEST_INSERTION = math.radians(46)
MAX_HOLDS_PLANNED = 14
MAX_SEATS_PLANNED = 6
CRADLE_DROP = (0.003, 0.006)
"""How far above the groove, and above its stop, a peg is let go."""
NO_CLUTTER = np.empty((0, 3))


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


class Router:
    """For one piece of a kit whose base has been found."""

    def __init__(
        self, robot: Robot, settings: InsertionSettings, kit: Kit, index: int, X_world_base: Transform
    ) -> None:
        self._robot, self.piece, self.X_world_base = robot, kit.pieces[index], X_world_base
        self._built = kit.built_before(index)
        self._others: list[Hull] = []
        """Around whatever else stands near the piece."""
        self.ledges = self.piece.ledges(self._built)
        self._hull = enclosing_hull(self.piece.solid.mesh.vertices)
        self._room = Room(robot, settings.wrist_camera, self.piece, self._built)
        self._cradle = Cradle(robot.kinematics, settings.cradle)

    @property
    def hover_height(self) -> float:
        """Above the seat, with the piece clear of all that is built."""
        return max(solid.height for solid in self._built) - float(self.piece.X_base_seat[2, 3]) + HOVER

    @property
    def obstacles(self) -> list[Hull]:
        return [_box_of(solid).moved(self.X_world_base) for solid in self._built]

    def opening(self, hold: Hold) -> float:
        return self._room.opening(hold)

    def held(self, X_part_tcp: Transform) -> Hull:
        return self._hull.moved(invert(X_part_tcp))

    def route(self, X_world_part: Transform, clutter: Floats, by_fixture: bool) -> Route | None:
        """From where the part rests among the measured points `clutter`."""
        if len(clutter):
            self._others = [box_around(clutter)]
        direct = (Route(pick) for pick in self._picks(X_world_part, clutter, self._may_seat) if self._can_insert(pick))
        if abs(X_world_part[2, 2]) > 0.5:
            return next(direct, None)
        indirect = filter(None, map(self._by_fixture, self._picks(X_world_part, clutter, lambda _: True)))
        return next(itertools.chain(indirect, direct) if by_fixture else itertools.chain(direct, indirect), None)

    def to_hover(self, X_part_tcp: Transform, width: float, lift: bool, after: Trajectory | None = None) -> Trajectory:
        """Over the nearest seat in which the gripper has room, and the arm has some turn to spare."""
        X_world_tcp = self._robot.X_world_tcp(self._robot.joints_after(after))
        first: list[Move] = [Straight(raised(X_world_tcp, self._lift(X_world_tcp, X_part_tcp)), SPEED)] if lift else []
        failure = PlanningError("goal_in_collision", "held like this, the gripper would hit what is already built")
        X_base_world, held = invert(self.X_world_base), self.held(X_part_tcp)
        obstacles = [*self.obstacles, *self._others]
        goals = [X for X in self.seated_tcps(X_part_tcp, X_world_tcp) if self._room.at_seat(X_base_world @ X, width)]
        for X_world_seated in goals[:: math.ceil(len(goals) / MAX_SEATS_PLANNED) or 1]:
            moves = [*first, ToPose([raised(X_world_seated, self.hover_height)])]
            try:
                trajectory = self._robot.plan(moves, after=after, opening=width, held=held, obstacles=obstacles)
                self._require_play(trajectory, X_world_seated @ invert(X_part_tcp), X_part_tcp, width)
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
        bottom = self.held(X_part_tcp).moved(X_world_tcp).points[:, 2].min()
        return float(max([SHORTEST_STRAIGHT, *(hull.points[:, 2].max() + HEADROOM - bottom for hull in self._others)]))

    def _require_play(self, to_hover: Trajectory, X_world_seat: Transform, X_part_tcp: Transform, width: float) -> None:
        """The arm must be able to go down and turn a little either way, well within its joint limits."""
        turns = [X_world_seat @ from_xyz_rpy((0, 0, 0), (0, 0, angle)) @ X_part_tcp for angle in (0.1, -0.1)]
        moves = [Straight(X, SPEED) for X in turns]
        path = self._robot.plan(moves, after=to_hover, opening=width, obstacles=self.obstacles).positions
        limits = self._robot.model.arms[self._robot.name].limits
        if np.minimum(path - limits.lower, limits.upper - path).min() < JOINT_ROOM:
            raise PlanningError("unreachable", "the arm would be too near a joint limit to comply")

    def _holds(
        self, X_world_part: Transform, clutter: Floats, suits: Callable[[Hold], bool], most: int
    ) -> Iterator[tuple[Hold, Transform]]:
        table_height = float(self.X_world_base[2, 3])
        return itertools.islice(self._room.holds(X_world_part, table_height, clutter, self.obstacles, suits), most)

    def _picks(
        self, X_world_part: Transform, clutter: Floats, suits: Callable[[Hold], bool], after: Trajectory | None = None
    ) -> Iterator[Pick]:
        loose = [_box_of(self.piece.solid).moved(X_world_part), *self._others]
        top, obstacles = max(hull.points[:, 2].max() for hull in loose), [*self.obstacles, *loose]
        for hold, X_world_tcp in self._holds(X_world_part, clutter, suits, MAX_HOLDS_PLANNED):
            back = max((top + HEADROOM - X_world_tcp[2, 3]) / -X_world_tcp[2, 2], SHORTEST_STRAIGHT)
            moves: list[Move] = [ToPose([backed_off(X_world_tcp, back)]), Straight(X_world_tcp, SPEED)]
            with suppress(PlanningError):
                approach = self._robot.plan(moves, after=after, opening=self.opening(hold), obstacles=obstacles)
                yield Pick(approach, hold, X_world_tcp)

    def _may_seat(self, hold: Hold) -> bool:
        seats = self.piece.seats if hold.pitch <= STEEPEST_INSERTION else []
        return any(self._room.at_seat(seat @ hold.X_part_tcp, hold.width) for seat in seats)

    def _can_insert(self, pick: Pick) -> bool:
        try:
            self.to_hover(pick.hold.X_part_tcp, pick.hold.width, lift=True, after=pick.approach)
        except PlanningError:
            return False
        return True

    def _by_fixture(self, pick: Pick) -> Route | None:
        solid, up = self.piece.solid, (pick.hold.X_part_tcp @ invert(pick.X_world_tcp))[:2, 2]
        if self._cradle.would_topple(solid, up):
            return None
        X_world_part = self._cradle.X_world_part(solid, up)
        X_world_drop = self._cradle.X_world_part(solid, up, *CRADLE_DROP) @ pick.hold.X_part_tcp
        held, opening, above = self.held(pick.hold.X_part_tcp), self.opening(pick.hold), raised(X_world_drop, 0.07)
        lifted = raised(pick.X_world_tcp, self._lift(pick.X_world_tcp, pick.hold.X_part_tcp))
        around = [*self.obstacles, *self._others]
        obstacles = [*around, _box_of(solid).moved(X_world_part)]
        with suppress(PlanningError):
            moves: list[Move] = [Straight(lifted, SPEED), ToPose([above]), Straight(X_world_drop, SPEED / 2)]
            there = self._robot.plan(moves, after=pick.approach, opening=opening, held=held, obstacles=around)
            for _, X_world_tcp in self._holds(X_world_part, NO_CLUTTER, self._may_seat, most=4):
                with suppress(PlanningError):
                    moves = [Straight(above, SPEED), ToPose([backed_off(X_world_tcp, 0.08)])]
                    away = self._robot.plan(moves, after=there, opening=opening, obstacles=obstacles)
                    if any(map(self._can_insert, self._picks(X_world_part, NO_CLUTTER, self._may_seat, away))):
                        return Route(pick, Stopover(there, away, X_world_part))
        return None


def _box_of(solid: Solid) -> Hull:
    x_min, y_min, x_max, y_max = np.transpose([layer.section.bounds() for layer in solid.layers])
    ranges = (x_min.min(), x_max.max()), (y_min.min(), y_max.max()), (solid.layers[0].bottom, solid.height)
    return Hull(np.array(list(itertools.product(*ranges))))
