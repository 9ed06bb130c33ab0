"""Freeing what cannot be grasped: press on it with the closed fingers, and draw it towards the middle of the bin."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from labhand.cell.schema import Fixture
from labhand.devices.protocols import Clock
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull, hull_distance
from labhand.geometry.transforms import apply, from_xyz_rotvec, from_xyz_rpy, invert, raised, transform
from labhand.motion.compliance import CompliantTarget
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.tasks.bin_picking.hand import GRIP_FORCE
from labhand.tasks.robot import Robot

STROKE = 0.05
APPROACH_SPEED, STROKE_SPEED, LIFT_SPEED = 0.2, 0.06, 0.4
LONGEST_STROKE = 2.2
"""Seconds."""
SETTLING_STEPS = 20
LEAD = 0.006
"""How far the spring's target may run ahead of the hand. Any further, and the force cap would leave none to press."""
PRESS = 0.005
"""How far below the part's top the spring's target runs."""
STANDOFF = 0.006
CLEARANCE = 0.004
"""From the walls: a compliant arm gives a little."""
FLOOR_CLEARANCE = 0.0022
PERIOD = 0.02
NEAR_WALL = 0.035
HOLDS_TRIED = 30
STROKES_PLANNED = 8
_STANCES = [(0.0, 0.0), (0.15, 0.0), (0.0, 0.005), (0.15, 0.005), (0.3, 0.003), (0.45, 0.003), (0.15, 0.008)]
"""How far the hand leans away from the walls, and how far the fingertips stand inward of the place that they press."""


@dataclass(frozen=True, eq=False)
class Drag:
    approach: Trajectory
    X_world_start: Transform
    X_world_end: Transform
    """Both as deep as the spring pulls."""
    safe_height: float


def drag(
    robot: Robot, clock: Clock, name: str, points: Floats, obstacles: Sequence[Hull], rng: np.random.Generator
) -> bool:
    """Whether a stroke was possible. `points` are what was measured in the fixture of this name."""
    closed = robot.jaws.max_width if robot.model.arms[robot.name].suction else 0.0
    stroke = _plan(robot, name, points, obstacles, closed, rng)
    if stroke is None:
        return False
    robot.move_fingers(closed, GRIP_FORCE)
    robot.follow(stroke.approach)
    _draw(robot, clock, stroke)
    clock.sleep(SETTLING_STEPS * PERIOD / 2)
    X_world_tcp = robot.X_world_tcp_now
    above = raised(X_world_tcp, stroke.safe_height - X_world_tcp[2, 3])
    robot.follow(robot.plan([Straight(above, LIFT_SPEED), robot.to_home], obstacles=obstacles))
    return True


def _plan(
    robot: Robot, name: str, points: Floats, obstacles: Sequence[Hull], closed: float, rng: np.random.Generator
) -> Drag | None:
    fixture = robot.model.cell.fixtures[name]
    for start, end in itertools.islice(_strokes(robot, name, fixture, points, rng), STROKES_PLANNED):
        safe_height = max(fixture.rim, points[:, 2].max()) + 0.04
        height = safe_height - start[2, 3]
        above, hover = (raised(start, lift) for lift in (height, PRESS + STANDOFF))
        with suppress(PlanningError):
            moves: list[Move] = [ToPose([above]), Straight(hover, APPROACH_SPEED)]
            approach = robot.plan(moves, opening=closed, obstacles=obstacles)
            robot.plan([Straight(start, APPROACH_SPEED), Straight(end, APPROACH_SPEED)], after=approach, opening=closed)
            return Drag(approach, start, end, safe_height)
    return None


def _draw(robot: Robot, clock: Clock, drag: Drag) -> None:
    """From the end of the approach. Whatever is in the way, the fingers push with 10 N at most."""
    direction, ahead = (drag.X_world_end - drag.X_world_start)[:3, 3] / STROKE, 0.0
    try:
        for step in range(-SETTLING_STEPS, round(LONGEST_STROKE / PERIOD)):
            done = float((robot.X_world_tcp_now - drag.X_world_start)[:3, 3] @ direction)
            if done > STROKE - LEAD:
                break
            ahead = float(np.clip(min(ahead + STROKE_SPEED * PERIOD * (step >= 0), done + LEAD), 0, STROKE))
            X_world_tcp = transform(None, ahead * direction) @ drag.X_world_start
            robot.arm.comply(
                CompliantTarget(X_world_tcp, stiffness=1200, turn_stiffness=150, max_force=10, max_torque=4)
            )
            clock.sleep(PERIOD)
    finally:
        robot.arm.comply(None)


def _strokes(
    robot: Robot, name: str, fixture: Fixture, points: Floats, rng: np.random.Generator
) -> Iterator[tuple[Transform, Transform]]:
    """The TCP's poses at the start and end of strokes that stay clear of the bin, the most upright first."""
    X_world_bin = fixture.X_world_floor
    points = apply(invert(X_world_bin), points)
    gripper = np.array([shape.corners for shape in robot.jaws.shapes(0)])[::-1]
    walls = [shape.corners for shape in robot.model.links[name].shapes if shape.X[2, 3] > 0]
    half = np.array(fixture.size[:2]) / 2
    for (lean, inset), spot in itertools.product(_STANCES, _holds(points, rng)):
        # Away from the walls that are near, and towards the middle.
        x, y = -np.sign(spot[:2]) * (half - np.abs(spot[:2]) < NEAR_WALL) - 0.5 * spot[:2] / np.linalg.norm(spot[:2])
        heading = math.atan2(y, x) + rng.uniform(-0.2, 0.2)
        inward = np.array([math.cos(heading), math.sin(heading), 0])
        leaning = from_xyz_rotvec((0, 0, 0), lean * np.cross((0, 0, 1), inward))
        for yaw in np.radians([0, 90, -90, 45, -45]):
            turn = leaning @ from_xyz_rpy((0, 0, 0), (math.pi, 0, yaw))
            corners = gripper @ turn[:3, :3].T
            lowest = corners[..., 2].min()
            tip = np.append(corners[corners[..., 2] < lowest + 0.007].mean(axis=0)[:2], lowest)
            position = np.array([*spot[:2], max(spot[2] - PRESS, FLOOR_CLEARANCE)]) + inset * inward - tip
            ends = position, position + STROKE * inward
            sweeps = np.concatenate([corners + end for end in ends], axis=1)
            if all(hull_distance(sweep, wall, CLEARANCE) > CLEARANCE for sweep in sweeps for wall in walls):
                start, end = (X_world_bin @ transform(turn[:3, :3], at) for at in ends)
                yield start, end
                break


def _holds(points: Floats, rng: np.random.Generator) -> Floats:
    """Places to press on, each as high as anything under the fingertips there. Broad and level ones come first."""
    neighbours = KDTree(points[:, :2]).query_ball_point(points[:, :2], 0.012)
    tops = np.array([points[near, 2].max() for near in neighbours])
    support = [np.count_nonzero(points[near, 2] > top - 0.005) for near, top in zip(neighbours, tops, strict=True)]
    merits = support * rng.uniform(0.4, 1, len(points)) / (1 + (tops - points[:, 2]) / 0.002)
    return np.asarray(np.column_stack([points[:, :2], tops])[np.argsort(-merits)[:HOLDS_TRIED]])
