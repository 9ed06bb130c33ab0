"""The last millimetres, by force: go down, search when stopped, notice a jam."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from labhand.devices.protocols import Clock
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.transforms import apply, from_xyz_rotvec, invert, transform
from labhand.motion.compliance import MAX_STIFFNESS, MAX_TURN_STIFFNESS, CompliantTarget
from labhand.tasks.robot import Robot

PERIOD = 0.02
FORCE_CAP = 14.0
PUSH = 8.0
SEARCH_PUSH = 4.5
"""Light enough for the part to slide, where friction would otherwise drag it askew."""
FAST, SLOW = 0.03, 0.01
"""m/s. Meeting something rigid stays under 20 N only at the slower; the faster is for what was seen to be free."""
CAUTION = 0.002
"""It goes slowly this near to any height at which it may touch."""
BRAKING = 0.012
"""It slows this far above where the view ends, for the depth noise and for the arm to follow."""
SEATED = 0.0025
STALL_TIME = 0.12
PROGRESS, CLEAR_DROP = 0.0002, 0.0008
SEARCH_HERTZ = 2.0
TIP_GAIN = 1.0
"""Friction in the joints tilts the hand, and friction on the ledge holds the tip back. More pull rights it."""
SEARCH_TIME = 3.5
SEARCH_TURN = math.radians(1.2)
JAM_TIME = 1.5
PATIENCE_WITHOUT_SEARCH = 0.4
TIME_LIMIT = 30.0


@dataclass
class Trace:
    """Samples of (seconds, value) for the report."""

    force: list[tuple[float, float]] = field(default_factory=list)
    depth: list[tuple[float, float]] = field(default_factory=list)
    searching: float = 0.0


class Descent:
    """One attempt. `ledges` are the heights above the seat at which the part lands if it is a little to one side."""

    def __init__(
        self,
        robot: Robot,
        clock: Clock,
        X_world_seated: Transform,
        tip: Floats,
        ledges: Sequence[float],
        clearance: float,
    ) -> None:
        """`X_world_seated` is the TCP's pose once the part is home, and `tip` the middle of the part's foot there."""
        self._robot, self._clock, self._tip = robot, clock, tip
        self._X_tip_tcp, self._tip_in_tcp = transform(None, -tip) @ X_world_seated, apply(invert(X_world_seated), tip)
        self._ledges = np.array([*ledges, 0.0])
        self._sweep = min(0.004 + 16 * clearance, 0.02)
        """In m/s: slow enough for the part to drop while it is over the hole."""
        self._pitch = min(1.2 * clearance + 0.0001, 0.0015)
        """How much the spiral widens in one turn, which must not step over the hole."""
        self.trace = Trace()

    def run(self, search: bool, free_to: float = math.inf) -> str:
        """Returns seated; no_entry or jammed, with the part drawn out again; or stuck. The arm ends stiff.

        `free_to` is the height above the seat down to which the way is known to be free.
        """
        try:
            outcome = self._descend(search, free_to)
            return outcome if outcome == "seated" or self._back_off() else "stuck"
        finally:
            self._robot.arm.comply(None)

    def _descend(self, search: bool, free_to: float) -> str:
        arm = self._robot.arm
        tare = np.mean([arm.wrench()[:3] for _ in range(5)], axis=0)
        aim = lowest = self._offset()[1]
        centre: Floats = np.zeros(3)
        """Where the spring pulls when not searching: x, y and the turn about z."""
        stalled = -STALL_TIME
        # Counting periods, rather than reading the clock, keeps a simulated run repeatable.
        for tick in range(round(TIME_LIMIT / PERIOD)):
            aside, height = self._offset()
            force = float(np.linalg.norm(arm.wrench()[:3] - tare))
            self.trace.force.append((round(tick * PERIOD, 2), round(force, 2)))
            self.trace.depth.append((round(tick * PERIOD, 2), round(1000 * float(self._ledges[0] - height), 2)))
            on_ledge = np.abs(self._ledges[:-1] - height).min(initial=1) < 2 * CAUTION
            # Sliding about on a ledge tips a part a little; only a clear drop means that it has gone in.
            if height < lowest - (CLEAR_DROP if stalled > 0.1 else PROGRESS):
                if stalled > 0.1:
                    centre = np.array([*aside, centre[2] + search * self._sway(stalled, on_ledge)[2] / 2])
                lowest, stalled = height, -STALL_TIME
            elif stalled > 0 or aim < height - 0.9 * SEARCH_PUSH / MAX_STIFFNESS:
                stalled += PERIOD
            if height < SEATED and stalled > -STALL_TIME / 2:
                return "seated"
            if stalled > (PATIENCE_WITHOUT_SEARCH if not search else SEARCH_TIME if on_ledge else JAM_TIME):
                return "no_entry" if on_ledge else "jammed"
            # A part that is worked about for long creeps up in the fingers, which would pass for progress.
            if self.trace.searching > 2 * SEARCH_TIME:
                break
            searching = search and stalled > 0
            self.trace.searching += searching * PERIOD
            # What the part does not feel of the push is lost in the joints, as it is near a singularity.
            push = SEARCH_PUSH if searching and on_ledge else PUSH if on_ledge or force > PUSH / 2 else FORCE_CAP
            aim = max(aim - self._speed(aim, height, free_to) * PERIOD, height - push / MAX_STIFFNESS)
            x, y, turn = centre + searching * self._sway(stalled, on_ledge)
            sideways = np.array([x, y]) + on_ledge * TIP_GAIN * ((x, y) - aside)
            self._pull_to(np.array([*sideways, aim]), turn)
        return "jammed"

    def _speed(self, aim: float, height: float, free_to: float) -> float:
        may_touch = ((aim - self._ledges < CAUTION) & (height - self._ledges > -CAUTION / 2)).any()
        return SLOW if may_touch or aim < free_to + BRAKING else FAST

    def _sway(self, seconds: float, on_ledge: bool) -> Floats:
        """A spiral with a rocking turn: wide to find a hole, and tight to work a part down one."""
        # Once it is wide, the spiral goes at a steady speed that the capped spring can keep up.
        phase = min(
            math.tau * SEARCH_HERTZ * seconds, math.sqrt(2 * math.tau * self._sweep * abs(seconds) / self._pitch)
        )
        radius = min(0.0002 + self._pitch * phase / math.tau, math.inf if on_ledge else 0.002)
        turn = SEARCH_TURN * min(seconds / 2, 1.0) * math.sin(0.62 * phase)
        return np.array([radius * math.cos(phase), radius * math.sin(phase), turn])

    def _back_off(self) -> bool:
        """Compliantly, as a stiff arm would tear a wedged part out of the hand or the board off the table."""
        clear = self._ledges[0] + 2 * CAUTION
        for _ in range(round((1.0 + clear / SLOW) / PERIOD)):
            aside, height = self._offset()
            if height > clear:
                return True
            self._pull_to(np.array([*aside, height + FORCE_CAP / MAX_STIFFNESS]), 0.0)
        return False

    def _pull_to(self, offset: Floats, turn: float) -> None:
        X_world_tcp = from_xyz_rotvec(self._tip + offset, (0, 0, turn)) @ self._X_tip_tcp
        self._robot.arm.comply(CompliantTarget(X_world_tcp, MAX_STIFFNESS, MAX_TURN_STIFFNESS, FORCE_CAP))
        self._clock.sleep(PERIOD)

    def _offset(self) -> tuple[Floats, float]:
        """How far the tip is from its goal: sideways, and upwards."""
        offset = apply(self._robot.X_world_tcp_now, self._tip_in_tcp) - self._tip
        return offset[:2], float(offset[2])
