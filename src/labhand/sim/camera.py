"""A simulated depth camera, with a stereo sensor's faults and a calibration that is slightly wrong."""

import math

import cv2
import numpy as np

from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Depth
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import from_xyz_rotvec
from labhand.sim.rendering import Renderer
from labhand.sim.world import World

NOISE = 0.001
"""Metres of independent noise on each pixel up to NOISE_RANGE; beyond it, growing with the square of the distance."""
NOISE_RANGE = 0.7
RIPPLE = 0.4
"""Noise shared by neighbouring pixels, as a share of the independent noise."""
GRAZING_SLOPES, MOST_LOST = (2.14, 5.67), 0.8
"""From 65° off the normal to 80°, the chance of a hole rises from none to this."""
MISCALIBRATION = (0.001, math.radians(0.2))


class SimulatedCamera:
    def __init__(self, world: World, name: str, renderer: Renderer, miscalibration: tuple[float, float]) -> None:
        self._miscalibration = miscalibration
        self._world, self._name, self._renderer = world, name, renderer
        self._lens = world.model.cell.cameras[name].intrinsics.pinhole
        self.reseed(np.random.default_rng(0))

    def reseed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        directions = rng.normal(size=(2, 3))
        shift, turn = (directions.T / np.linalg.norm(directions, axis=1) * self._miscalibration).T
        self.X_calibrated_true = from_xyz_rotvec(shift, turn)

    def capture(self) -> Frame:
        world = self._world
        rgb, depth = self._renderer.render(world.state, world.pose(self._name) @ self.X_calibrated_true, self._lens)
        joints = world.joint_positions()
        X_world_camera = world.kinematics.poses(joints)[self._name]
        depth = self.spoil(depth, self._lens)
        return Frame(self._name, world.time, depth, self._lens, X_world_camera, joints, rgb)

    def spoil(self, depth: Depth, lens: Intrinsics) -> Depth:
        return degrade(depth, lens, self._rng)


def degrade(depth: Depth, lens: Intrinsics, rng: np.random.Generator) -> Depth:
    """Add noise, and drop pixels at random where the surface is seen edge-on or the depth jumps."""
    along_rows, along_columns = np.gradient(depth)
    slope = np.hypot(along_rows * np.float32(lens.fy), along_columns * np.float32(lens.fx)) / np.maximum(depth, 1e-6)
    first, last = GRAZING_SLOPES
    lost = rng.random(depth.shape, np.float32) < MOST_LOST * np.clip((slope - first) / (last - first), 0, 1)
    coarse = rng.standard_normal((lens.height // 12 + 2, lens.width // 12 + 2), np.float32)
    ripple = cv2.resize(coarse, (lens.width, lens.height), interpolation=cv2.INTER_CUBIC)
    scale = NOISE * np.maximum(np.square(depth / NOISE_RANGE), 1)
    noisy = depth + scale * (rng.standard_normal(depth.shape, np.float32) + RIPPLE * ripple)
    return np.where(lost | (depth == 0), 0, noisy).astype(np.float32)
