"""Look, choose, pick and place: the verbs that a picking task is made of.

`look`, `choose`, `pick` and `place` each return when they are done. `reach`, `carry` and `let_go` return as soon as the
motion has begun, so that a task can `glimpse` and `choose` meanwhile.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from labhand.cell.schema import BinPickingSettings
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull, enclosing_hull
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import backed_off, invert, raised
from labhand.grasping.grasp import NO_POSE, Grasp, alike
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.motion.trajectory import MAX_START_ERROR, Trajectory
from labhand.tasks.bin_picking.delivery import Bins, Delivery, Load
from labhand.tasks.bin_picking.hand import Hand
from labhand.tasks.bin_picking.sightline import Sightline
from labhand.tasks.bin_picking.tray import Tray
from labhand.tasks.bin_picking.view import Eyes, View
from labhand.tasks.rig import Rig
from labhand.tasks.stopwatch import Stopwatch
from labhand.validation import suggest

APPROACH_SPEED = 0.45
LIFT_SPEED = 0.5
SHORTEST_APPROACH = 0.04
FINGERTIPS = 0.012
"""About how far the fingers reach beyond the TCP."""
HANGER_ON = 0.04
"""How far a second part may hang below the one that is held."""
HEADROOM = 0.025
"""Between the pile or a rim and whatever passes over it."""
ROLLING_REACH = 0.1
"""How far a part that is still moving may get before the hand arrives."""
MAX_GRASPS_PLANNED = 40
MAX_DETOURS_PLANNED = 5
HOPELESS_TWIN = 0.35
"""The cosine of a turn of the wrist so short that the other way round cannot be quicker."""
UNKNOWN_OBJECT = Hull(np.array([[0.0, 0.0, 0.01]]), 0.045)
"""What the planner takes to be in the hand when there is no mesh."""


@dataclass(frozen=True, eq=False)
class Pick:
    """The way in and the way out, so that the arm takes no part that it cannot deliver."""

    view: View
    grasp: Grasp
    X_world_pregrasp: Transform
    approach: Trajectory
    load: Load
    delivery: Delivery


class Picker:
    def __init__(
        self,
        rig: Rig,
        settings: BinPickingSettings,
        parts: Mapping[str, Mesh],
        rests: Mapping[str, Transform] | None = None,
    ) -> None:
        """With no `parts` it picks whatever it sees. With `rests` it lays the parts in the tray, and otherwise drops
        each type into a bin of its own."""
        self.robot, self.watch, self._clock = rig.robot(settings.arm), Stopwatch(rig.clock), rig.clock
        robot, self._settings = self.robot, settings
        self._eyes = Eyes(rig, settings, robot.model.cell.fixtures, parts, self.watch)
        self._selector = rig.grasp_selector(settings.arm, parts, rests)
        self._hand, self._bins = Hand(robot, rig.clock, self.watch), Bins(robot)
        self.tray = Tray(robot, settings, parts, rests) if rests else None
        self._targets: dict[str | None, str] = {
            None: settings.target,
            **dict(zip(parts, settings.targets, strict=False)),
        }
        self._hulls = {name: enclosing_hull(mesh.vertices) for name, mesh in parts.items()}
        self._sightlines = {name: Sightline(robot, settings.camera, name) for name in robot.model.cell.fixtures}
        self.begin()

    def begin(self) -> None:
        """The cell has been set up anew."""
        self._eyes.forget()
        self._bins.counts.clear()
        if self.tray:
            self.tray.clear()
        self._motion: tuple[str, Trajectory] | None = None
        self._on_stand: list[Hull] = []
        self._failed: list[Transform] = []
        self.refused: list[Grasp] = []
        """By the last `choose`: the selector's refusals, and the planner's of grasps better than the chosen one."""

    def look(self, fixture: str | None = None, afresh: bool = False) -> View:
        """At the source bin, or another fixture. An arm that is in the way goes home first."""
        name = fixture or self._settings.source
        if name not in self._sightlines:
            raise InputError(f"no fixture {name!r}; {suggest(name, self._sightlines)}")
        self.finish()
        if not self._sightlines[name].is_clear(self.robot.arm.joint_positions()):
            self.go_home()
        return self._see(name, afresh)

    def glimpse(self, fixture: str) -> View | None:
        """A look as soon as the motion that has just begun is out of the way; None if it never is."""
        if self._motion is None:
            return None
        stage = self._motion[0]
        with self.watch(stage):
            if self._clear_at is None or self._clear_of != fixture:
                return None
            self._clock.sleep(self._clear_at)
        return self._see(fixture)

    def choose(self, view: View, target: str | None = None) -> Pick | None:
        """The best pick that can be carried through, to the bin named `target` or else to where the part belongs."""
        bins = [name for name, fixture in self.robot.model.cell.fixtures.items() if fixture.shape == "bin"]
        if target is not None and target not in bins:
            raise InputError(f"no bin {target!r}; {suggest(target, bins)}")
        with self.watch("grasp"):
            grasps = [] if view.is_empty else self._selector.select(view.frame, view.labels, view.poses)
        grasps = _refusing_near(self._eyes.stirring(view), grasps)
        self.refused = [grasp for grasp in grasps if grasp.refusal]
        with self.watch("plan"):
            for grasp, regrasp in self._in_order(view, [grasp for grasp in grasps if not grasp.refusal]):
                try:
                    return self._quicker_twin(view, grasp, target, regrasp)
                except PlanningError as error:
                    if error.reason == "start_in_collision":
                        raise
                    self.refused.append(replace(grasp, refusal=error.reason))
        return None

    def pick(self, pick: Pick) -> str:
        """Returns "held", or else "missed" or "misgripped" with the hand back out of the bin."""
        self.reach(pick)
        outcome = self.grip(pick)
        self.finish()
        return outcome

    def place(self, pick: Pick) -> str:
        """Returns "placed", "set_down" for a part that is now on the stand, or "dropped"."""
        self.carry(pick)
        outcome = self.let_go(pick)
        self.leave(pick)
        self.finish()
        return outcome

    def reach(self, pick: Pick) -> None:
        self.finish()
        self._hand.open_within(pick.grasp, 0.5 * pick.approach.duration)
        self._start("approach", pick.approach)

    def grip(self, pick: Pick) -> str:
        """After a failure, the arm is on its way home."""
        self.finish()
        outcome = self._hand.close(pick.grasp, exactly=pick.delivery.spot is not None)
        if outcome == "held" and self._is_pulled_from(pick.approach):
            outcome = "misgripped"
        if outcome != "held":
            self._failed.append(pick.grasp.X_world_tcp)
            self._hand.release(pick.grasp)
            # An arm that a wedged part has pulled aside springs back as the fingers open.
            self._hand.wait()
            with self.watch("plan"):
                moves: list[Move] = [Straight(pick.X_world_pregrasp, LIFT_SPEED), self.robot.to_home]
                retreat = self.robot.plan(moves, opening=pick.load.opening, obstacles=self.placed)
            self._start("retreat", retreat, pick.view.name)
        return outcome

    def carry(self, pick: Pick) -> None:
        if pick.view.name == self._settings.stand:
            self._on_stand = []
        self._start("carry", pick.delivery.carry, self._settings.source, pick.load.hull)

    def holds(self, pick: Pick) -> bool:
        self.finish()
        return self._hand.holds(pick.grasp)

    def put_back(self, pick: Pick) -> None:
        """Drop what is in the hand into the source bin."""
        self.finish()
        with self.watch("plan"):
            load, top = replace(pick.load, after=None, lift=[]), float(pick.view.pile.points[:, 2].max())
            # Whatever hangs from the part is unknown, and must pass over the pile too.
            way = self._bins.plan(load, self._settings.source, top + HANGER_ON)
        self._start("retreat", way.carry)
        self.finish()
        self._hand.release(pick.grasp)
        self._failed.append(pick.grasp.X_world_tcp)

    def let_go(self, pick: Pick) -> str:
        delivery, held = pick.delivery, self.holds(pick)
        if delivery.lower is not None:
            self._start("place", delivery.lower)
            self.finish()
        self._hand.release(pick.grasp)
        if not held:
            self._failed.append(pick.grasp.X_world_tcp)
            return "dropped"
        self._failed = []
        self._bins.counts[delivery.fixture] += 1
        if self.tray:
            self.tray.note(delivery)
        return "set_down" if delivery.fixture == self._settings.stand else "placed"

    def leave(self, pick: Pick) -> None:
        """Begin to withdraw from a part that has been laid down. From over a bin there is no need."""
        if pick.delivery.leave is not None:
            self._hand.wait()
            next_look = pick.delivery.fixture if pick.delivery.spot is None else self._settings.source
            self._start("withdraw", pick.delivery.leave, next_look)

    def finish(self) -> None:
        """Wait for the arm and the fingers."""
        if self._motion is not None:
            stage, self._motion = self._motion[0], None
            with self.watch(stage):
                self.robot.arm.wait()
        self._hand.wait()

    def go_home(self) -> None:
        self.finish()
        with self.watch("retreat"):
            self.robot.go_home(self.placed)

    @property
    def placed(self) -> list[Hull]:
        """What lies on the stand and in the tray."""
        return [*self._on_stand, *(self.tray.obstacles if self.tray else [])]

    def _is_pulled_from(self, trajectory: Trajectory) -> bool:
        """By closing on a wedged part. The driver would refuse the way out that was planned from there."""
        joints = self.robot.arm.joint_positions()
        return any(abs(joints[name] - end) > 0.8 * MAX_START_ERROR for name, end in trajectory.end.items())

    def _see(self, name: str, afresh: bool = False) -> View:
        view = self._eyes.look(name, afresh)
        if name == self._settings.stand:
            self._on_stand = [] if view.is_empty else [view.pile]
        return view

    def _start(self, stage: str, trajectory: Trajectory, clearing: str = "", held: Hull | None = None) -> None:
        with self.watch(stage):
            self.robot.arm.start(trajectory)
            self.watch.moving(stage, trajectory.duration)
            self._motion, self._clear_of = (stage, trajectory), clearing
            self._clear_at = self._sightlines[clearing].clear_from(trajectory, held) if clearing else None

    def _in_order(self, view: View, grasps: list[Grasp]) -> Iterator[tuple[Grasp, bool]]:
        """Each grasp, and whether it is to end on the stand. Those that have just failed go last."""
        failed = np.reshape(self._failed, (-1, 4, 4))
        grasps = sorted(grasps, key=lambda grasp: int(alike(failed, grasp.X_world_tcp).sum()))[:MAX_GRASPS_PLANNED]
        serving = []
        for grasp in grasps:
            part, X_tcp_part = self._in_hand(view, grasp)
            regrasp = self.tray is not None and not self.tray.serves(str(part), X_tcp_part, grasp.opening)
            serving += [] if regrasp or self.tray is None else [grasp]
            yield grasp, regrasp
        # Where the arm cannot reach the tray with a grasp that would serve, the stand still gives it a choice.
        yield from ((grasp, True) for grasp in serving[:MAX_DETOURS_PLANNED])

    def _in_hand(self, view: View, grasp: Grasp) -> tuple[str | None, Transform]:
        if grasp.pose_index == NO_POSE:
            return None, np.eye(4)
        pose = view.poses[grasp.pose_index]
        return pose.part, invert(grasp.X_world_tcp) @ view.frame.X_world_camera @ pose.X_camera_part

    def _quicker_twin(self, view: View, grasp: Grasp, target: str | None, regrasp: bool) -> Pick:
        after = self._motion and self._motion[1]
        opening_axis = self.robot.X_world_tcp(self.robot.joints_after(after))[:3, 1]
        picks: list[Pick] = []
        for X_world_tcp in sorted(grasp.twins, key=lambda X: -float(X[:3, 1] @ opening_axis)):
            if picks and self.tray is None and X_world_tcp[:3, 1] @ opening_axis < -HOPELESS_TWIN:
                break
            try:
                picks.append(self._plan(view, replace(grasp, X_world_tcp=X_world_tcp), target, regrasp, after))
            except PlanningError as error:
                if error.reason == "start_in_collision":
                    raise
                failure = error
        if not picks:
            raise failure
        return min(picks, key=lambda pick: pick.approach.duration + pick.delivery.duration)

    def _plan(self, view: View, grasp: Grasp, target: str | None, regrasp: bool, after: Trajectory | None) -> Pick:
        X_world_tcp, opening = grasp.X_world_tcp, self._hand.opening(grasp)
        obstacles = [view.pile, *(hull for hull in self.placed if hull is not view.pile)]
        safe_height = max(view.fixture.rim, view.pile.points[:, 2].max()) + HEADROOM
        back = max((safe_height + 0.015 - X_world_tcp[2, 3]) / -X_world_tcp[2, 2], SHORTEST_APPROACH)
        X_world_pregrasp = backed_off(X_world_tcp, back)
        moves: list[Move] = [ToPose([X_world_pregrasp]), Straight(X_world_tcp, APPROACH_SPEED)]
        approach = self.robot.plan(moves, after=after, opening=opening, obstacles=obstacles)

        part, X_tcp_part = self._in_hand(view, grasp)
        held = UNKNOWN_OBJECT if part is None else self._hulls[part].moved(X_tcp_part)
        bottom = min(held.moved(X_world_tcp).points[:, 2].min() - held.radius, X_world_tcp[2, 3] - FINGERTIPS)
        lift = Straight(raised(X_world_tcp, safe_height - bottom), LIFT_SPEED)
        load = Load(approach, [lift], part, X_tcp_part, held, grasp.width, opening, obstacles)
        try:
            if target or self.tray is None:
                delivery = self._bins.plan(load, target or self._targets[part])
            elif regrasp:
                # What lies on the stand is no obstacle to setting it down there again.
                others = obstacles[1:] if view.name == self._settings.stand else obstacles
                delivery = self.tray.plan_regrasp(replace(load, obstacles=others))
            else:
                delivery = self.tray.plan(load)
        except PlanningError as error:
            # These plans start where the arm only would be, so a collision there rules out this grasp and no more.
            raise PlanningError(error.reason.replace("start_in", "goal_in"), str(error)) from None
        return Pick(view, grasp, X_world_pregrasp, approach, load, delivery)


def _refusing_near(stirring: Floats, grasps: list[Grasp]) -> list[Grasp]:
    def is_near(grasp: Grasp) -> bool:
        return bool((np.linalg.norm(stirring[:, :2] - grasp.X_world_tcp[:2, 3], axis=1) < ROLLING_REACH).any())

    return [replace(grasp, refusal="moving") if not grasp.refusal and is_near(grasp) else grasp for grasp in grasps]
