"""A gripper as grasping sees it: its shape and its pads at any opening. A cup's width is its piston's stroke."""

import numpy as np

from labhand.cell.model import ArmModel
from labhand.geometry.arrays import Floats
from labhand.geometry.convex import RoundedBox
from labhand.geometry.transforms import invert
from labhand.motion.kinematics import Kinematics

# From the makers' data sheets: the fastest change of width in m/s, and the greatest lasting force in N.
_RATINGS = {"franka_hand": (0.1, 70.0), "robotiq_2f_85": (0.15, 235.0), "suction_cup": (0.1, 70.0)}
CUP_RADIUS = 0.006
CUP_TRAVEL = 0.004
"""How far the bellows reach beyond the TCP, and how far behind it they let a part come."""


class Jaws:
    """All in the TCP's frame: z approaches, and the fingers open along y."""

    def __init__(self, kinematics: Kinematics, arm: ArmModel) -> None:
        model = kinematics.model
        self._kinematics, self._arm = kinematics, arm
        self._links = model.below(f"{arm.name}_tool")
        self.speed, self.max_force = _RATINGS[model.cell.arms[arm.name].gripper]
        pad = f"{arm.name}_cup_pad" if arm.suction else f"{arm.name}_left_pad"
        self.pad_half_size = model.links[pad].shapes[0].half[[0, 2]]
        """Across the pad and along the approach."""

        self._positions = np.linspace(arm.finger.limits["lower"], arm.finger.limits["upper"], 33)
        moving = f"{arm.name}_piston" if arm.suction else pad
        pads = np.array([self._poses(position)[moving][:3, 3] for position in self._positions])
        self._widths, self._pad_depths = np.maximum(2 * pads[:, 1], 0), pads[:, 2]
        self._by_width = np.argsort(self._widths)
        self.max_width = float(self._widths.max())

    def width(self, position: float) -> float:
        return float(np.interp(position, self._positions, self._widths))

    def position(self, width: float) -> float:
        """The finger joint's position at this width."""
        return float(np.interp(width, self._widths[self._by_width], self._positions[self._by_width]))

    def pad_depth(self, widths: Floats) -> Floats:
        """How far ahead of the TCP the pads' centres are at these widths."""
        return np.asarray(np.interp(widths, self._widths[self._by_width], self._pad_depths[self._by_width]))

    def squeeze_to(self, width: float) -> float:
        """What to close to on a part this wide. Pads that advance as they close stop short, in case they miss."""
        narrower = np.linspace(0, max(width - 0.004, 0), 40)
        advance = self.pad_depth(narrower) - self.pad_depth(np.array(width))
        return float(narrower[advance < 0.0005].min(initial=narrower[-1]))

    def shapes(self, width: float) -> list[RoundedBox]:
        """The gripper, and any camera on the flange."""
        poses = self._poses(self.position(width))
        return [shape.moved(poses[name]) for name in self._links for shape in self._kinematics.model.links[name].shapes]

    def _poses(self, position: float) -> dict[str, Floats]:
        poses = self._kinematics.poses(self._kinematics.model.home | {self._arm.finger.name: position})
        X_tcp_world = invert(poses[self._arm.tcp])
        return {name: X_tcp_world @ poses[name] for name in self._links}
