"""Where a viewer first looks from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labhand.geometry.arrays import Floats


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """As RViz's orbit has it: the eye is at this distance, yaw and pitch from the focus."""

    focus: Floats
    distance: float
    yaw: float
    pitch: float

    @classmethod
    def beside(cls, direction: Floats, focus: Floats, distance: float, aside: float, pitch: float) -> Self:
        """At a yaw of `aside` from a direction that leads away from the focus."""
        return cls(focus, distance, float(np.arctan2(direction[1], direction[0])) + aside, pitch)

    @property
    def eye(self) -> Floats:
        level = np.cos(self.pitch) * np.array([np.cos(self.yaw), np.sin(self.yaw)])
        return np.asarray(self.focus + self.distance * np.append(level, np.sin(self.pitch)))
