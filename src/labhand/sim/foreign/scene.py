"""A trial in terms that any simulator can build. Each class is plain data, and all of it goes into JSON."""

import json
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

import numpy as np

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.convex import RoundedBox
from labhand.geometry.mesh import Mesh

BASE = "Base"
"""The body that all the arms stand on. A capital keeps a name apart from those of the cell file."""


@dataclass(frozen=True, eq=False)
class Look:
    mesh: int
    rgba: Floats


@dataclass(frozen=True, eq=False)
class Primitive:
    shape: RoundedBox
    friction: float
    X_body_pad: Transform | None = None
    """Of a finger's pad: the centre of its face, which is normal to y."""


@dataclass(eq=False)
class Body:
    name: str
    kind: Literal["fixed", "loose", "link"]
    """A link has no weight, since an arm's controller carries that."""
    X_world_body: Transform
    looks: list[Look] = field(default_factory=list)
    primitives: list[Primitive] = field(default_factory=list)
    hulls: list[int] = field(default_factory=list)
    """Convex pieces of what the first look shows."""
    mass: float = 1.0
    X_body_inertia: Transform = field(default_factory=lambda: np.eye(4))
    inertia: Floats = field(default_factory=lambda: np.ones(3))


@dataclass(frozen=True, eq=False)
class Joint:
    """With its drive. Its frame is the child's."""

    name: str
    parent: str
    child: str
    X_parent_zero: Transform
    sliding: bool
    axis: Floats
    lower: float
    upper: float
    effort: float
    stiffness: float
    damping: float
    position: float
    set_point: float
    """Under which the drive holds that position, and whatever is in the hand."""


@dataclass(frozen=True, eq=False)
class Flange:
    """A fixed joint that measures the wrench on an arm's hand."""

    arm: str
    parent: str
    child: str


@dataclass(frozen=True, eq=False)
class Camera:
    name: str
    body: str
    X_body_camera: Transform
    """Where it truly is, which is not quite where the cell file says."""
    lens: Intrinsics


@dataclass(eq=False)
class Scene:
    friction: float
    """Of all but the primitives."""
    meshes: list[Mesh] = field(default_factory=list)
    bodies: list[Body] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    flanges: list[Flange] = field(default_factory=list)
    cameras: list[Camera] = field(default_factory=list)

    def add_mesh(self, mesh: Mesh) -> int:
        self.meshes.append(mesh)
        return len(self.meshes) - 1


def to_json(document: object) -> str:
    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {entry.name: getattr(value, entry.name) for entry in fields(value)}
        return (value.astype(float).round(9) if value.dtype.kind == "f" else value).tolist()

    return json.dumps(document, default=plain, separators=(",", ":"))
