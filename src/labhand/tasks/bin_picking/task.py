"""Empty a bin: into other bins by type, or onto a tray. The next pick is chosen while the last is on its way."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labhand.cell.schema import BinPickingSettings
from labhand.geometry.arrays import Transform
from labhand.geometry.mesh import Mesh
from labhand.grasping.grasp import NO_POSE, REFUSALS, Grasp
from labhand.perception.departures import Departures, Pile
from labhand.perception.segmentation import object_points
from labhand.tasks.bin_picking.dragging import drag
from labhand.tasks.bin_picking.picker import Pick, Picker
from labhand.tasks.bin_picking.view import View
from labhand.tasks.rig import Rig

MAX_FRUITLESS_LOOKS = 3
MAX_FAILURES_IN_A_ROW = 8
MAX_DRAGS_IN_A_ROW = 8
MAX_REGRASPS = 4
MAX_WAITS_IN_A_ROW = 30
SETTLING_TIME = 0.3
DELIVERED = ("placed", "double")


@dataclass(frozen=True, eq=False)
class Turn:
    """One turn of the task: what it saw, what it did about it, and how that ended."""

    view: View
    grasp: Grasp | None
    outcome: str
    refused: Sequence[Grasp]
    seconds: Mapping[str, float]
    overlapped: Mapping[str, float]
    """Seconds of work that was done during those motions."""
    destination: str | None = None
    parts: int = 0
    """How many reached their place."""


@dataclass(frozen=True, eq=False)
class _Choice:
    view: View
    pick: Pick | None
    refused: Sequence[Grasp]
    at_rest: bool
    """Whether the view was a search of its own, with the arm at rest."""


class BinPicking:
    def __init__(
        self,
        rig: Rig,
        settings: BinPickingSettings,
        parts: Mapping[str, Mesh],
        rests: Mapping[str, Transform] | None = None,
    ) -> None:
        self._picker, self._clock, self._settings = Picker(rig, settings, parts, rests), rig.clock, settings
        self._watch, self._departures = self._picker.watch, Departures(parts)
        self._known, self._one_at_a_time = bool(parts), len(parts) > 1 or bool(rests)

    def run(self) -> Iterator[Turn]:
        """Pick until the bin is empty or nothing more can be done. The last turn's outcome says which."""
        self._unreported: list[Turn] = []
        self._placed = self._drags = self._regrasps = self._waits = 0
        self._on_stand = False
        self._picker.begin()
        self._watch.restart()
        try:
            yield from self._turns()
        except Exception:
            yield from self._report()
            raise
        yield from self._report()

    def _turns(self) -> Iterator[Turn]:
        self._picker.go_home()
        choice, fruitless, failures = None, 0, 0
        while fruitless < MAX_FRUITLESS_LOOKS and failures < MAX_FAILURES_IN_A_ROW:
            if choice is None or (choice.pick is None and not choice.at_rest):
                choice = self._choose_at_rest()
            if choice.pick is None:
                outcome = self._without_pick(choice)
                self._note(choice, outcome)
                if outcome in ("empty", "full"):
                    return
                yield from self._report()
                hopeful = outcome == "dragged" or (outcome == "moving" and self._waits < MAX_WAITS_IN_A_ROW)
                choice, fruitless = None, 0 if hopeful else fruitless + 1
                continue
            outcome, choice = yield from self._execute(choice, choice.pick)
            fruitless, failures = 0, 0 if outcome in DELIVERED else failures + (outcome != "set_down")

    def _choose_at_rest(self) -> _Choice:
        picker = self._picker
        if self._on_stand:
            choice = self._choose(picker.look(self._settings.stand, afresh=True), at_rest=True)
            if not choice.view.is_empty:
                return choice
            self._on_stand = False
        # The arm itself may be what hides the last part.
        picker.go_home()
        return self._choose(picker.look(afresh=True), at_rest=True)

    def _choose(self, view: View, at_rest: bool = False) -> _Choice:
        picker, tray = self._picker, self._picker.tray
        if tray and tray.is_full:
            return _Choice(view, None, [], at_rest)
        # A part that regrasps do not turn over goes back to take its chance in the pile.
        target = self._settings.source if self._regrasps >= MAX_REGRASPS and view.name == self._settings.stand else None
        pick = picker.choose(view, target)
        return _Choice(view, pick, picker.refused, at_rest)

    def _execute(self, choice: _Choice, pick: Pick) -> Generator[Turn, None, tuple[str, _Choice | None]]:
        """Returns the outcome, and the next choice if it could be made on the way."""
        picker = self._picker
        picker.reach(pick)
        self._waits = 0
        yield from self._report()
        outcome = picker.grip(pick)
        if outcome == "held":
            outcome, extra, view = self._deliver(pick)
            view = self._next_view(pick, outcome, view)
        else:
            extra, view = 0, picker.glimpse(pick.view.name)
        parts = 1 + extra if outcome in DELIVERED else 0
        self._placed, self._drags = self._placed + parts, 0 if parts else self._drags
        try:
            following = None if view is None else self._choose(view)
            picker.finish()
        finally:
            self._note(choice, outcome, parts)
        return outcome, following

    def _deliver(self, pick: Pick) -> tuple[str, int, View | None]:
        """The outcome, how many more parts came along, and any look at the source that was taken on the way."""
        picker, source, stand = self._picker, self._settings.source, self._settings.stand
        picker.carry(pick)
        view = picker.glimpse(source) if pick.delivery.fixture not in (source, stand) else None
        extra = self._extra_parts(pick, view)
        if extra and self._one_at_a_time and picker.holds(pick):
            picker.put_back(pick)
            return "put_back", extra, None
        outcome = picker.let_go(pick)
        picker.leave(pick)
        if outcome == "placed" and pick.delivery.fixture == source:
            outcome = "returned"
        elif outcome == "placed" and extra:
            outcome = "double"
        return outcome, extra, view

    def _next_view(self, pick: Pick, outcome: str, on_the_way: View | None) -> View | None:
        """What to choose the next pick from; None if that must wait for the arm to rest."""
        stand = self._settings.stand
        more_on_stand = pick.view.name == stand and (len(pick.view.poses) > 1 or outcome == "dropped")
        self._on_stand = outcome == "set_down" or more_on_stand
        self._regrasps = self._regrasps + 1 if outcome == "set_down" else 0
        if outcome == "set_down":
            return self._picker.glimpse(str(stand))
        if self._on_stand or outcome == "dropped":
            return None
        if on_the_way is None and outcome == "placed":
            return self._picker.glimpse(self._settings.source)
        return on_the_way

    def _extra_parts(self, pick: Pick, view: View | None) -> int:
        if view is None or view.name != pick.view.name or pick.grasp.pose_index == NO_POSE:
            return 0
        with self._watch("count"):
            before, after = (Pile(seen.frame.depth, seen.objects, seen.poses) for seen in (pick.view, view))
            return self._departures.extra(before, after, pick.grasp.pose_index, view.frame.intrinsics)

    def _without_pick(self, choice: _Choice) -> str:
        view, picker = choice.view, self._picker
        if view.is_empty:
            return "empty" if view.shows_fixture else "unseen"
        if picker.tray and picker.tray.is_full:
            return "full"
        if any(grasp.refusal == "moving" for grasp in choice.refused):
            self._waits += 1
            with self._watch("wait"):
                self._clock.sleep(SETTLING_TIME)
            return "moving"
        # What is not recognised may not be a part at all, and is left alone unless parts have come from this pile.
        trusted = view.poses or not self._known or (self._placed and view.pile.points[:, 2].max() < view.fixture.rim)
        if trusted and self._drags < MAX_DRAGS_IN_A_ROW and picker.robot.can_comply:
            self._drags += 1
            with self._watch("drag"):
                points, rng = object_points(view.frame, view.objects, spacing=0.004), np.random.default_rng(self._drags)
                if drag(picker.robot, self._clock, view.name, points, [view.pile, *picker.placed], rng):
                    return "dragged"
        self._on_stand = False
        if any(grasp.refusal not in REFUSALS for grasp in choice.refused):
            return "unreachable"
        return "ungraspable" if view.poses or not self._known else "unrecognised"

    def _note(self, choice: _Choice, outcome: str, parts: int = 0) -> None:
        grasp, destination = (choice.pick.grasp, choice.pick.delivery.fixture) if choice.pick else (None, None)
        seconds = self._watch.lap(), self._watch.overlapped()
        self._unreported.append(Turn(choice.view, grasp, outcome, choice.refused, *seconds, destination, parts))

    def _report(self) -> Iterator[Turn]:
        """Whoever records a turn takes time over it, so it is handed over while the arm moves, if it will again."""
        with self._watch("record"):
            while self._unreported:
                yield self._unreported.pop(0)
