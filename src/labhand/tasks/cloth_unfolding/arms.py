"""Two arms that hold one piece of cloth, and so must move together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labhand.devices.protocols import Clock
from labhand.geometry.arrays import Floats
from labhand.geometry.transforms import backed_off, transform
from labhand.grasping.cloth.approach import twins
from labhand.motion.collision import CollisionModel
from labhand.motion.request import Move, PlanningError, PlanRequest, Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.tasks.cloth_unfolding.station import MAX_GAP, SLACK, TENSION, Station
from labhand.tasks.robot import Robot

SWING_SPEED, SWING_ACCELERATION = 1.0, 2.5
"""Of any joint while cloth hangs from the arm."""
LEAST_GAP = 0.08
ARM_CLEARANCE = 0.01
STIFFEST_CLOTH = 100.0
"""Newtons for a strain of 1. Each step of the stretch is so short that such cloth would only just reach the tension."""
MAX_STRETCH_STEPS = 60
STRETCH_SPEED = 0.15
SENSOR_PERIOD = 0.02


@dataclass(frozen=True)
class Stretch:
    taut: bool
    gap: float
    tensions: list[tuple[float, float]]
    """Seconds and newtons."""


def gently(*trajectories: Trajectory) -> list[Trajectory]:
    """Slowed so that cloth swings little, and so that all end together."""

    def least_duration(trajectory: Trajectory) -> float:
        speed, acceleration = (np.abs(trajectory.at(trajectory.times, order)).max() for order in (1, 2))
        return trajectory.duration * float(max(1, speed / SWING_SPEED, np.sqrt(acceleration / SWING_ACCELERATION)))

    duration = max(map(least_duration, trajectories))
    return [
        Trajectory(t.joints, t.times * (duration / t.duration), t.positions, t.velocities * (t.duration / duration))
        for t in trajectories
    ]


class ArmPair:
    def __init__(self, left: Robot, right: Robot, station: Station, clock: Clock) -> None:
        self._robots, self._station, self._clock = (left, right), station, clock
        self._collision = CollisionModel(left.kinematics, left.model.arms[left.name])

    def gap(self, joints: Mapping[str, float]) -> float:
        left, right = (robot.X_world_tcp(joints)[:3, 3] for robot in self._robots)
        return float(np.linalg.norm(left - right))

    def plan_carry(self, grasper: Robot, approach: Trajectory) -> list[Trajectory]:
        """From the end of a grasp to facing each other, without ever pulling at the cloth. Raises `PlanningError`."""
        start = grasper.joints_after(approach)
        holder = next(robot for robot in self._robots if robot is not grasper)
        gap, X_world_grasp = self.gap(start), grasper.X_world_tcp(start)
        toward_holder = holder.X_world_tcp(start)[:3, 3] - X_world_grasp[:3, 3]

        def plan(robot: Robot, *first: Move) -> Trajectory:
            goal = ToPose(twins(self._station.stretch_pose(robot.name, min(max(SLACK * gap, LEAST_GAP), MAX_GAP))))
            return robot.planner.plan(PlanRequest(robot.name, start, [*first, goal]))

        held = plan(holder)
        for share in (0.1, 0.25, 0.4):
            try:
                grasped = plan(grasper, Straight(transform(translation=share * toward_holder) @ X_world_grasp, 1.0))
                carry = gently(*((held, grasped) if holder is self._robots[0] else (grasped, held)))
                self._check_together(start, carry, max(gap, LEAST_GAP) + 0.005)
            except PlanningError as error:
                failure = error
            else:
                return carry
        raise failure

    def follow(self, trajectories: Sequence[Trajectory]) -> None:
        for robot, trajectory in zip(self._robots, trajectories, strict=True):
            robot.arm.start(trajectory)
        for robot in self._robots:
            robot.arm.wait()

    def pull(self, samples: int) -> float:
        """How hard the arms feel themselves pulled together, their sensors' bias included."""
        readings = []
        for _ in range(samples):
            self._clock.sleep(SENSOR_PERIOD)
            left, right = (robot.arm.wrench()[:3] for robot in self._robots)
            readings.append((right - left) @ self._station.leftward / 2)
        return float(np.mean(readings))

    def stretch(self, bias: float) -> Stretch:
        """Back apart in steps until the cloth is taut or the gap at its limit. `bias` is the `pull` of slack cloth."""
        began, tensions = self._clock.now(), []
        for step in range(MAX_STRETCH_STEPS + 1):
            tension = self.pull(4) - bias
            tensions.append((round(self._clock.now() - began, 2), round(tension, 2)))
            joints = self._robots[0].arm.joint_positions()
            gap, taut = self.gap(joints), tension > 0.9 * TENSION
            stride = min((1.1 * TENSION - max(tension, 0)) * gap / STIFFEST_CLOTH, MAX_GAP - 0.002 - gap)
            if taut or gap > MAX_GAP - 0.004 or step == MAX_STRETCH_STEPS:
                break
            goals = [backed_off(robot.X_world_tcp(joints), stride / 2) for robot in self._robots]
            self.follow(
                [robot.plan([Straight(X, STRETCH_SPEED)]) for robot, X in zip(self._robots, goals, strict=True)]
            )
        return Stretch(taut, gap, tensions)

    def _check_together(self, start: Mapping[str, float], carry: Sequence[Trajectory], max_gap: float) -> None:
        """Each was planned around the other arm standing still."""
        times = np.arange(0, carry[0].duration, 0.05)
        paths: list[Floats] = [trajectory.at(times) for trajectory in carry]
        names = [name for trajectory in carry for name in trajectory.joints]
        states = [{**start, **dict(zip(names, row, strict=True))} for row in np.hstack(paths)]
        if max(map(self.gap, states)) > max_gap:
            raise PlanningError("no_path", "on the way to the stretch, the arms would tear the cloth")
        for joints in states:
            configuration = self._collision.kinematics.configuration(joints)
            checker = self._collision.checker(configuration)
            if not checker.is_free(configuration[self._collision.columns], ARM_CLEARANCE):
                raise PlanningError("path_in_collision", "on the way to the stretch, the arms would meet")
