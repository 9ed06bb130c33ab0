"""Where the cloth competition's procedure puts the grippers."""

import numpy as np

from labhand.cell.schema import Cell, ClothUnfoldingSettings
from labhand.geometry.arrays import Transform
from labhand.grasping.cloth.approach import UP, tcp_pose

HEIGHT, STRETCH_OFFSET = 0.9, 0.4
SLACK = 0.9
"""The grippers arrive for the stretch at this share of the distance at which they grasped."""
TENSION, MAX_GAP = 2.0, 0.9


class Station:
    def __init__(self, cell: Cell, settings: ClothUnfoldingSettings) -> None:
        left, right = (np.array(cell.arms[arm].pose.xyz) for arm in (settings.left, settings.right))
        self.centre = (left + right) / 2
        self.leftward = (left - right) * (1, 1, 0) / np.linalg.norm((left - right)[:2])
        self.forward = np.cross(self.leftward, UP)
        """Away from the camera."""
        self._outward = {settings.left: self.leftward, settings.right: -self.leftward}

    def hang_pose(self, arm: str) -> Transform:
        return tcp_pose(self.centre + HEIGHT * UP, -self._outward[arm], UP)

    def stretch_pose(self, arm: str, gap: float) -> Transform:
        X_world_tcp = self.hang_pose(arm)
        X_world_tcp[:3, 3] += gap / 2 * self._outward[arm] - STRETCH_OFFSET * self.forward
        return X_world_tcp
