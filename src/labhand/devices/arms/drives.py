"""The joint drives that labhand gives its robots in Gazebo and Isaac Sim: a spring and a damper on each joint."""

from dataclasses import dataclass

import numpy as np

from labhand.cell.model import ArmModel, CellModel, JointPositions
from labhand.geometry.arrays import Floats
from labhand.motion.kinematics import Kinematics


@dataclass(frozen=True)
class Drive:
    stiffness: float
    damping: float
    inertia: float = 0.0
    mass: float = 0.0
    """What motor and gears add to the driven link."""


# Soft enough for admittance to stay stable against rigid contact, although each set point comes a few steps late.
_SHOULDER, _WRIST = Drive(5000.0, 90.0, 0.2), Drive(1200.0, 16.0, 0.05)
_SLIDER, _KNUCKLE = Drive(20000.0, 100.0, mass=0.25), Drive(100.0, 0.6, 0.002)


def drives(model: CellModel) -> dict[str, Drive]:
    """Each joint of a gripper has its own, since Gazebo's default physics has no mimic joints."""
    of_arms = {name for arm in model.arms.values() for name in arm.joints}
    return {
        name: (_SHOULDER if joint.limits["effort"] > 50 else _WRIST)
        if name in of_arms
        else (_SLIDER if joint.sliding else _KNUCKLE)
        for name, joint in model.joints.items()
    }


def pushing_joints(model: CellModel, arm: ArmModel) -> list[str]:
    """The first joint of each finger, which presses. The rest of a linkage keeps the pads parallel."""
    return [model.joints_above(f"{arm.name}_{side}_pad")[len(arm.joints)].name for side in ("left", "right")]


class Inertia:
    """Of an arm with these drives."""

    def __init__(self, kinematics: Kinematics, arm: ArmModel) -> None:
        model, self._kinematics = kinematics.model, kinematics
        motors, none = drives(model), Drive(0.0, 0.0)
        self._turned = [link for link in model.links.values() if link.joint and link.joint.name in arm.joints]
        self._axes = np.array([model.joints[name].axis for name in arm.joints])
        self._links = [model.links[name] for name in model.below(self._turned[0].name) if model.links[name].mass]
        added = [motors[link.joint.name] if link.joint else none for link in self._links]
        self._masses = np.array([link.mass + drive.mass for link, drive in zip(self._links, added, strict=True)])
        self._moments = np.array([link.inertia + drive.inertia for link, drive in zip(self._links, added, strict=True)])
        self._centres = np.array([link.centre_of_mass for link in self._links])
        self._carries = np.array([[j.name in model.chain(link.name) for j in self._turned] for link in self._links])

    def matrix(self, positions: JointPositions) -> Floats:
        poses = self._kinematics.poses(positions)
        joints, links = (np.array([poses[link.name] for link in group]) for group in (self._turned, self._links))
        turns = np.einsum("jab,jb->ja", joints[:, :3, :3], self._axes) * self._carries[..., None]
        centres = np.einsum("lab,lb->la", links[:, :3, :3], self._centres) + links[:, :3, 3]
        shifts, spins = np.cross(turns, centres[:, None] - joints[:, :3, 3]), turns @ links[:, :3, :3]
        moving = np.einsum("l,lja,lka->jk", self._masses, shifts, shifts)
        return np.asarray(moving + np.einsum("la,lja,lka->jk", self._moments, spins, spins))
