"""A trial in which the user's policy drives the arm, and the task only waits for its end."""

from collections.abc import Iterator

from labhand.cell.schema import InsertionSettings
from labhand.tasks.insertion.kit import Kit
from labhand.tasks.insertion.start import starting_hold
from labhand.tasks.insertion.task import Turn
from labhand.tasks.rig import Rig

TIME_LIMIT = 60.0
OPENED = 0.005
"""Fingers that are this much wider than the peg have let go."""
PERIOD, SETTLING_TIME = 0.1, 0.5


class PolicyTrial:
    def __init__(self, rig: Rig, settings: InsertionSettings) -> None:
        self._robot, self._clock = rig.robot(settings.arm), rig.clock

    def run(self, kit: Kit) -> Iterator[Turn]:
        robot, clock = self._robot, self._clock
        width, began = starting_hold(kit.pieces[0], robot.jaws)[0].width, clock.now()
        while (holding := robot.width < width + OPENED) and clock.now() - began < TIME_LIMIT:
            clock.sleep(PERIOD)
        clock.sleep(SETTLING_TIME)
        yield Turn("policy", "timed_out" if holding else "released", {"policy": clock.now() - began})
