"""FMB's trials: a board fixed to the table, loose pieces, and the referee's verdict on how they end up."""

import math
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import numpy as np

from labhand.cell.model import CellModel
from labhand.cell.schema import Area, InsertionSettings
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import hull_distance
from labhand.geometry.prisms import Layer, Solid
from labhand.geometry.resting import resting_poses
from labhand.geometry.transforms import apply, from_xyz_rotvec, from_xyz_rpy, invert, transform
from labhand.sim.bodies import Body
from labhand.sim.scene import add_fixed_body, build_scene
from labhand.sim.simulator import Simulator
from labhand.tasks.insertion.kit import Kit, Piece
from labhand.tasks.insertion.start import START_HEIGHT, starting_hold
from labhand.tasks.insertion.task import GRIP_FORCE
from labhand.tasks.insertion.view import ASSEMBLY_SPREAD

MISCALIBRATION = (0.003, math.radians(1))
BOARD_TURN = math.radians(15)
SLIP = (0.002, math.radians(2))
"""How far a peg that starts in the hand may be from where it is meant to be."""
PRINTED_DENSITY = 600.0
PIECE_GAP = 0.085
"""Between the pieces of an assembly on the table: room for a hand."""
MAX_LAYOUTS, MAX_SPOTS = 2000, 20
"""How often all the pieces are laid out anew, and how many spots each is tried in."""
CONTACT_ERROR = 0.05
"""How far contact shapes may depart from the true ones, as a share of the clearance."""
FORCE_WINDOW = 0.02
SEAT_TOLERANCE = 0.0015


class InsertionSimulator(Simulator):
    def __init__(
        self, model: CellModel, settings: InsertionSettings, kit_for: Callable[[int], Kit], in_hand: bool, fault: str
    ) -> None:
        self._settings, self._kit_for, self._in_hand, self._fault = settings, kit_for, in_hand, fault
        self._X_world_table = model.cell.fixtures[settings.table].X_world_floor
        middle = np.mean([settings.board_area.centre, settings.peg_area.centre], axis=0)
        super().__init__(model, np.array([*middle, self._X_world_table[2, 3] - 0.08]), MISCALIBRATION)

    def _arrange(self, seed: int, rng: np.random.Generator) -> None:
        self._kit = kit = self._kit_for(seed)
        self._X_world_base = self._on_table(self._settings.board_area, 0, BOARD_TURN, rng)
        self._X_world_base = self._X_world_base @ transform(None, -kit.base.centre * (1, 1, 0))
        counts = Counter(piece.name for piece in kit.pieces)
        self._bodies = {name: self._body(name, kit.solids[name], count) for name, count in counts.items()}
        scene = build_scene(self.world.model, list(self._bodies.values()))
        self._add_board(scene, rng)
        self.world.load(scene)
        if self._in_hand:
            self._put_in_hand(kit.pieces[0], rng)
        else:
            self._scatter(lying=not kit.is_assembly and seed % 3 > 0, rng=rng)
        self.world.advance(0.3)
        self._sensor = self.world.arms[self._settings.arm].sensor
        self._forces: deque[tuple[float, Floats]] = deque()
        self._peak = 0.0
        self.world.watchers.append(self._watch_force)

    def _judge(self) -> dict[str, float]:
        pieces = sum(
            any(self._is_seated(piece, copy) for copy in self._bodies[piece.name].copies) for piece in self._kit.pieces
        )
        seated = pieces == len(self._kit.pieces) and self._fault != "missing_board"
        return {"seated": int(seated), "pieces_seated": pieces, "peak_force_n": round(self._peak, 2)}

    def _body(self, name: str, solid: Solid, count: int = 1) -> Body:
        tolerance = CONTACT_ERROR * min(piece.clearance for piece in self._kit.pieces)
        return Body(f"piece {name}", solid.mesh, solid.simplified(tolerance).hulls, count, PRINTED_DENSITY)

    def _add_board(self, scene: Any, rng: np.random.Generator) -> None:
        if self._fault != "missing_board":
            add_fixed_body(scene, self._body("base", self._kit.base), self._X_world_base)
        if self._fault == "blocked_hole":
            piece = self._kit.pieces[0]
            depth = self._kit.base.height - piece.X_base_seat[2, 3]
            plug = Solid((Layer(0, rng.uniform(0.3, 0.8) * depth, piece.solid.layers[0].section),))
            add_fixed_body(scene, self._body("plug", plug), self._X_world_base @ piece.X_base_seat)

    def _on_table(self, area: Area, extra: float, turn: float, rng: np.random.Generator) -> Transform:
        xy = area.centre + (np.array(area.size) / 2 + extra) * rng.uniform(-1, 1, 2)
        return from_xyz_rpy((*xy, self._X_world_table[2, 3]), (0, 0, rng.uniform(-turn, turn)))

    def _put_in_hand(self, piece: Piece, rng: np.random.Generator) -> None:
        world, name = self.world, self._settings.arm
        arm, gripper = world.model.arms[name], world.grippers[name]
        hold, seat = starting_hold(piece, gripper.jaws)
        X_world_part = transform(
            seat[:3, :3], (*self._settings.board_area.centre, self._X_world_table[2, 3] + START_HEIGHT)
        )
        X_world_tcp, solver = X_world_part @ hold.X_part_tcp, world.kinematics.solver(arm)
        path = solver.track(X_world_tcp[None], np.array(world.model.cell.arms[name].home))
        if path is None:
            raise InputError("the arm cannot hold a peg over the middle of insertion.board_area")
        fingers = {arm.finger.name: gripper.jaws.position(hold.width + 0.0002)}
        world.pose_robots(world.model.home | dict(zip(arm.joints, path[0], strict=True)) | fingers)
        along_x, along_z, turn = rng.uniform(-1, 1, 3)
        slip = from_xyz_rotvec((SLIP[0] * along_x, 0, SLIP[0] * along_z), (0, SLIP[1] * turn, 0))
        world.place(self._bodies[piece.name].copies[0], X_world_tcp @ slip @ invert(hold.X_part_tcp))
        gripper.move(0, GRIP_FORCE)

    def _scatter(self, lying: bool, rng: np.random.Generator) -> None:
        copies = [(copy, self._kit.solids[name]) for name, body in self._bodies.items() for copy in body.copies]
        extra = ASSEMBLY_SPREAD * self._kit.is_assembly
        board = apply(self._X_world_base, self._kit.base.mesh.vertices)
        for _ in range(MAX_LAYOUTS):
            taken, poses = [board], {}
            for copy, solid in copies:
                rest = _resting(solid, lying, rng)
                for _ in range(MAX_SPOTS):
                    X = self._on_table(self._settings.peg_area, extra, math.pi, rng) @ rest
                    points = apply(X, solid.mesh.vertices)
                    if all(hull_distance(points, other, PIECE_GAP) > PIECE_GAP for other in taken):
                        taken.append(points)
                        poses[copy] = X
                        break
            if len(poses) == len(copies):
                for copy, X in poses.items():
                    self.world.place(copy, X)
                return
        raise InputError("the pieces do not fit side by side in insertion.peg_area; enlarge it in the cell file")

    def _is_seated(self, piece: Piece, copy: str) -> bool:
        """Down on its seat and upright. A piece can only be there if it is turned as its hole allows."""
        X_base_part = invert(self._X_world_base) @ self.world.pose(copy)
        centre = apply(X_base_part, piece.solid.centre)
        offsets = np.abs([centre - apply(seat, piece.solid.centre) for seat in piece.seats])
        # With play on each side a piece may also lean, which moves its centre further than its foot.
        play = 3 * piece.clearance + SEAT_TOLERANCE
        upright = max((X_base_part @ end)[2, 2] for end in piece.ends) > math.cos(math.radians(8))
        return upright and bool((offsets < (play, play, SEAT_TOLERANCE)).all(axis=1).any())

    def _watch_force(self) -> None:
        self._forces.append((self.world.time, self._sensor.true()[:3]))
        while self._forces[0][0] < self.world.time - FORCE_WINDOW + 1e-6:
            self._forces.popleft()
        x, y, z = sum((force for _, force in self._forces), np.zeros(3))
        self._peak = max(self._peak, math.hypot(x, y, z) / len(self._forces))


def _resting(solid: Solid, lying: bool, rng: np.random.Generator) -> Transform:
    """`X_table_part` about the origin: upright, or on any side that it stays on."""
    sides = [X for X in resting_poses(solid.mesh.vertices, solid.centre) if abs(X[2, 2]) < 0.5] if lying else []
    return sides[int(rng.integers(len(sides)))] if sides else transform(None, -solid.centre * (1, 1, 0))
