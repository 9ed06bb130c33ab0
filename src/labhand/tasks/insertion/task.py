"""Chooses the next skill from what the sensors say, until the kit is built or a failure has a name."""

import math
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.schema import Area, InsertionSettings
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import angle_between, apply, invert, transform
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.perception.locating import Location
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import object_points
from labhand.tasks.insertion.contact import CAUTION, Descent, Trace
from labhand.tasks.insertion.kit import Kit, Piece
from labhand.tasks.insertion.room import RELEASE_ROOM
from labhand.tasks.insertion.routes import NO_CLUTTER, SPEED, Pick, Route, Router, Stopover, raised
from labhand.tasks.insertion.second_look import half_turns, side_views
from labhand.tasks.insertion.start import starting_hold
from labhand.tasks.rig import Rig
from labhand.tasks.stopwatch import Stopwatch

GRIP_FORCE = 70.0
WIDTH_TOLERANCE = 0.006
CONVINCING = 0.5
CERTAIN = 0.72
"""A peg on the table must score this much: one that is found the wrong way up still scores above half."""
MAX_PICKS = 3
MAX_DESCENTS = 3
ASSEMBLY_SPREAD = 0.05
"""How much further than one peg the pieces of an assembly may lie from the middle of the peg area."""


@dataclass(frozen=True, eq=False)
class Skill:
    """What was done and how it ended. The last outcome of a trial is seated, or names the failure."""

    name: str
    outcome: str
    seconds: Mapping[str, float]
    facts: Mapping[str, float | str] = field(default_factory=dict)
    frame: Frame | None = None
    seen: tuple[PoseEstimate, ...] = ()
    trace: Trace | None = None


@dataclass(frozen=True, eq=False)
class _Grip:
    X_part_tcp: Transform
    width: float


def bounds(area: Area, extra: float = 0.0) -> Floats:
    half = np.array(area.size) / 2 + extra
    return np.concatenate([area.centre - half, area.centre + half])


def _seen_free_to(frame: Frame, X_camera_base: Transform, piece: Piece) -> float:
    """The least height above the piece's seat that the camera sees down to, under the piece's foot."""
    points = apply(
        invert(X_camera_base @ piece.X_base_seat), frame.intrinsics.unproject(frame.depth)[frame.depth > 0][::3]
    )
    foot = np.reshape(piece.solid.layers[0].section.offset(piece.clearance + 0.001).bounds(), (2, 2))
    heights = np.sort(points[((foot[0] < points[:, :2]) & (points[:, :2] < foot[1])).all(axis=1), 2])
    # The very lowest points are noise.
    return float(heights[10]) if len(heights) > 10 else math.inf


class Insertion:
    def __init__(self, rig: Rig, settings: InsertionSettings, parts: Mapping[str, Mesh]) -> None:
        self._settings, self._parts, self._clock, self._watch = settings, parts, rig.clock, Stopwatch(rig.clock)
        self._robot, self._locator = rig.robot(settings.arm), rig.locator(parts)
        self._wrist, self._side = rig.camera(settings.wrist_camera), rig.camera(settings.side_camera)
        self._X_world_table = self._robot.model.cell.fixtures[settings.table].X_world_floor

    def run(self, kit: Kit, *, in_hand: bool = False, search: bool = True, by_fixture: bool = False) -> Iterator[Skill]:
        self._kit, self._search, self._by_fixture = kit, search, by_fixture
        try:
            if not in_hand:
                self._go_home([])
            with self._watch("look"):
                frame = self._side.capture()
                area = bounds(self._settings.board_area)
                board = self._locator.find(frame, kit.base_name, self._settings.table, area, upright=True)
            found = board.score > CONVINCING
            yield self._skill(
                "find_board", "found" if found else "no_board", frame, {kit.base_name: board} if found else {}
            )
            X_world_base = board.X_world_part
            for index in range(len(kit.pieces) if found else 0):
                with self._watch("plan"):
                    router = Router(self._robot, kit, index, X_world_base, self._settings.cradle)
                if not (yield from self._add_piece(router, in_hand)):
                    return
                X_world_base = router.X_world_base
        except PlanningError as error:
            yield Skill("plan", "unreachable", self._watch.lap(), {"reason": str(error)})

    def _add_piece(self, router: Router, in_hand: bool) -> Generator[Skill, None, bool]:
        for _ in range(1 if in_hand else MAX_PICKS):
            if in_hand:
                grip = yield from self._tighten(router)
            else:
                grip = yield from self._acquire(router)
            outcome = grip if isinstance(grip, str) else (yield from self._insert(router, grip, in_hand))
            if outcome not in ("missed", "dropped", "no_peg"):
                break
        return outcome == "seated"

    def _tighten(self, router: Router) -> Generator[Skill, None, _Grip | str]:
        """Close on the peg that someone has put between the fingers."""
        hold, _ = starting_hold(router.piece, self._robot.jaws)
        with self._watch("grip"):
            width = self._robot.move_fingers(0, GRIP_FORCE)
        if abs(width - hold.width) < WIDTH_TOLERANCE:
            return _Grip(hold.X_part_tcp, hold.width)
        yield Skill("grasp", "missed", self._watch.lap())
        return "missed"

    def _acquire(self, router: Router) -> Generator[Skill, None, _Grip | str]:
        """Get the piece into the hand so that it can go in, or say why not."""
        self._go_home(router.obstacles)
        name, assembly = router.piece.name, len(self._kit.pieces) > 1
        area = bounds(self._settings.peg_area, ASSEMBLY_SPREAD * assembly)
        with self._watch("look"):
            frame = self._wrist.capture()
            peg = self._locator.find(frame, name, self._settings.table, area, upright=assembly)
            clutter = self._clutter(frame, area, name, peg.X_world_part)
            in_doubt = self._may_be_reversed(frame, name, peg)
        if in_doubt:
            X_camera_tcp = invert(frame.X_world_camera) @ self._robot.X_world_tcp(frame.joints)
            views = [X @ X_camera_tcp for X in side_views(self._parts[name], peg.X_world_part)]
            self._follow("look", self._robot.plan([ToPose(views)], obstacles=router.obstacles))
            with self._watch("look"):
                frame = self._wrist.capture()
                peg = self._locator.find(frame, name, self._settings.table, area, upright=False)
        with self._watch("plan"):
            found = peg.score > CERTAIN
            route = router.route(peg.X_world_part, clutter, self._by_fixture) if found else None
        outcome = "found" if route else "ungraspable" if found else "no_peg"
        yield self._skill("find_peg", outcome, frame, {name: peg} if peg.score else {})
        if route is None:
            return outcome
        holding = yield from self._take("grasp", router, route.pick)
        if holding and route.stopover:
            route = yield from self._stop_over(router, route.pick, route.stopover)
            if route is None:
                return "no_peg"
            holding = yield from self._take("regrasp", router, route.pick)
        return _Grip(route.pick.hold.X_part_tcp, route.pick.hold.width) if holding else "missed"

    def _stop_over(self, router: Router, pick: Pick, stopover: Stopover) -> Generator[Skill, None, Route | None]:
        """Lay the peg on the fixture, and see how it has come to lie."""
        self._follow("carry", stopover.there)
        self._let_go(router.opening(pick.hold), retreat=False)
        self._follow("retreat", stopover.away)
        with self._watch("look"):
            frame, expected = self._wrist.capture(), stopover.X_world_part
            peg = self._locator.refine(frame, router.piece.name, expected)
        # The groove places a peg more exactly than a camera's calibration, if the peg has settled into it.
        offset = np.linalg.norm((peg.X_world_part - expected)[:3, 3])
        settled = offset < 0.009 and angle_between(peg.X_world_part, expected) < math.radians(4)
        with self._watch("plan"):
            X_world_part = expected if settled else peg.X_world_part
            route = router.route(X_world_part, NO_CLUTTER, False) if peg.score > CONVINCING else None
        yield self._skill("place_on_fixture", "placed" if route else "no_peg", frame, {router.piece.name: peg})
        return route

    def _may_be_reversed(self, frame: Frame, name: str, peg: Location) -> bool:
        if peg.score < CERTAIN or peg.X_world_part[2, 2] > 0.5:
            return False
        guesses = [peg.X_world_part, *half_turns(self._parts[name], peg.X_world_part)]
        own, *reversed_ = (self._locator.refine(frame, name, guess).score for guess in guesses)
        return max(reversed_, default=0.0) > own - 0.1

    def _clutter(self, frame: Frame, area: Floats, name: str, X_world_part: Transform) -> Floats:
        """What else stands in and around the peg area."""
        every_third = np.zeros(frame.depth.shape, bool)
        every_third[::3, ::3] = True
        points = object_points(frame, every_third, spacing=0.006)
        heights = apply(invert(self._X_world_table), points)[:, 2]
        nearby = (points[:, :2] > area[:2] - 0.08).all(axis=1) & (points[:, :2] < area[2:] + 0.08).all(axis=1)
        own, vertices = apply(invert(X_world_part), points), self._parts[name].vertices
        itself = ((own > vertices.min(axis=0) - 0.02) & (own < vertices.max(axis=0) + 0.02)).all(axis=1)
        return np.asarray(points[nearby & ~itself & (heights > 0.02) & (heights < 0.2)])

    def _take(self, skill: str, router: Router, pick: Pick) -> Generator[Skill, None, bool]:
        robot, opening = self._robot, router.opening(pick.hold)
        with self._watch("approach"):
            robot.move_fingers(opening, GRIP_FORCE)
            robot.follow(pick.approach)
        with self._watch("grip"):
            holding = abs(robot.move_fingers(0, GRIP_FORCE) - pick.hold.width) < WIDTH_TOLERANCE
        if not holding:
            self._let_go(opening, retreat=True)
        facts = {"pitch (°)": round(math.degrees(pick.hold.pitch))}
        yield Skill(skill, "held" if holding else "missed", self._watch.lap(), facts)
        return holding

    def _insert(self, router: Router, grip: _Grip, in_hand: bool) -> Generator[Skill, None, str]:
        robot = self._robot
        with self._watch("plan"):
            before = robot.X_world_tcp(robot.arm.joint_positions()) @ invert(grip.X_part_tcp)
            carry = router.to_hover(grip.X_part_tcp, grip.width, lift=not in_hand)
        self._follow("carry", carry)
        dropped = robot.width < grip.width - WIDTH_TOLERANCE
        yield Skill(
            "rotate" if before[2, 2] < 0.95 else "carry", "dropped" if dropped else "over_hole", self._watch.lap()
        )
        if dropped:
            return "dropped"
        jams = 0
        for attempt in range(1, MAX_DESCENTS + 1):
            frame, measured, skill = self._measure(router, grip)
            yield skill
            if skill.outcome != "measured":
                return skill.outcome
            grip, free_to = measured, _seen_free_to(frame, skill.seen[0].X_camera_part, router.piece)
            X_world_seated = router.seated_tcps(grip.X_part_tcp, robot.X_world_tcp(frame.joints))[0]
            tip = apply(X_world_seated @ invert(grip.X_part_tcp), router.piece.solid.centre * (1, 1, 0))
            entry = max(router.ledges, default=0.0) + CAUTION
            heights = [router.hover_height, entry] if router.hover_height > entry + 0.025 else [entry]
            self._follow(
                "align",
                robot.plan(
                    [Straight(raised(X_world_seated, height), SPEED) for height in heights], obstacles=router.obstacles
                ),
            )
            with self._watch("insert"):
                descent = Descent(robot, self._clock, X_world_seated, tip, router.ledges, router.piece.clearance)
                outcome = descent.run(self._search, free_to)
            jams += outcome == "jammed"
            if outcome == "seated":
                self._let_go(grip.width + 2 * RELEASE_ROOM, retreat=not in_hand)
            elif outcome != "stuck":
                self._follow("retreat", robot.plan([Straight(raised(X_world_seated, router.hover_height), SPEED)]))
                outcome = "blocked" if jams == 2 else outcome
            facts = {"attempt": attempt, "searching (s)": round(descent.trace.searching, 2)}
            yield Skill("insert", outcome, self._watch.lap(), facts, trace=descent.trace)
            if outcome in ("seated", "blocked", "stuck"):
                break
        return outcome

    def _measure(self, router: Router, grip: _Grip) -> tuple[Frame, _Grip, Skill]:
        """See the base and the piece in one image, so that the camera's calibration drops out of their offset."""
        with self._watch("look"):
            frame = self._wrist.capture()
            X_world_tcp = self._robot.X_world_tcp(frame.joints)
            base = self._locator.refine(frame, self._kit.base_name, router.X_world_base)
            piece = self._locator.refine(frame, router.piece.name, X_world_tcp @ invert(grip.X_part_tcp))
        seen = {self._kit.base_name: base, router.piece.name: piece}
        if min(base.score, piece.score) < CONVINCING:
            return (
                frame,
                grip,
                self._skill("measure", "no_board" if base.score < CONVINCING else "peg_unseen", frame, seen),
            )
        # The base lies flat on the table, so any tilt or lift that it shows is the calibration's.
        eye, up = frame.X_world_camera[:3, 3], self._X_world_table[:3, 2]
        turn = Rotation.align_vectors(up, base.X_world_part[:3, 2])[0].as_matrix()
        correction = transform(turn, eye - turn @ eye)
        correction[:3, 3] -= up * (invert(self._X_world_table) @ correction @ base.X_world_part)[2, 3]
        router.X_world_base = correction @ base.X_world_part
        measured = _Grip(invert(correction @ piece.X_world_part) @ X_world_tcp, grip.width)
        facts = {
            "shift in hand (mm)": round(
                1000 * float(np.linalg.norm((measured.X_part_tcp - grip.X_part_tcp)[:3, 3])), 1
            ),
            "turn in hand (°)": round(math.degrees(angle_between(measured.X_part_tcp, grip.X_part_tcp)), 1),
        }
        return frame, measured, self._skill("measure", "measured", frame, seen, facts)

    def _let_go(self, opening: float, retreat: bool) -> None:
        with self._watch("release"):
            self._robot.move_fingers(opening, GRIP_FORCE)
        if retreat:
            X_world_tcp = self._robot.X_world_tcp(self._robot.arm.joint_positions())
            moves: list[Move] = [Straight(raised(X_world_tcp, 0.07), SPEED)]
            self._follow("retreat", self._robot.plan(moves))

    def _go_home(self, obstacles: list[Hull]) -> None:
        if not self._robot.is_home:
            self._follow("retreat", self._robot.plan([self._robot.to_home], obstacles=obstacles))

    def _follow(self, stage: str, trajectory: Trajectory) -> None:
        with self._watch(stage):
            self._robot.follow(trajectory)

    def _skill(
        self,
        name: str,
        outcome: str,
        frame: Frame,
        seen: Mapping[str, Location],
        facts: Mapping[str, float] | None = None,
    ) -> Skill:
        X_camera_world = invert(frame.X_world_camera)
        poses = tuple(PoseEstimate(X_camera_world @ at.X_world_part, at.score, part) for part, at in seen.items())
        return Skill(name, outcome, self._watch.lap(), facts or {}, frame, poses)
