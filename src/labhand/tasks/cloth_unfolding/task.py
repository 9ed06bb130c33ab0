"""Unfold cloth in the air, by the procedure of the ICRA 2024 Cloth Competition."""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from labhand.cell.schema import ClothUnfoldingSettings
from labhand.geometry.transforms import raised
from labhand.grasping.cloth.approach import APPROACH_SPEED, UP, Approacher, cloth_hull, tcp_pose, twins
from labhand.grasping.cloth.baselines import lowest_point_grasps
from labhand.grasping.cloth.regrasp import WORTH_GRASPING, CoverageJudge, regrasp_pays
from labhand.grasping.cloth.selector import ClothGrasp, ClothSelector, HangingCloth
from labhand.motion.request import PlanningError, Straight, ToJoints, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.perception.cloth import NoClothError
from labhand.perception.segmentation import object_points
from labhand.tasks.cloth_unfolding.arms import ArmPair, Stretch, gently
from labhand.tasks.cloth_unfolding.station import Station
from labhand.tasks.cloth_unfolding.view import Eyes, View
from labhand.tasks.rig import Rig
from labhand.tasks.robot import Robot
from labhand.tasks.stopwatch import Stopwatch

GRIP_FORCE = 100.0
PILE_GRASP_DEPTH, LOWEST_TCP = 0.005, 0.024
"""A deeper pinch takes so many folds of a dense pile that no corner hangs lowest."""
PILE_HALF_SIZE = (0.55, 0.25)
FEWEST_PILE_POINTS = 100
PILE_HOVER = 0.15
STRETCH_SETTLING = 0.7
MAX_TRIES = 5
MAX_GRASPS_PLANNED = 40


@dataclass(frozen=True, eq=False)
class Turn:
    """One grasp: of the highest point, the lowest, or the selector's.

    The outcome is held, missed, slipped or unreachable, or unseen when the cloth is no longer where it should be.
    """

    kind: str
    arm: str
    outcome: str
    before: View
    grasp: ClothGrasp | None
    seconds: Mapping[str, float]
    refusals: Mapping[str, int] = field(default_factory=dict)
    after: View | None = None
    stretch: Stretch | None = None
    estimate: float | None = None
    """The coverage, as judged from the result's image."""


@dataclass(frozen=True, eq=False)
class _Plan:
    grasp: ClothGrasp
    approach: Trajectory
    carry: Sequence[Trajectory]


class ClothUnfolding:
    def __init__(self, rig: Rig, settings: ClothUnfoldingSettings) -> None:
        self._left, self._right = rig.robot(settings.left), rig.robot(settings.right)
        self._clock, self._watch, model = rig.clock, Stopwatch(rig.clock), self._left.model
        self._eyes = Eyes(rig, settings, model, self._watch)
        self._table_top = model.cell.fixtures[settings.table].X_world_floor[2, 3]
        self._station, self._judge = Station(model.cell, settings), CoverageJudge()
        self._pair = ArmPair(self._left, self._right, self._station, rig.clock)
        self._approachers = {r.name: Approacher(model, r.planner, r.name) for r in (self._left, self._right)}

    def run(self, selector: ClothSelector, regrasps: int) -> Iterator[Turn]:
        return self._watch.trial(self._turns(selector, regrasps))

    def hang(self) -> Generator[Turn, None, View | None]:
        """From a pile to cloth that hangs from the left arm by what was its lowest point. Returns the look at that."""
        self._let_go(self._left)
        self._let_go(self._right)
        view = None
        for tries in range(MAX_TRIES):
            if view is None:
                turn, view = self._lift_highest(first_try=tries == 0)
                yield turn
            if view is not None:
                turn, holder, view = self._take_lowest(view)
                yield turn
                if view is not None and holder is self._left:
                    return view
        return None

    def unfold(self, view: View, selector: ClothSelector, regrasps: int) -> Iterator[Turn]:
        holder, grasper = self._left, self._right
        for remaining in range(regrasps, -1, -1):
            # The first grasp is the competition's, which allows one look.
            bars = WORTH_GRASPING if remaining < regrasps else ()
            cloth, grasps = self._choose(view, selector, holder, grasper, bars)
            turn = self._grasp_and_stretch(cloth, grasps, holder, grasper)
            yield turn
            if turn.outcome == "unseen" or not remaining or not regrasp_pays(turn.estimate, remaining):
                return
            # The selector chose the newer hold, so that is the one to keep.
            if turn.outcome in ("held", "slipped"):
                holder, grasper = grasper, holder
            view = self._hang_from(holder, grasper)

    def _turns(self, selector: ClothSelector, regrasps: int) -> Iterator[Turn]:
        view = yield from self.hang()
        if view is not None:
            yield from self.unfold(view, selector, regrasps)

    def _lift_highest(self, first_try: bool) -> tuple[Turn, View | None]:
        """Also returns a look at the cloth if it now hangs from the right arm."""
        pile = self._eyes.look_at_table()
        robot, grasp = self._right, self._highest_grasp(pile)
        if grasp is None and first_try:
            raise NoClothError("no cloth lies on the table between the arms; put it there, in the camera's view")
        if grasp is None:
            return Turn("highest", robot.name, "unseen", pile, None, self._watch.lap()), None
        X_world_above = raised(grasp.X_world_tcp, PILE_HOVER)
        try:
            with self._watch("plan"):
                down = robot.plan([ToPose([X_world_above]), Straight(grasp.X_world_tcp, APPROACH_SPEED)])
                hang = ToPose(twins(self._station.hang_pose(robot.name)))
                up = robot.plan([Straight(X_world_above, 1.0), hang], after=down, opening=0.0)
        except PlanningError as error:
            return Turn("highest", robot.name, "unreachable", pile, grasp, self._watch.lap(), {error.reason: 1}), None
        with self._watch("approach"):
            robot.follow(down)
            robot.move_fingers(0, GRIP_FORCE)
        with self._watch("hang"):
            robot.follow(*gently(up))
        view = self._eyes.look_when_still(robot)
        if view.is_held_by(robot):
            return Turn("highest", robot.name, "held", pile, grasp, self._watch.lap()), view
        self._let_go(robot)
        return Turn("highest", robot.name, "missed", pile, grasp, self._watch.lap()), None

    def _highest_grasp(self, pile: View) -> ClothGrasp | None:
        points, station = object_points(pile.frame, pile.mask, spacing=0.005), self._station
        offsets = np.abs((points - station.centre) @ np.column_stack([station.forward, station.leftward]))
        points = points[(offsets < PILE_HALF_SIZE).all(axis=1) & (points[:, 2] > self._table_top + 0.006)]
        if len(points) < FEWEST_PILE_POINTS:
            return None
        # The tenth highest, as the very highest may be noise.
        top = points[np.argsort(points[:, 2])[-10]]
        top[2] = max(top[2] - PILE_GRASP_DEPTH, self._table_top + LOWEST_TCP)
        ways = twins(tcp_pose(top, -UP, station.leftward), like=self._right.X_world_tcp(pile.frame.joints))
        return ClothGrasp(ways[0], 1.0)

    def _take_lowest(self, view: View) -> tuple[Turn, Robot, View | None]:
        """Also returns which arm holds the cloth afterwards, and a look at it unless it has fallen."""
        grasps = lowest_point_grasps(view.points, self._station.forward)
        plan, refusals = self._plan_first(grasps, view, self._left)
        if plan is None:
            self._let_go(self._right)
            turn = Turn("lowest", self._left.name, "unreachable", view, None, self._watch.lap(), refusals)
            return turn, self._right, None
        self._execute(plan, self._left)
        held = self._eyes.look(self._left, self._right).is_held_by(self._left)
        holder, other = (self._left, self._right) if held else (self._right, self._left)
        after = self._hang_from(holder, other)
        if not (hangs := after.is_held_by(holder)):
            self._let_go(holder)
        outcome = "held" if held and hangs else "missed"
        turn = Turn("lowest", self._left.name, outcome, view, plan.grasp, self._watch.lap(), refusals)
        return turn, holder, after if hangs else None

    def _choose(
        self, view: View, selector: ClothSelector, holder: Robot, grasper: Robot, bars: Sequence[float]
    ) -> tuple[HangingCloth, list[ClothGrasp]]:
        """Rolling the holder's wrist turns another side of the cloth forward. It rolls once for each bar not met."""
        sense = -np.sign(view.frame.joints[holder.model.arms[holder.name].joints[-1]]) or 1.0
        for bar in (*bars, None):
            cloth = HangingCloth(view.frame, view.mask, view.tcp_of(holder), grasper.name)
            if not view.is_held_by(holder):
                return cloth, []
            with self._watch("select"):
                grasps = selector.select(cloth)
            if bar is None or (grasps and grasps[0].score >= bar):
                break
            joints = np.array([view.frame.joints[name] for name in holder.model.arms[holder.name].joints])
            joints[-1] += sense * np.pi / 2
            with self._watch("hang"):
                holder.follow(*gently(holder.plan([ToJoints(joints)])))
            view = self._eyes.look_when_still(holder)
        return cloth, grasps

    def _grasp_and_stretch(
        self, cloth: HangingCloth, grasps: Sequence[ClothGrasp], holder: Robot, grasper: Robot
    ) -> Turn:
        view = View(cloth.frame, cloth.mask)
        if not view.is_held_by(holder):
            return Turn("grasp", grasper.name, "unseen", view, None, self._watch.lap())
        plan, refusals = self._plan_first(grasps, view, grasper)
        if plan is None:
            return Turn("grasp", grasper.name, "unreachable", view, None, self._watch.lap(), refusals, view)
        with self._watch("stretch"):
            bias = self._pair.pull(10)
        self._execute(plan, grasper)
        stretch = estimate = None
        if self._eyes.look(holder, grasper).is_held_by(grasper):
            with self._watch("stretch"):
                stretch = self._pair.stretch(bias)
        with self._watch("stretch"):
            self._clock.sleep(STRETCH_SETTLING)
        after = self._eyes.look(holder, grasper)
        if stretch is None or not after.is_held_by(grasper):
            outcome = "missed"
        elif not after.is_held_by(holder):
            outcome = "slipped"
        else:
            grippers = np.array([after.tcp_of(self._left), after.tcp_of(self._right)])
            outcome, estimate = "held", self._judge.estimate(cloth, after.frame, after.mask, grippers)
        return Turn(
            "grasp", grasper.name, outcome, view, plan.grasp, self._watch.lap(), refusals, after, stretch, estimate
        )

    def _plan_first(
        self, grasps: Sequence[ClothGrasp], view: View, robot: Robot
    ) -> tuple[_Plan | None, dict[str, int]]:
        """The way in and the way on to the stretch, for the first grasp that has both."""
        refusals: Counter[str] = Counter()
        with self._watch("plan"):
            hull, joints = cloth_hull(view.points), robot.arm.joint_positions()
            for grasp in grasps[:MAX_GRASPS_PLANNED]:
                try:
                    approach = self._approachers[robot.name].plan(joints, grasp.X_world_tcp, hull)
                    return _Plan(grasp, approach, self._pair.plan_carry(robot, approach)), dict(refusals)
                except PlanningError as error:
                    if error.reason == "start_in_collision":
                        raise
                    refusals[error.reason] += 1
        return None, dict(refusals)

    def _execute(self, plan: _Plan, robot: Robot) -> None:
        with self._watch("approach"):
            robot.follow(plan.approach)
            robot.move_fingers(0, GRIP_FORCE)
        with self._watch("carry"):
            self._pair.follow(plan.carry)

    def _hang_from(self, holder: Robot, other: Robot) -> View:
        self._let_go(other)
        with self._watch("hang"):
            holder.follow(*gently(holder.plan([ToPose(twins(self._station.hang_pose(holder.name)))])))
        return self._eyes.look_when_still(holder)

    def _let_go(self, robot: Robot) -> None:
        with self._watch("release"):
            robot.move_fingers(robot.jaws.max_width, GRIP_FORCE)
            robot.go_home()
