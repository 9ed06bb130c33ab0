"""The links of a URDF, parents first."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.convex import RoundedBox
from labhand.geometry.transforms import from_xyz_rpy


@dataclass(frozen=True, eq=False)
class Visual:
    X_link_visual: Transform
    size: Floats
    """A mesh's scale, or a box's edges."""
    mesh: Path | None
    rgba: Floats | None


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    sliding: bool
    axis: Floats
    limits: dict[str, float]
    driver: str
    """The joint whose position this one takes: itself, unless it mimics another."""


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    parent: str | None
    X_parent_link: Transform
    joint: Joint | None
    mass: float
    centre_of_mass: Floats
    inertia: Floats
    shapes: list[RoundedBox]
    visuals: list[Visual]
    never_touches: list[str]


def parse_urdf(text: str) -> list[Link]:
    robot = fromstring(text)
    names = [link.attrib["name"] for link in robot.findall("link")]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"the name {name!r} is taken by a link of a robot; choose another in the cell file")
    elements = dict(zip(names, robot.findall("link"), strict=True))
    links = [_link(robot, elements["world"], None)]
    for parent in links:
        for joint in robot.findall(f"joint/parent[@link='{parent.name}']/.."):
            links.append(_link(robot, elements[_text(joint, "child", "link")], joint))
    return links


def _text(element: Element | None, path: str, attribute: str, default: str = "") -> str:
    found = None if element is None else element.find(path)
    return default if found is None else found.get(attribute, default)


def _numbers(element: Element | None, path: str, attribute: str, default: str = "0 0 0") -> Floats:
    return np.array(_text(element, path, attribute, default).split(), dtype=float)


def _origin(element: Element | None) -> Transform:
    return from_xyz_rpy(_numbers(element, "origin", "xyz"), _numbers(element, "origin", "rpy"))


def _link(robot: Element, link: Element, joint: Element | None) -> Link:
    name = link.attrib["name"]
    return Link(
        name=name,
        parent=_text(joint, "parent", "link") or None,
        X_parent_link=_origin(joint),
        joint=None if joint is None or joint.attrib["type"] == "fixed" else _joint(joint),
        mass=float(_text(link, "inertial/mass", "value", "0")),
        centre_of_mass=_numbers(link, "inertial/origin", "xyz"),
        inertia=np.array([float(_text(link, "inertial/inertia", axis, "0")) for axis in ("ixx", "iyy", "izz")]),
        shapes=_shapes(link),
        visuals=[_visual(visual) for visual in link.findall("visual")],
        never_touches=[pair.attrib["link1"] for pair in robot.findall(f"disable_collisions[@link2='{name}']")],
    )


def _joint(joint: Element) -> Joint:
    return Joint(
        name=joint.attrib["name"],
        sliding=joint.attrib["type"] == "prismatic",
        axis=_numbers(joint, "axis", "xyz"),
        limits={key: float(value) for limit in joint.findall("limit") for key, value in limit.attrib.items()},
        driver=_text(joint, "mimic", "joint", joint.attrib["name"]),
    )


def _shapes(link: Element) -> list[RoundedBox]:
    """A cylinder stands for its capsule, which makes the spheres on its ends redundant."""
    shapes: list[RoundedBox] = []
    for collision in link.findall("collision"):
        X = _origin(collision)
        half = _numbers(collision, "geometry/box", "size") / 2
        half[2] += float(_text(collision, "geometry/cylinder", "length", "0")) / 2
        radius = float(_text(collision, "geometry/*", "radius", "0"))
        covered = not half.any() and any(
            shape.radius == radius and np.linalg.norm(shape.corners - X[:3, 3], axis=1).min() < 1e-9 for shape in shapes
        )
        if not covered:
            shapes.append(RoundedBox(X, half, radius))
    return shapes


def _visual(visual: Element) -> Visual:
    uri = _text(visual, "geometry/mesh", "filename")
    return Visual(
        X_link_visual=_origin(visual),
        size=_numbers(visual, "geometry/*", "scale" if uri else "size"),
        mesh=Path(unquote(urlparse(uri).path)) if uri else None,
        rgba=None if visual.find("material") is None else _numbers(visual, "material/color", "rgba"),
    )
