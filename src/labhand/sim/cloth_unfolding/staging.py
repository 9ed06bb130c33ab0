"""What people do around a trial: drop a garment in a heap, hold it up for its reference area, and measure it."""

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.model import CellModel
from labhand.cell.schema import ClothUnfoldingSettings
from labhand.geometry.arrays import Floats
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_patch
from labhand.geometry.transforms import invert
from labhand.grasping.cloth.approach import UP, tcp_pose
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.perception.cloth import covered_area
from labhand.sim.cloth_unfolding.garments import Garment
from labhand.sim.cloth_unfolding.hands import FloatingHands, HandShapes
from labhand.tasks.cloth_unfolding.station import MAX_GAP, TENSION, Station


class Stage:
    def __init__(self, model: CellModel, settings: ClothUnfoldingSettings) -> None:
        self.station, self._arms = Station(model.cell, settings), (settings.left, settings.right)
        kinematics = Kinematics(model)
        self.hand, self.table = (
            HandShapes(Jaws(kinematics, model.arms[settings.left])),
            model.cell.fixtures[settings.table],
        )
        self.lens = model.cell.cameras[settings.camera].intrinsics.pinhole
        self.X_world_camera = kinematics.poses(model.home)[settings.camera]

    def hands(self, garment: Garment) -> FloatingHands:
        return FloatingHands(garment, self.hand, self.table)

    def pile(self, garment: Garment, rng: np.random.Generator) -> Floats:
        """Dropped on edge, in waves and at a random slant, so that it buckles into a heap."""
        positions, hands, top = garment.flat, self.hands(garment), self.table.X_world_floor[2, 3]
        for axis in (0, 1):
            positions[:, 2] += 0.02 * np.sin(positions[:, axis] * rng.uniform(12, 24) + rng.uniform(0, 7))
        positions = Rotation.from_euler("zxz", rng.uniform((0, 1.25, 0), (7, 1.9, 7))).apply(positions)
        hands.cloth.place(positions + (top + 0.01 - positions[:, 2].min()) * UP)
        hands.move(1.2)
        shift = self.station.centre - hands.cloth.positions.mean(axis=0) + rng.uniform(-0.04, 0.04, 3)
        return np.asarray(hands.cloth.positions + shift * (1, 1, 0))

    def reference_area(self, garment: Garment) -> float:
        """As the organisers take it: put into the grippers in the ideal way, stretched, and measured like a result."""
        station, hands = self.station, self.hands(garment)
        ends = garment.flat[list(garment.ideal_hold)]
        X_world_tcps = [station.stretch_pose(arm, float(np.ptp(ends[:, 0])) - 0.02) for arm in self._arms]
        middle = np.mean(X_world_tcps, axis=0)[:3, 3] + 0.008 * UP
        hands.cloth.place((garment.flat - ends.mean(axis=0)) @ [station.leftward, UP, station.forward] + middle)
        hands.X_world_tcps = np.array([tcp_pose(X[:3, 3], X[:3, 2]) for X in X_world_tcps])
        hands.widths[:] = 0.015
        hands.move(0.02, widths=(0, 0))
        hands.move(0.3)
        hands.stretch(TENSION, MAX_GAP)
        hands.move(0.7)
        return self.area(garment, hands.cloth.positions)

    def area(self, garment: Garment, positions: Floats) -> float:
        """The organisers' measure, on a perfect mask and depth map."""
        depth = render_patch(Mesh(positions, garment.faces), invert(self.X_world_camera), self.lens).depth
        return covered_area(depth, depth > 0, self.lens)
