"""Chooses the next skill from what the sensors say, until the kit is built or a failure has a name."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from labhand.cell.schema import InsertionSettings
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import angle_between, apply, invert, raised
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.tasks.insertion.contact import CAUTION, Descent, Trace
from labhand.tasks.insertion.kit import Kit
from labhand.tasks.insertion.room import RELEASE_ROOM
from labhand.tasks.insertion.routes import NO_CLUTTER, SPEED, Pick, Route, Router, Stopover
from labhand.tasks.insertion.second_look import side_views
from labhand.tasks.insertion.start import starting_hold
from labhand.tasks.insertion.view import CERTAIN, CONVINCING, Eyes, View, seen_free_to
from labhand.tasks.rig import Rig
from labhand.tasks.stopwatch import Stopwatch

GRIP_FORCE = 70.0
WIDTH_TOLERANCE = 0.006
SETTLED_SHIFT, SETTLED_TURN = 0.009, math.radians(4)
"""A peg that is seen this near its place in the fixture's groove lies in it."""
WITHDRAWAL = 0.07
MAX_PICKS = 3
MAX_DESCENTS = 3
MAX_JAMS = 2


@dataclass(frozen=True, eq=False)
class Turn:
    """One skill, and how it ended. The last outcome of a trial is seated, or names the failure."""

    kind: str
    outcome: str
    seconds: Mapping[str, float]
    facts: Mapping[str, float | str] = field(default_factory=dict)
    view: View | None = None
    trace: Trace | None = None


@dataclass(frozen=True, eq=False)
class _Grip:
    X_part_tcp: Transform
    width: float


class Insertion:
    def __init__(self, rig: Rig, settings: InsertionSettings, parts: Mapping[str, Mesh]) -> None:
        self._settings, self._parts, self._clock, self._watch = settings, parts, rig.clock, Stopwatch(rig.clock)
        self._robot = rig.robot(settings.arm)
        self._eyes = Eyes(rig, settings, self._robot.model.cell.fixtures[settings.table], parts, self._watch)

    def run(self, kit: Kit, *, in_hand: bool = False, search: bool = True, by_fixture: bool = False) -> Iterator[Turn]:
        self._kit, self._in_hand, self._search, self._by_fixture = kit, in_hand, search, by_fixture
        try:
            yield from self._watch.trial(self._turns())
        except PlanningError as error:
            yield Turn("plan", "unreachable", self._watch.lap(), {"reason": str(error)})

    def _turns(self) -> Iterator[Turn]:
        kit = self._kit
        if not self._in_hand:
            self._go_home([])
        view = self._eyes.find(kit, kit.base_name)
        board = view.found[kit.base_name]
        if not board.score > CONVINCING:
            yield Turn("find_board", "no_board", self._watch.lap(), view=View(view.frame, {}))
            return
        yield Turn("find_board", "found", self._watch.lap(), view=view)
        X_world_base = board.X_world_part
        for index in range(len(kit.pieces)):
            with self._watch("plan"):
                router = Router(self._robot, self._settings, kit, index, X_world_base)
            if not (yield from self._add_piece(router)):
                return
            X_world_base = router.X_world_base

    def _add_piece(self, router: Router) -> Generator[Turn, None, bool]:
        for _ in range(1 if self._in_hand else MAX_PICKS):
            grip = yield from (self._tighten if self._in_hand else self._acquire)(router)
            outcome = grip if isinstance(grip, str) else (yield from self._carry_and_insert(router, grip))
            if outcome not in ("missed", "dropped", "no_peg"):
                break
        return outcome == "seated"

    def _tighten(self, router: Router) -> Generator[Turn, None, _Grip | str]:
        """Close on the peg that someone has put between the fingers."""
        hold, _ = starting_hold(router.piece, self._robot.jaws)
        if self._close_on(hold.width):
            return _Grip(hold.X_part_tcp, hold.width)
        yield Turn("grasp", "missed", self._watch.lap())
        return "missed"

    def _acquire(self, router: Router) -> Generator[Turn, None, _Grip | str]:
        """Get the piece into the hand so that it can go in, or say why not."""
        view, clutter = self._find_piece(router)
        peg = view.found[router.piece.name]
        with self._watch("plan"):
            found = peg.score > CERTAIN
            route = router.route(peg.X_world_part, clutter, self._by_fixture) if found else None
        outcome = "found" if route else "ungraspable" if found else "no_peg"
        yield Turn("find_peg", outcome, self._watch.lap(), view=view if peg.score else View(view.frame, {}))
        if route is None:
            return outcome
        holding = yield from self._take("grasp", router, route.pick)
        if holding and route.stopover:
            route = yield from self._stop_over(router, route.pick, route.stopover)
            if route is None:
                return "no_peg"
            holding = yield from self._take("regrasp", router, route.pick)
        return _Grip(route.pick.hold.X_part_tcp, route.pick.hold.width) if holding else "missed"

    def _find_piece(self, router: Router) -> tuple[View, Floats]:
        """From above, and from the side too if that leaves a doubt. Also returns the clutter around the piece."""
        self._go_home(router.obstacles)
        name = router.piece.name
        view = self._eyes.find(self._kit, name)
        clutter = self._eyes.clutter(view, self._kit, name)
        if self._eyes.may_be_reversed(view, name):
            X_camera_tcp = invert(view.frame.X_world_camera) @ self._robot.X_world_tcp(view.frame.joints)
            goals = [X @ X_camera_tcp for X in side_views(self._parts[name], view.found[name].X_world_part)]
            self._move("look", [ToPose(goals)], router.obstacles)
            view = self._eyes.find(self._kit, name)
        return view, clutter

    def _stop_over(self, router: Router, pick: Pick, stopover: Stopover) -> Generator[Turn, None, Route | None]:
        """Lay the peg on the fixture, and see how it has come to lie."""
        self._follow("carry", stopover.there)
        self._let_go(router.opening(pick.hold), retreat=False)
        self._follow("retreat", stopover.away)
        expected = stopover.X_world_part
        view = self._eyes.refine(self._eyes.capture(), {router.piece.name: expected})
        peg = view.found[router.piece.name]
        # The groove places a peg more exactly than a camera's calibration, if the peg has settled into it.
        offset = np.linalg.norm((peg.X_world_part - expected)[:3, 3])
        settled = offset < SETTLED_SHIFT and angle_between(peg.X_world_part, expected) < SETTLED_TURN
        with self._watch("plan"):
            X_world_part = expected if settled else peg.X_world_part
            route = router.route(X_world_part, NO_CLUTTER, by_fixture=False) if peg.score > CONVINCING else None
        yield Turn("place_on_fixture", "placed" if route else "no_peg", self._watch.lap(), view=view)
        return route

    def _take(self, kind: str, router: Router, pick: Pick) -> Generator[Turn, None, bool]:
        opening = router.opening(pick.hold)
        with self._watch("approach"):
            self._robot.move_fingers(opening, GRIP_FORCE)
            self._robot.follow(pick.approach)
        holding = self._close_on(pick.hold.width)
        if not holding:
            self._let_go(opening, retreat=True)
        facts = {"pitch (°)": round(math.degrees(pick.hold.pitch))}
        yield Turn(kind, "held" if holding else "missed", self._watch.lap(), facts)
        return holding

    def _carry_and_insert(self, router: Router, grip: _Grip) -> Generator[Turn, None, str]:
        with self._watch("plan"):
            upright = (self._robot.X_world_tcp_now @ invert(grip.X_part_tcp))[2, 2] >= 0.95
            carry = router.to_hover(grip.X_part_tcp, grip.width, lift=not self._in_hand)
        self._follow("carry", carry)
        dropped = self._robot.width < grip.width - WIDTH_TOLERANCE
        yield Turn("carry" if upright else "rotate", "dropped" if dropped else "over_hole", self._watch.lap())
        return "dropped" if dropped else (yield from self._insert(router, grip))

    def _insert(self, router: Router, grip: _Grip) -> Generator[Turn, None, str]:
        jams = 0
        for attempt in range(1, MAX_DESCENTS + 1):
            measured = yield from self._measure(router, grip)
            if isinstance(measured, str):
                return measured
            view, grip = measured
            outcome, trace = self._descend(router, grip, view)
            jams += outcome == "jammed"
            outcome = "blocked" if jams == MAX_JAMS else outcome
            facts = {"attempt": attempt, "searching (s)": round(trace.searching, 2)}
            yield Turn("insert", outcome, self._watch.lap(), facts, trace=trace)
            if outcome in ("seated", "blocked", "stuck"):
                break
        return outcome

    def _measure(self, router: Router, grip: _Grip) -> Generator[Turn, None, tuple[View, _Grip] | str]:
        """See the base and the piece in one image, so that the camera's calibration drops out of their offset."""
        frame, base_name = self._eyes.capture(), self._kit.base_name
        X_world_tcp = self._robot.X_world_tcp(frame.joints)
        expected = {base_name: router.X_world_base, router.piece.name: X_world_tcp @ invert(grip.X_part_tcp)}
        view = self._eyes.refine(frame, expected)
        base, piece = view.found.values()
        if min(base.score, piece.score) < CONVINCING:
            failure = "no_board" if base.score < CONVINCING else "peg_unseen"
            yield Turn("measure", failure, self._watch.lap(), view=view)
            return failure
        correction = self._eyes.levelling(frame, base.X_world_part)
        router.X_world_base = correction @ base.X_world_part
        X_part_tcp = invert(correction @ piece.X_world_part) @ X_world_tcp
        shift, turn = np.linalg.norm((X_part_tcp - grip.X_part_tcp)[:3, 3]), angle_between(X_part_tcp, grip.X_part_tcp)
        facts = {"shift in hand (mm)": round(1000 * float(shift), 1), "turn in hand (°)": round(math.degrees(turn), 1)}
        yield Turn("measure", "measured", self._watch.lap(), facts, view)
        return view, _Grip(X_part_tcp, grip.width)

    def _descend(self, router: Router, grip: _Grip, view: View) -> tuple[str, Trace]:
        """Ends with the piece let go in its seat, stuck on the way, or back over the hole."""
        robot, piece = self._robot, router.piece
        free_to = seen_free_to(view, self._kit.base_name, piece)
        X_world_seated = router.seated_tcps(grip.X_part_tcp, robot.X_world_tcp(view.frame.joints))[0]
        tip = apply(X_world_seated @ invert(grip.X_part_tcp), piece.solid.centre * (1, 1, 0))
        entry = max(router.ledges, default=0.0) + CAUTION
        heights = [router.hover_height, entry] if router.hover_height > entry + 0.025 else [entry]
        self._move("align", [Straight(raised(X_world_seated, height), SPEED) for height in heights], router.obstacles)
        with self._watch("insert"):
            descent = Descent(robot, self._clock, X_world_seated, tip, router.ledges, piece.clearance)
            outcome = descent.run(self._search, free_to)
        if outcome == "seated":
            self._let_go(grip.width + 2 * RELEASE_ROOM, retreat=not self._in_hand)
        elif outcome != "stuck":
            self._move("retreat", [Straight(raised(X_world_seated, router.hover_height), SPEED)])
        return outcome, descent.trace

    def _close_on(self, width: float) -> bool:
        with self._watch("grip"):
            return abs(self._robot.move_fingers(0, GRIP_FORCE) - width) < WIDTH_TOLERANCE

    def _let_go(self, opening: float, retreat: bool) -> None:
        with self._watch("release"):
            self._robot.move_fingers(opening, GRIP_FORCE)
        if retreat:
            self._move("retreat", [Straight(raised(self._robot.X_world_tcp_now, WITHDRAWAL), SPEED)])

    def _go_home(self, obstacles: Sequence[Hull]) -> None:
        with self._watch("retreat"):
            self._robot.go_home(obstacles)

    def _move(self, stage: str, moves: Sequence[Move], obstacles: Sequence[Hull] = ()) -> None:
        with self._watch("plan"):
            trajectory = self._robot.plan(moves, obstacles=obstacles)
        self._follow(stage, trajectory)

    def _follow(self, stage: str, trajectory: Trajectory) -> None:
        with self._watch(stage):
            self._robot.follow(trajectory)
