"""Laying parts in the tray, and setting them down on the stand for a regrasp."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.schema import BinPickingSettings
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import Hull, box_around, hull_distance
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, backed_off, from_xyz_rpy, invert, raised, transform
from labhand.grasping.fingers import Envelope
from labhand.grasping.known.reorienting import Reorienter
from labhand.motion.request import Move, PlanningError, Straight, ToPose
from labhand.tasks.bin_picking.delivery import YAWS, Delivery, Load, plan_carry, pointing_down
from labhand.tasks.bin_picking.layout import spots
from labhand.tasks.bin_picking.sightline import Sightline
from labhand.tasks.robot import Robot

LOWERING_SPEED = 0.3
LEAVING_SPEED = 0.5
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
        self._aside = ToPose(pointing_down((x, y, stand[2] + 0.09)))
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
        return [box_around(np.vstack([hull.points for hull in self._placed.values()]))] if self._placed else []

    def serves(self, part: str, X_tcp_part: Transform, opening: float) -> bool:
        return len(self._reorienters[part].placements(invert(X_tcp_part), opening)) > 0

    def plan(self, load: Load) -> Delivery:
        X_part_tcp, failure = invert(load.X_tcp_part), PlanningError("goal_in_collision", "the tray has no room")
        X_spot_tcps = self._reorienters[str(load.part)].placements(X_part_tcp, load.opening) @ X_part_tcp
        # A camera on one side of the hand may keep a grasp's twin from serving as the grasp does.
        if not len(X_spot_tcps):
            raise PlanningError("goal_in_collision", "held like this, the gripper would hit the tray")
        # A dozen at most of those that are nearly as upright as the best.
        X_spot_tcps = X_spot_tcps[X_spot_tcps[:, 2, 2] < X_spot_tcps[0, 2, 2] + 0.06]
        X_spot_tcps = X_spot_tcps[:: len(X_spot_tcps) // 12 + 1]
        gripper = np.array([shape.corners for shape in self._robot.jaws.shapes(load.opening)])
        swept = np.concatenate([gripper, gripper - (0, 0, WITHDRAWAL)], axis=1)
        top = max((hull.points[:, 2].max() for hull in self._placed.values()), default=self._tray.rim)
        for spot in [i for i in range(len(self._spots)) if i not in self._placed][:SPOTS_TRIED]:
            poses = raised(self._spots[spot], self._drop) @ X_spot_tcps
            if free := [X for X in poses if self._spares_neighbours(apply(X, swept))]:
                try:
                    return self._set_down(self._name, load, free, top - self._spots[spot][2, 3] + HOVER, spot)
                except PlanningError as error:
                    failure = error
        raise failure

    def plan_regrasp(self, load: Load) -> Delivery:
        """Onto the stand, and then out of the camera's way."""
        failure = PlanningError("unreachable", "this grasp can neither place the part nor set it down")
        if self._stand is None:
            raise failure
        reorienter, X_part_tcp = self._reorienters[str(load.part)], invert(load.X_tcp_part)
        X_world_stand = self._fixtures[self._stand].X_world_floor
        outward = X_world_stand[:2, 3] - self._robot.model.cell.arms[self._robot.name].pose.xyz[:2]
        outward /= np.linalg.norm(outward)
        for down, next_approach in reorienter.ways_down(X_part_tcp, load.opening, self._tried)[:WAYS_TRIED]:
            turn = transform(Rotation.align_vectors([0, 0, -1], down)[0].as_matrix())
            points = apply(turn, reorienter.outline)
            foot = np.append((points.min(axis=0) + points.max(axis=0))[:2] / 2, points[:, 2].min())
            X_stand_tcp = transform(translation=(0, 0, self._drop) - foot) @ turn @ X_part_tcp
            yaws = [X_world_stand @ from_xyz_rpy((0, 0, 0), (0, 0, yaw)) for yaw in YAWS]
            # A hand that has to lean back towards the arm's base may not reach the next grasp.
            poses = [X @ X_stand_tcp for X in yaws if (X @ turn)[:2, :3] @ next_approach @ outward > -0.15]
            try:
                return replace(self._set_down(self._stand, load, poses, HOVER), down=down)
            except PlanningError as error:
                failure = error
        raise failure

    def _spares_neighbours(self, shapes: Floats) -> bool:
        near = [hull for hull in self._placed.values() if np.linalg.norm(hull.points[0] - shapes[-1, 0]) < 0.25]
        near += [hull for hull in self._beside if hull_distance(shapes.reshape(-1, 3), hull.points, 0.01) < 0.01]
        return all(hull_distance(s, hull.points, 0.01) > hull.radius + 0.002 for hull in near for s in shapes)

    def _set_down(
        self, name: str, load: Load, poses: Sequence[Transform], hover: float, spot: int | None = None
    ) -> Delivery:
        robot = self._robot
        carry = plan_carry(robot, load, [raised(X, hover) for X in poses], None if spot is None else CAREFUL_SPEED)
        X_world_tcp = raised(robot.X_world_tcp(robot.model.home | carry.end), -hover)
        lower = robot.plan([Straight(X_world_tcp, LOWERING_SPEED)], after=carry, opening=load.opening)
        if np.ptp(robot.jaws.pad_depth(np.array([load.width, load.opening]))) > 1e-4:
            # These pads reach further while they hold the part.
            robot.plan([Straight(X_world_tcp, LOWERING_SPEED)], after=carry, opening=load.width)
        placed = load.hull.moved(X_world_tcp)
        withdrawn = backed_off(X_world_tcp, WITHDRAWAL)
        top = max(hull.points[:, 2].max() for hull in [placed, *(self.obstacles if spot is not None else [])])
        moves: list[Move] = [Straight(withdrawn, LEAVING_SPEED)]
        if (lacking := top + HOVER + 0.01 - withdrawn[2, 3]) > 0:
            moves.append(Straight(raised(withdrawn, lacking), LEAVING_SPEED))
        if spot is None or not self._sightline.is_clear(robot.model.home | carry.end, load.hull):
            moves.append(self._aside)
        leave = robot.plan(moves, after=lower, opening=load.opening, obstacles=[placed, *load.obstacles])
        return Delivery(name, carry, lower, leave, spot, placed)
