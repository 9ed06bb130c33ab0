"""The cloth cell: MuJoCo moves the arms, the cloth's own solver moves the garment, and each feels the other."""

from typing import Any

import numpy as np

from labhand.cell.model import CellModel
from labhand.cell.schema import ClothUnfoldingSettings
from labhand.geometry.arrays import Depth, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh, face_normals_and_areas
from labhand.geometry.raster import render_patch
from labhand.geometry.transforms import invert
from labhand.sim.cloth_unfolding.body import ClothBody
from labhand.sim.cloth_unfolding.dynamics import TICK
from labhand.sim.cloth_unfolding.garments import random_garment
from labhand.sim.cloth_unfolding.staging import Stage
from labhand.sim.engine import mujoco
from labhand.sim.scene import build_scene
from labhand.sim.simulator import Simulator

MOST_VERTICES = 1500
TENSION_SMOOTHING = 0.05
"""Seconds."""


class ClothUnfoldingSimulator(Simulator):
    def __init__(self, model: CellModel, settings: ClothUnfoldingSettings, garment: str) -> None:
        self._kind, self._stage = garment, Stage(model, settings)
        super().__init__(model, self._stage.station.centre + np.array([-0.1, 0, 0.3]))
        scene = build_scene(model, [])
        # With the vertices in MuJoCo's state, the cameras and the film need know nothing of the cloth's solver.
        scene.option.timestep, scene.nuserdata = TICK, 3 * MOST_VERTICES
        self.world.load(scene)
        self._renderer.painters.append(self._paint)

        physics, arms = self.world.physics, (settings.left, settings.right)
        self._geoms = np.flatnonzero(physics.geom_conaffinity)
        sizes, is_box = physics.geom_size[self._geoms], physics.geom_type[self._geoms] == mujoco.mjtGeom.mjGEOM_BOX
        rounded = np.column_stack([np.zeros((len(sizes), 2)), sizes[:, 1], sizes[:, 0]])
        self._sizes = np.where(is_box[:, None], np.pad(sizes, ((0, 0), (0, 1))), rounded)
        links = [physics.body(body).name for body in physics.geom_bodyid[self._geoms]]
        self._pads = [(links.index(f"{arm}_left_pad"), links.index(f"{arm}_right_pad")) for arm in arms]
        self._hands = [physics.body(f"{arm}_hand").id for arm in arms]
        self._on_hand = np.array([np.isin(links, model.below(f"{arm}_hand")) for arm in arms], float)
        self._X_world_solids = np.tile(np.eye(4), (len(links), 1, 1))

    def _arrange(self, seed: int, rng: np.random.Generator) -> None:
        garment = random_garment(("towel", "shirt")[seed % 2] if self._kind == "mixed" else self._kind, rng)
        self._colour = rng.uniform(50, 240, 3)
        self._reference = self._stage.reference_area(garment)
        self.cloth = ClothBody(garment, self._sizes, self._pads)
        self.cloth.place(self._stage.pile(garment, rng))
        self._tension = self.peak_tension = self.widest_gap = 0.0
        self.world.reset()
        self.world.watchers.append(self._move_cloth)
        self.world.advance(0.1)

    def _judge(self) -> dict[str, float]:
        garment = self.cloth.garment
        return {
            "coverage": round(self._stage.area(garment, self.cloth.positions) / self._reference, 4),
            "held": int(self._both_hold),
            "reference_area_m2": round(self._reference, 5),
            "shirt": int(garment.kind == "shirt"),
            "peak_tension_n": round(self.peak_tension, 2),
            "widest_gap_m": round(self.widest_gap, 4),
        }

    @property
    def _both_hold(self) -> bool:
        return len(self.cloth.pinched) == 2 and all(map(len, self.cloth.pinched.values()))

    def _move_cloth(self) -> None:
        state, X_world_solids = self.world.state, self._X_world_solids
        X_world_solids[:, :3, :3] = state.geom_xmat[self._geoms].reshape(-1, 3, 3)
        X_world_solids[:, :3, 3] = state.geom_xpos[self._geoms]
        forces = self._on_hand @ self.cloth.step(X_world_solids)
        state.xfrc_applied[self._hands, :3] = forces
        state.userdata[: self.cloth.positions.size] = self.cloth.positions.ravel()
        if self._both_hold:
            between = X_world_solids[self._pads[0][0], :3, 3] - X_world_solids[self._pads[1][0], :3, 3]
            gap = float(np.sqrt(between @ between))
            self._tension += (
                (float((forces[1] - forces[0]) @ between) / gap / 2 - self._tension) * TICK / TENSION_SMOOTHING
            )
            self.peak_tension, self.widest_gap = max(self.peak_tension, self._tension), max(self.widest_gap, gap)

    def _paint(self, state: Any, X_world_camera: Transform, lens: Intrinsics, rgb: Picture, depth: Depth) -> None:
        garment = self.cloth.garment
        mesh = Mesh(state.userdata[: garment.pattern.size].reshape(-1, 3), garment.faces)
        patch = render_patch(mesh, invert(X_world_camera), lens)
        behind = depth[patch.window]
        front = (patch.depth > 0) & ((patch.depth < behind) | (behind == 0))
        light = 0.4 + 0.6 * np.abs(face_normals_and_areas(mesh)[0] @ X_world_camera[:3, :3] @ (0.36, 0.48, 0.8))
        behind[front], rgb[patch.window][front] = patch.depth[front], light[patch.face[front], None] * self._colour
