"""Fingers or a cup around one grasp, and what their travel says about it."""

from labhand.devices.protocols import Clock
from labhand.grasping.grasp import NO_POSE, Grasp
from labhand.tasks.robot import Robot
from labhand.tasks.stopwatch import Stopwatch

GRIP_FORCE = 40.0
STALLED = 0.001
"""Fingers that stop this far short of their goal have something between them."""
WIDTH_TOLERANCE = 0.008
EXACT_WIDTH_TOLERANCE = 0.003


class Hand:
    def __init__(self, robot: Robot, clock: Clock, watch: Stopwatch) -> None:
        self._robot, self._clock, self._watch = robot, clock, watch
        self._suction, self._stage = robot.model.arms[robot.name].suction, ""

    def opening(self, grasp: Grasp) -> float:
        return self._robot.jaws.max_width if self._suction else grasp.opening

    def open_within(self, grasp: Grasp, seconds: float) -> None:
        """Return once the fingers can be open in this much more time."""
        with self._watch("approach"):
            excess = self._start("approach", self.opening(grasp)) - seconds
            # A real gripper is slower than its rating, and may open and close fully at its first command.
            if self._robot.model.cell.arms[self._robot.name].driver:
                self._robot.gripper.wait()
            elif excess > 0:
                self._clock.sleep(excess)

    def close(self, grasp: Grasp, exactly: bool) -> str:
        with self._watch("grip"):
            width = self._robot.move_fingers(self._goal(grasp), GRIP_FORCE)
        if width < self._goal(grasp) + STALLED:
            return "missed"
        tolerance = EXACT_WIDTH_TOLERANCE if exactly else WIDTH_TOLERANCE
        measured = grasp.pose_index != NO_POSE and not self._suction
        return "misgripped" if measured and abs(width - grasp.width) > tolerance else "held"

    def holds(self, grasp: Grasp) -> bool:
        with self._watch("release"):
            return self._robot.width > self._goal(grasp) + STALLED

    def release(self, grasp: Grasp) -> None:
        with self._watch("release"):
            self._watch.moving("release", self._start("release", self.opening(grasp)))

    def wait(self) -> None:
        if self._stage:
            stage, self._stage = self._stage, ""
            with self._watch(stage):
                self._robot.gripper.wait()

    def _goal(self, grasp: Grasp) -> float:
        return self._robot.jaws.squeeze_to(grasp.least_width)

    def _start(self, stage: str, width: float) -> float:
        """Returns how long the fingers will take."""
        seconds = abs(width - self._robot.width) / self._robot.jaws.speed
        self._robot.gripper.start(width, GRIP_FORCE)
        self._stage = stage
        return seconds
