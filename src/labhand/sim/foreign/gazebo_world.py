"""A scene as a Gazebo world, which needs none but Gazebo's own systems.

SDFormat cannot say where a joint starts, so each joint's zero is where the trial begins.
"""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import trimesh

from labhand.geometry.arrays import Transform
from labhand.geometry.convex import RoundedBox
from labhand.geometry.transforms import invert, quaternion, transform
from labhand.sim.foreign.scene import BASE, Body, Camera, Primitive, Scene

JOINT_STATES, JOINT_COMMANDS = "joint_states", "joint_commands"
TIMESTEP = 0.002
POSE_RATE = 25
FINGER_SPEED = 0.07
PAD_STIFFNESS, PAD_DAMPING, PAD_INERTIA = 10.0, 0.03, 0.0002
_MASKS = {"link": 1, BASE: 2, "fixed": 1, "loose": 3}
"""Two shapes touch if their masks share a bit. An arm's base is sunk into the table."""
_X_optical_sensor = transform([[0, -1, 0], [0, 0, -1], [1, 0, 0]])
"""Gazebo's cameras look along x, with z up."""


def write_world(scene: Scene, folder: Path) -> Path:
    """Into `folder`, with its meshes."""
    root = Element("sdf", version="1.10")
    world = _add(root, "world", {"scene": {"ambient": (0.5, 0.5, 0.5), "shadows": False, "grid": False}}, name="cell")
    physics = {"max_step_size": TIMESTEP, "real_time_factor": 1, "max_contacts": 20}
    _add(world, "physics", physics | {"dart": {"collision_detector": "ode"}}, name="physics", type="dart")
    light = {"direction": (-0.3, 0.45, -1), "diffuse": (0.7, 0.7, 0.7), "visualize": False}
    _add(world, "light", light, name="sun", type="directional")
    for system in ("Physics", "ForceTorque", "SceneBroadcaster", "UserCommands"):
        _add_system(world, system)
    _add_system(world, "Sensors", {"render_engine": "ogre2"})
    _add_window(_add(world, "gui"))
    robots = _add(world, "model", name="Robots")
    for body in scene.bodies:
        if body.kind == "link":
            link = _add(robots, "link", {"pose": body.X_world_body, "gravity": False}, name=body.name)
        else:
            model = _add(world, "model", {"static": body.kind == "fixed", "pose": body.X_world_body}, name=body.name)
            link = _add(model, "link", name="link")
        _fill_link(link, scene, body, folder)
        for solid in body.primitives:
            if solid.X_body_pad is not None:
                _add_pad(robots, body, solid, solid.X_body_pad)
        if body.kind == "loose":
            # Some releases publish a model's own pose only with the second setting too.
            what = {"publish_model_pose": True, "publish_nested_model_pose": True, "publish_link_pose": False}
            _add_system(model, "PosePublisher", what | {"use_pose_vector_msg": True, "update_frequency": POSE_RATE})
    _add_joints(robots, scene)
    ElementTree(root).write(folder / "world.sdf", "utf-8")
    return folder / "world.sdf"


def _add_window(gui: Element) -> None:
    """Gazebo's own layout would show the cell from 8 m away."""
    plugins: dict[str, tuple[dict[str, Any], str, int]] = {
        "MinimalScene": (
            {"engine": "ogre2", "scene": "scene", "camera_pose": (1.8, -1, 1.2, 0, 0.5, 2.5)},
            "docked",
            0,
        ),
        "GzSceneManager": ({}, "floating", 5),
        "InteractiveViewControl": ({}, "floating", 5),
        "WorldControl": ({"play_pause": True, "step": True, "use_event": True}, "floating", 80),
    }
    for name, (settings, state, height) in plugins.items():
        card = _add(_add(gui, "plugin", settings, filename=name, name=name), "gz-gui")
        _add(card, "property", state, type="string", key="state")
        _add(card, "property", False, type="bool", key="showTitleBar")
        if height:
            _add(card, "property", height, type="double", key="height")
            _add(card, "property", 2 * height, type="double", key="width")


def _fill_link(link: Element, scene: Scene, body: Body, folder: Path) -> None:
    def mesh(index: int) -> dict[str, Any]:
        if not (path := folder / f"{index}.stl").exists():
            trimesh.Trimesh(scene.meshes[index].vertices, scene.meshes[index].faces, process=False).export(path)
        return {"mesh": {"uri": path}}

    moments = dict(zip(("ixx", "iyy", "izz"), body.inertia, strict=True))
    _add(link, "inertial", {"mass": body.mass, "pose": body.X_body_inertia, "inertia": moments})
    for look in body.looks:
        material = {"ambient": look.rgba, "diffuse": look.rgba}
        _add(link, "visual", {"geometry": mesh(look.mesh), "material": material}, name=f"look{len(link)}")
    mask = _MASKS[BASE if body.name == BASE else body.kind]
    for solid in body.primitives:
        if solid.X_body_pad is None:
            _add_collision(link, solid.shape.X, _primitive(solid.shape), solid.friction, mask)
    if body.hulls:
        # DART takes the lesser of two frictions and MuJoCo the greater, so a part must not be what limits a pad.
        grippiest = max(solid.friction for other in scene.bodies for solid in other.primitives)
        friction = grippiest if body.kind == "loose" else scene.friction
        _add_collision(link, np.eye(4), mesh(body.looks[0].mesh), friction, mask)
    for camera in scene.cameras:
        if camera.body == body.name:
            _add_camera(link, camera)


def _add_pad(robots: Element, finger: Body, pad: Primitive, X_body_pad: Transform) -> None:
    """It tilts as rubber would. DART's contacts are rigid, so a fixed pad touches at one corner and a part pivots."""
    name = f"{finger.name}_Pad{len(robots)}"
    inertial = {"mass": 0.01, "inertia": dict.fromkeys(("ixx", "iyy", "izz"), PAD_INERTIA)}
    content = {"pose": finger.X_world_body @ X_body_pad, "gravity": False, "inertial": inertial}
    link = _add(robots, "link", content, name=name)
    _add_collision(link, invert(X_body_pad) @ pad.shape.X, _primitive(pad.shape), pad.friction, _MASKS["link"])
    dynamics = {"spring_stiffness": PAD_STIFFNESS, "damping": PAD_DAMPING}
    axes = {"axis": {"xyz": (1, 0, 0), "dynamics": dynamics}, "axis2": {"xyz": (0, 0, 1), "dynamics": dynamics}}
    _add(robots, "joint", {"parent": finger.name, "child": name} | axes, name=f"{name}_Tilt", type="universal")


def _add_collision(link: Element, X: Transform, geometry: dict[str, Any], friction: float, mask: int) -> None:
    surface = {"friction": {"ode": {"mu": friction, "mu2": friction}}, "contact": {"collide_bitmask": mask}}
    _add(link, "collision", {"pose": X, "geometry": geometry, "surface": surface}, name=f"shape{len(link)}")


def _primitive(shape: RoundedBox) -> dict[str, Any]:
    if shape.radius == 0:
        return {"box": {"size": 2 * shape.half}}
    if shape.half[2] == 0:
        return {"sphere": {"radius": shape.radius}}
    return {"capsule": {"radius": shape.radius, "length": 2 * shape.half[2]}}


def _add_camera(link: Element, camera: Camera) -> None:
    """Triggered, since without a GPU one picture takes as long as hundreds of steps."""
    lens = camera.lens
    # Gazebo counts from the first pixel's corner.
    intrinsics = {"fx": lens.fx, "fy": lens.fy, "cx": lens.cx + 0.5, "cy": lens.cy + 0.5}
    settings = {
        "triggered": True,
        "trigger_topic": f"{camera.name}/trigger",
        "optical_frame_id": camera.name,
        "horizontal_fov": 2 * math.atan(lens.width / 2 / lens.fx),
        "image": {"width": lens.width, "height": lens.height},
        "clip": {"near": 0.03, "far": 10},
        "lens": {"intrinsics": intrinsics, "projection": {f"p_{key}": value for key, value in intrinsics.items()}},
    }
    content = {"pose": camera.X_body_camera @ _X_optical_sensor, "topic": camera.name, "camera": settings}
    _add(link, "sensor", content, name=f"{camera.name}_Sensor", type="rgbd_camera")


def _add_joints(robots: Element, scene: Scene) -> None:
    _add(robots, "joint", {"parent": "world", "child": BASE}, name="Mount", type="fixed")
    for flange in scene.flanges:
        ends = {"parent": flange.parent, "child": flange.child}
        mount = _add(robots, "joint", ends, name=f"{flange.arm}_Flange", type="fixed")
        reading = {"frame": "child", "measure_direction": "child_to_parent"}
        content = {"topic": f"{flange.arm}/wrench", "force_torque": reading}
        _add(mount, "sensor", content, name="wrench", type="force_torque")
    for joint in scene.joints:
        limit = {"lower": joint.lower - joint.position, "upper": joint.upper - joint.position, "effort": joint.effort}
        # DART knows no contact before shapes overlap, and a pad that lost touch for one step would sink in deep.
        limit |= {"velocity": FINGER_SPEED} if joint.sliding else {}
        content = {"parent": joint.parent, "child": joint.child, "axis": {"xyz": joint.axis, "limit": limit}}
        _add(robots, "joint", content, name=joint.name, type="prismatic" if joint.sliding else "revolute")
    publisher = _add_system(robots, "JointStatePublisher", {"topic": JOINT_STATES})
    controller = _add_system(robots, "JointTrajectoryController", {"topic": JOINT_COMMANDS})
    for joint in scene.joints:
        _add(publisher, "joint_name", joint.name)
        _add(controller, "joint_name", joint.name)
        _add(controller, "initial_position", joint.set_point - joint.position)
        _add(controller, "position_p_gain", joint.stiffness)
        _add(controller, "velocity_p_gain", joint.damping)


def _add_system(parent: Element, name: str, settings: dict[str, Any] | None = None) -> Element:
    library = "forcetorque" if name == "ForceTorque" else re.sub("(?<=.)(?=[A-Z])", "-", name).lower()
    return _add(parent, "plugin", settings, filename=f"gz-sim-{library}-system", name=f"gz::sim::systems::{name}")


def _add(parent: Element, tag: str, content: Any = None, /, **attributes: str) -> Element:
    """A dict becomes child elements, a transform a pose, and any other sequence a list of numbers."""
    element = SubElement(parent, tag, attributes)
    if isinstance(content, dict):
        for key, value in content.items():
            _add(element, key, value)
    elif np.shape(content) == (4, 4):
        element.set("rotation_format", "quat_xyzw")
        element.text = _numbers([*content[:3, 3], *quaternion(content)])
    elif np.ndim(content):
        element.text = _numbers(content)
    elif content is not None:
        element.text = str(content).lower() if isinstance(content, bool) else str(content)
    return element


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.12g}" for value in values)
