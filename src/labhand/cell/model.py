"""A cell file together with the robots it names: what the planner, the simulator and /tf are built from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from labhand.cell.description import describe
from labhand.cell.file import read_cell
from labhand.cell.schema import Cell
from labhand.cell.urdf import Joint, parse_urdf
from labhand.errors import InputError
from labhand.geometry.arrays import Floats
from labhand.resources import built_in_or_file

JointPositions: TypeAlias = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class JointLimits:
    names: tuple[str, ...]
    lower: Floats
    upper: Floats
    velocity: Floats
    acceleration: Floats
    jerk: Floats

    def slowed(self, speed: float) -> "JointLimits":
        return replace(self, velocity=self.velocity * speed, acceleration=self.acceleration * speed)


@dataclass(frozen=True, eq=False)
class ArmModel:
    name: str
    limits: JointLimits
    finger: Joint
    """The gripper's one driven joint."""
    suction: bool

    @property
    def joints(self) -> tuple[str, ...]:
        return self.limits.names

    @property
    def tcp(self) -> str:
        return f"{self.name}_tcp"


class CellModel:
    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.urdf = describe(cell)
        self.links = {link.name: link for link in parse_urdf(self.urdf)}
        self.joints = {link.joint.name: link.joint for link in self.links.values() if link.joint}
        self.driven_joints = tuple(name for name, joint in self.joints.items() if joint.driver == name)
        self.arms = {name: self._arm(name) for name in cell.arms}

    def chain(self, link: str) -> list[str]:
        """The links from the world down to `link`."""
        parent = self.links[link].parent
        return [*self.chain(parent), link] if parent else [link]

    def joints_above(self, link: str) -> list[Joint]:
        return [joint for name in self.chain(link) if (joint := self.links[name].joint)]

    def below(self, link: str) -> list[str]:
        """`link` and all that it carries."""
        return [name for name in self.links if link in self.chain(name)]

    @property
    def home(self) -> dict[str, float]:
        """Every driven joint: each arm at its home, each finger joint in the middle of its range."""
        positions: dict[str, float] = {}
        for name, arm in self.arms.items():
            positions |= dict(zip(arm.joints, self.cell.arms[name].home, strict=True))
            positions[arm.finger.name] = (arm.finger.limits["lower"] + arm.finger.limits["upper"]) / 2
        return positions

    def _arm(self, name: str) -> ArmModel:
        joints = self.joints_above(f"{name}_tcp")
        columns = ("lower", "upper", "velocity", "acceleration", "jerk")
        limits = JointLimits(
            tuple(joint.name for joint in joints),
            *(np.array([joint.limits[column] for joint in joints]) for column in columns),
        )
        home = self.cell.arms[name].home
        if len(home) != len(joints):
            raise InputError(f"arms.{name}.home: this arm has {len(joints)} joints, not {len(home)}")
        for joint, angle, lower, upper in zip(limits.names, home, limits.lower, limits.upper, strict=True):
            if not lower <= angle <= upper:
                raise InputError(f"arms.{name}.home: {joint} is at {angle:g}, outside {lower:g} to {upper:g} rad")
        finger = next(filter(None, (self.links[link].joint for link in self.below(f"{name}_tool"))))
        return ArmModel(name, limits, self.joints[finger.driver], self.cell.arms[name].gripper == "suction_cup")


@cache
def load_cell(name: str) -> CellModel:
    """`name` is a built-in cell, such as "fr3_bin", or the path of a cell file."""
    path = built_in_or_file("cell", name)
    cell = read_cell(path)
    try:
        return CellModel(cell)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
