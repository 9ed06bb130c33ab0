"""A cell whose camera is not where its file says, with the printed board set up as a person would."""

import itertools
import math
from typing import Any

import cv2
import numpy as np

from labhand.cell.calibration_update import pose_entry
from labhand.cell.model import CellModel
from labhand.cell.schema import Pose
from labhand.errors import LabhandError
from labhand.geometry.arrays import Depth, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import from_xyz_rotvec, from_xyz_rpy, invert, transform
from labhand.motion.planner import MotionPlanner
from labhand.motion.request import PlanningError, PlanRequest, ToPose
from labhand.perception.calibration.board import PIXELS_PER_METRE, Board
from labhand.sim.scene import build_scene
from labhand.sim.simulator import Simulator

MISPLACEMENT = (0.02, math.radians(3))
"""How far the camera is from its pose in the cell file."""
BLUR, NOISE = 0.7, 3.0
"""In pixels, and in grey levels."""
_FINER, _COARSER = 3, 10
"""The page is drawn on a grid finer than the picture, from a copy coarser than the print."""


class CalibrationSimulator(Simulator):
    def __init__(self, model: CellModel, camera: str, arm: str, board: Board, seed: int) -> None:
        self._nominal, self._camera, self._arm, self._board = model, camera, arm, board
        self._rng, settings = np.random.default_rng(seed), model.cell.cameras[camera]
        directions = self._rng.normal(size=(2, 3))
        error = from_xyz_rotvec(*(directions.T / np.linalg.norm(directions, axis=1) * MISPLACEMENT).T)
        true = settings.model_copy(update={"pose": Pose.model_validate(pose_entry(settings.pose.matrix @ error))})
        self.X_mount_camera = true.pose.matrix
        """The truth."""
        cell = model.cell.model_copy(update={"cameras": {camera: true}, "insertion": None})
        super().__init__(CellModel(cell), np.zeros(3), miscalibration=(0, 0))
        self.world.load(build_scene(self.world.model, []))
        page = np.asarray(board.page("a4" if board.square <= 0.036 else "a3").convert("L").reduce(_COARSER))
        self._page = 30 + page.astype(np.float32) * (200 / 255)
        self._renderer.painters.append(self._paint)

    def _arrange(self, seed: int, rng: np.random.Generator) -> None:
        self.world.reset()
        if self._nominal.cell.cameras[self._camera].parent == "world":
            # Held by the middle of a long edge.
            self._anchor = f"{self._arm}_tcp"
            self._X_anchor_board = from_xyz_rpy((0, 0, self._board.size[1] / 2 + 0.025), (-math.pi / 2, 0, 0))
            self._present()
            return
        X_world_camera = self.world.pose(self._camera)
        height = max(f.X_world_floor[2, 3] for f in self._nominal.cell.fixtures.values() if f.shape == "box") + 0.003
        spot = X_world_camera[:3, 3] + X_world_camera[:3, 2] * (height - X_world_camera[2, 3]) / X_world_camera[2, 2]
        heading = math.atan2(X_world_camera[1, 0], X_world_camera[0, 0])
        self._anchor, self._X_anchor_board = "world", from_xyz_rpy(spot, (math.pi, 0, heading))

    def _present(self) -> None:
        """Put the arm where the board faces the camera, as near as it fits and the arm reaches."""
        model, lens = self.world.model, self._nominal.cell.cameras[self._camera].intrinsics.pinhole
        planner, nearest = MotionPlanner(model), 2 * self._board.size[0] * lens.fx / lens.width
        held = self._board.hull(self._X_anchor_board, 0.06)
        for distance, roll in itertools.product(np.arange(max(nearest, 0.4), 1.5, 0.1), np.arange(8) * math.tau / 8):
            X_camera_board = from_xyz_rpy((0, 0, distance), (0, 0, roll))
            X_world_tcp = self.X_mount_camera @ X_camera_board @ invert(self._X_anchor_board)
            try:
                end = planner.plan(PlanRequest(self._arm, model.home, [ToPose([X_world_tcp])])).end
                planner.plan(PlanRequest(self._arm, model.home | end, [ToPose([X_world_tcp])], held))
            except PlanningError:
                continue
            limits = model.arms[self._arm].limits
            room = np.minimum(list(end.values()) - limits.lower, limits.upper - list(end.values()))
            if self._board.fits(X_camera_board, lens) and room.min() > 0.3:
                self.world.pose_robots(model.home | end)
                return
        raise LabhandError(f"{self._arm} cannot hold the board in front of {self._camera}")

    def _paint(self, _state: Any, X_world_camera: Transform, lens: Intrinsics, rgb: Picture, depth: Depth) -> None:
        X = invert(X_world_camera) @ self.world.pose(self._anchor) @ self._X_anchor_board
        fine = np.array([[_FINER, 0, (_FINER - 1) / 2], [0, _FINER, (_FINER - 1) / 2], [0, 0, 1]])
        K = lens.matrix
        pitch, (rows, columns) = _COARSER / PIXELS_PER_METRE, self._page.shape
        X_camera_corner = X @ transform(translation=(-pitch * (columns - 1) / 2, -pitch * (rows - 1) / 2, 0))
        homography = fine @ K @ (X_camera_corner[:3, [0, 1, 3]] * (pitch, pitch, 1))
        size = (_FINER * lens.width, _FINER * lens.height)
        drawn = cv2.resize(
            cv2.warpPerspective(self._page, homography, size), rgb.shape[1::-1], None, 0, 0, cv2.INTER_AREA
        )
        distance = X[:3, 2] @ X[:3, 3] / (lens.unproject(np.ones_like(depth)) @ X[:3, 2])
        shown = (drawn > 25) & (distance > 0) & ((distance < depth) | (depth == 0)) & (X[:3, 2] @ X[:3, 3] > 0)
        rgb[shown], depth[shown] = drawn[shown, None].round(), distance[shown]
        noise = NOISE * self._rng.standard_normal(rgb.shape, np.float32)
        rgb[:] = np.clip(cv2.GaussianBlur(rgb, (0, 0), BLUR) + noise, 0, 255)

    def _judge(self) -> dict[str, float]:
        return {}
