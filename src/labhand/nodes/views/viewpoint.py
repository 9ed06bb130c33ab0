"""Where a viewer first looks from. Imports no ROS."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labhand.geometry.arrays import Floats
from labhand.tasks.cloth_unfolding.station import Station


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """As RViz's orbit has it: the eye is at this distance, yaw and pitch from the focus."""

    focus: Floats
    distance: float
    yaw: float
    pitch: float

    @property
    def eye(self) -> Floats:
        level = np.cos(self.pitch) * np.array([np.cos(self.yaw), np.sin(self.yaw)])
        return np.asarray(self.focus + self.distance * np.append(level, np.sin(self.pitch)))


def viewpoint(job: Any) -> Viewpoint:
    """Across the work towards the arm, or at hanging cloth from beside the camera."""
    cell, settings = job.model.cell, job.settings
    if job.name == "cloth_unfolding":
        station = Station(cell, settings)
        yaw = float(np.arctan2(-station.forward[1], -station.forward[0]))
        return Viewpoint(station.centre + np.array([0, 0, 0.55]), 1.9, yaw + 0.4, 0.25)
    if job.name == "insertion":
        middle = np.mean([settings.board_area.centre, settings.peg_area.centre], axis=0)
        focus = np.append(middle, cell.fixtures[settings.table].X_world_floor[2, 3] + 0.15)
        distance, aside, pitch = 1.2, -0.6, 0.35
    else:
        focus = cell.fixtures[settings.source].X_world_floor[:3, 3] + np.array([0, 0, 0.08])
        distance, aside, pitch = 0.62, 0.2, 0.8
    outward = focus - cell.arms[settings.arm].pose.xyz
    return Viewpoint(focus, distance, float(np.arctan2(outward[1], outward[0])) + aside, pitch)
