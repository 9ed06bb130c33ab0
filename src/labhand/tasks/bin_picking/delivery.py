"""The way from a grasp to where the part is let go: over a bin, in a tray, or on the stand for a regrasp."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.schema import BinPickingSettings
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull, RoundedBox, hull_distance
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, from_xyz_rpy, invert, transform
from labhand.grasping.fingers import Envelope
from labhand.grasping.known.reorienting import Reorienter
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.motion.trajectory import Trajectory
from labhand.tasks.bin_picking.sightline import Sightline
from labhand.tasks.bin_picking.tray import spots
from labhand.tasks.robot import Robot

LOWERING_SPEED = 0.3
CUP_SPEED = 0.7
CAREFUL_SPEED = 0.45
"""On the way to the tray, where every millimetre that the part shifts in the hand counts."""
HOVER = 0.025
DROP = 0.0007
"""A part is let go this far above a surface, beyond the cell's clearance."""
WITHDRAWAL = 0.045
GIVE = 0.004
"""Kept from whatever stands beside the tray, since a linkage swings out as it opens."""
SPOTS_TRIED = 3
WAYS_TRIED = 4


@dataclass(frozen=True, eq=False)
class Hold:
    """A part in the hand at the end of a trajectory."""

    after: Trajectory | None
    lift: Sequence[Move]
    part: str | None
    X_tcp_part: Transform
    hull: Hull
    """In the TCP's frame."""
    width: float
    opening: float
    """Plans have the fingers open, since they are wider so."""
    obstacles: Sequence[Hull]


@dataclass(frozen=True, eq=False)
class Delivery:
    fixture: str
    carry: Trajectory
    lower: Trajectory | None = None
    leave: Trajectory | None = None
    spot: int | None = None
    placed: Hull | None = None
    down: Floats | None = None
    """The direction of the part that points down as it is let go on the stand."""

    @property
    def duration(self) -> float:
        return sum(leg.duration for leg in (self.carry, self.lower, self.leave) if leg)


class Bins:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.counts: Counter[str] = Counter()

    def plan(self, hold: Hold, name: str, above: float = 0.0) -> Delivery:
        """Pointing down with the part just above the rim, or a height in the world, over each of nine spots in turn."""
        target, held = self._robot.model.cell.fixtures[name], hold.hull
        reach = float(np.linalg.norm(held.points[:, :2], axis=1).max()) + held.radius
        room = np.maximum(np.array(target.size[:2]) / 2 - reach - 0.04, 0)
        spot = 0.8 * room * list(itertools.product((0, -1, 1), repeat=2))[self.counts[name] % 9]
        height = max(target.rim, above) - target.pose.xyz[2] + max(held.points[:, 2].max() + held.radius, 0.02) + 0.015
        poses = [target.pose.matrix @ X for X in _pointing_down((*spot, height))]
        return Delivery(
            name,
            _carry(self._robot, hold, poses, CUP_SPEED if self._robot.model.arms[self._robot.name].suction else None),
        )


class Tray:
    """Lays parts on a grid, each as `rests` has it."""

    def __init__(
        self, robot: Robot, settings: BinPickingSettings, parts: Mapping[str, Mesh], rests: Mapping[str, Transform]
    ) -> None:
        assert settings.tray is not None
        self._robot, self._name, self._stand = robot, settings.tray, settings.stand
        self._fixtures, envelope = robot.model.cell.fixtures, Envelope(robot.jaws)
        self._tray = self._fixtures[self._name]
        self._reorienters = {name: Reorienter(mesh, envelope, rests[name]) for name, mesh in parts.items()}
        self._spots = spots(self._tray, self._fixtures[settings.source], parts, rests)
        self._drop = robot.model.cell.clearance + DROP
        poses = robot.kinematics.poses(robot.model.home)
        hulls = [shape.hull.moved(poses[name]) for name in self._fixtures for shape in robot.model.links[name].shapes]
        self._beside = [Hull(hull.points, GIVE) for hull in hulls if hull.points[:, 2].max() > self._tray.rim + 0.001]
        self._sightline = Sightline(robot, settings.camera, settings.source)
        stand = self._fixtures[settings.stand or settings.source].X_world_floor[:3, 3]
        x, y, _ = 0.4 * stand + 0.6 * self._tray.X_world_floor[:3, 3]
        self._aside = ToPose(_pointing_down((x, y, stand[2] + 0.09)))
        self.clear()

    def clear(self) -> None:
        self._placed: dict[int, Hull] = {}
        self._tried: list[Floats] = []

    def note(self, delivery: Delivery) -> None:
        """A part has been let go."""
        self._tried = [] if delivery.down is None else [*self._tried, delivery.down]
        if delivery.spot is not None and delivery.placed is not None:
            self._placed[delivery.spot] = delivery.placed

    @property
    def is_full(self) -> bool:
        return len(self._placed) == len(self._spots)

    @property
    def obstacles(self) -> list[Hull]:
        """A box around all that has been placed."""
        if not self._placed:
            return []
        points = np.vstack([hull.points for hull in self._placed.values()])
        low, high = points.min(axis=0), points.max(axis=0)
        return [RoundedBox(transform(translation=(low + high) / 2), (high - low) / 2).hull]

    def serves(self, part: str, X_tcp_part: Transform, opening: float) -> bool:
        return len(self._reorienters[part].placements(invert(X_tcp_part), opening)) > 0

    def plan(self, hold: Hold) -> Delivery:
        X_part_tcp, failure = invert(hold.X_tcp_part), PlanningError("goal_in_collision", "the tray has no room")
        X_spot_tcps = self._reorienters[str(hold.part)].placements(X_part_tcp, hold.opening) @ X_part_tcp
        X_spot_tcps = X_spot_tcps[X_spot_tcps[:, 2, 2] < X_spot_tcps[0, 2, 2] + 0.06]
        X_spot_tcps = X_spot_tcps[:: len(X_spot_tcps) // 12 + 1]
        gripper = np.array([shape.corners for shape in self._robot.jaws.shapes(hold.opening)])
        swept = np.concatenate([gripper, gripper - (0, 0, WITHDRAWAL)], axis=1)
        top = max((hull.points[:, 2].max() for hull in self._placed.values()), default=self._tray.rim)
        for spot in [i for i in range(len(self._spots)) if i not in self._placed][:SPOTS_TRIED]:
            poses = transform(translation=(0, 0, self._drop)) @ self._spots[spot] @ X_spot_tcps
            if free := [X for X in poses if self._spares_neighbours(apply(X, swept))]:
                try:
                    return self._set_down(self._name, hold, free, top - self._spots[spot][2, 3] + HOVER, spot)
                except PlanningError as error:
                    failure = error
        raise failure

    def plan_regrasp(self, hold: Hold) -> Delivery:
        """Onto the stand, and then out of the camera's way."""
        failure = PlanningError("unreachable", "this grasp can neither place the part nor set it down")
        if self._stand is None:
            raise failure
        reorienter, X_part_tcp = self._reorienters[str(hold.part)], invert(hold.X_tcp_part)
        X_world_stand = self._fixtures[self._stand].X_world_floor
        outward = X_world_stand[:2, 3] - self._robot.model.cell.arms[self._robot.name].pose.xyz[:2]
        outward /= np.linalg.norm(outward)
        for down, next_approach in reorienter.ways_down(X_part_tcp, hold.opening, self._tried)[:WAYS_TRIED]:
            turn = transform(Rotation.align_vectors([0, 0, -1], down)[0].as_matrix())
            points = apply(turn, reorienter.outline)
            shift = (0, 0, self._drop) - np.append(
                (points.min(axis=0) + points.max(axis=0))[:2] / 2, points[:, 2].min()
            )
            X_stand_tcp = transform(translation=shift) @ turn @ X_part_tcp
            yaws = [X_world_stand @ from_xyz_rpy((0, 0, 0), (0, 0, yaw)) for yaw in _YAWS]
            # A hand that has to lean back towards the arm's base may not reach the next grasp.
            poses = [X @ X_stand_tcp for X in yaws if (X @ turn)[:2, :3] @ next_approach @ outward > -0.15]
            try:
                return replace(self._set_down(self._stand, hold, poses, HOVER), down=down)
            except PlanningError as error:
                failure = error
        raise failure

    def _spares_neighbours(self, shapes: Floats) -> bool:
        near = [hull for hull in self._placed.values() if np.linalg.norm(hull.points[0] - shapes[-1, 0]) < 0.25]
        near += [hull for hull in self._beside if hull_distance(shapes.reshape(-1, 3), hull.points, 0.01) < 0.01]
        return all(hull_distance(s, hull.points, 0.01) > hull.radius + 0.002 for hull in near for s in shapes)

    def _set_down(
        self, name: str, hold: Hold, poses: Sequence[Transform], hover: float, spot: int | None = None
    ) -> Delivery:
        robot, up = self._robot, transform(translation=(0, 0, hover))
        carry = _carry(robot, hold, [up @ X for X in poses], None if spot is None else CAREFUL_SPEED)
        X_world_tcp = invert(up) @ robot.X_world_tcp(robot.model.home | carry.end)
        lower = robot.plan([Straight(X_world_tcp, LOWERING_SPEED)], after=carry, opening=hold.opening)
        if np.ptp(robot.jaws.pad_depth(np.array([hold.width, hold.opening]))) > 1e-4:
            # These pads reach further while they hold the part.
            robot.plan([Straight(X_world_tcp, LOWERING_SPEED)], after=carry, opening=hold.width)
        placed = hold.hull.moved(X_world_tcp)
        withdrawn = X_world_tcp @ transform(translation=(0, 0, -WITHDRAWAL))
        top = max(hull.points[:, 2].max() for hull in [placed, *(self.obstacles if spot is not None else [])])
        moves: list[Move] = [Straight(withdrawn, 0.5)]
        if (lacking := top + HOVER + 0.01 - withdrawn[2, 3]) > 0:
            moves.append(Straight(transform(translation=(0, 0, lacking)) @ withdrawn, 0.5))
        if spot is None or not self._sightline.is_clear(robot.model.home | carry.end, hold.hull):
            moves.append(self._aside)
        leave = robot.plan(moves, after=lower, opening=hold.opening, obstacles=[placed, *hold.obstacles])
        return Delivery(name, carry, lower, leave, spot, placed)


_YAWS = np.arange(8) * math.tau / 8


def _pointing_down(position: Floats | tuple[float, ...]) -> list[Transform]:
    return [from_xyz_rpy(position, (math.pi, 0, yaw)) for yaw in _YAWS]


def _carry(robot: Robot, hold: Hold, poses: Sequence[Transform], speed: float | None = None) -> Trajectory:
    moves = [*hold.lift, ToPose(poses, speed)]
    return robot.plan(moves, after=hold.after, opening=hold.opening, held=hold.hull, obstacles=hold.obstacles)
