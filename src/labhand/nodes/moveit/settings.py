"""A cell as MoveIt's parameters: SRDF, kinematics, limits and pipelines. Imports no ROS."""

import itertools
import json
from importlib.util import find_spec
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import yaml

from labhand.cell.model import CellModel
from labhand.errors import InputError
from labhand.motion.collision import CollisionModel
from labhand.motion.kinematics import Kinematics
from labhand.resources import SHARE

CHECK_STEP = 0.025
"""Radians, summed over the joints, between the states that MoveIt checks. At its default it passes through walls."""


def require_moveit() -> None:
    if find_spec("moveit_msgs") is None or find_spec("moveit") is None:
        raise InputError(
            "planner:=moveit needs a sourced ROS 2 with ros-jazzy-moveit-py, ros-jazzy-moveit-planners-ompl and "
            "ros-jazzy-moveit-kinematics; planner:=ompl needs nothing"
        )


def parameter_file(model: CellModel) -> str:
    """For any node in any namespace. JSON is YAML with no aliases, which ROS refuses."""
    settings = yaml.safe_load((SHARE / "config" / "moveit" / "pipelines.yaml").read_bytes())
    for name, arm in model.arms.items():
        extent = float((arm.limits.upper - arm.limits.lower).sum())
        settings["ompl"][name] = {
            "planner_configs": list(settings["ompl"]["planner_configs"]),
            "longest_valid_segment_fraction": round(CHECK_STEP / extent, 4),
        }
    solver = {"kinematics_solver": "kdl_kinematics_plugin/KDLKinematicsPlugin", "kinematics_solver_timeout": 0.05}
    settings |= {
        "robot_description": model.urdf,
        "robot_description_semantic": semantic_description(model),
        "publish_robot_description_semantic": True,
        "robot_description_kinematics": dict.fromkeys(model.arms, solver),
        "robot_description_planning": {"joint_limits": _joint_limits(model)},
    }
    return json.dumps({"/**": {"ros__parameters": settings}}, ensure_ascii=False, indent=1)


def semantic_description(model: CellModel) -> str:
    """Each arm is a group of its own name, with a state `home` and an end effector."""
    robot = Element("robot", name="cell")
    for name, arm in model.arms.items():
        base = next(link.parent for link in model.links.values() if link.joint and link.joint.name == arm.joints[0])
        SubElement(SubElement(robot, "group", name=name), "chain", base_link=str(base), tip_link=arm.tcp)
        SubElement(SubElement(robot, "group", name=f"{name}_gripper"), "joint", name=arm.finger.name)
        SubElement(robot, "end_effector", name=name, parent_link=arm.tcp, group=f"{name}_gripper", parent_group=name)
        home = SubElement(robot, "group_state", name="home", group=name)
        for joint in arm.joints:
            SubElement(home, "joint", name=joint, value=str(model.home[joint]))
    meeting = _links_that_can_meet(model)
    for first, second in itertools.combinations([name for name, link in model.links.items() if link.shapes], 2):
        if frozenset((first, second)) not in meeting:
            SubElement(robot, "disable_collisions", link1=first, link2=second, reason="Never")
    return tostring(robot, encoding="unicode")


def _links_that_can_meet(model: CellModel) -> set[frozenset[str]]:
    kinematics = Kinematics(model)
    return {
        frozenset((shapes.names[first], shapes.names[second]))
        for shapes in (CollisionModel(kinematics, arm) for arm in model.arms.values())
        for first, second in np.vstack([shapes.own_pairs, shapes.world_pairs])
    }


def _joint_limits(model: CellModel) -> dict[str, dict[str, Any]]:
    joints: dict[str, dict[str, Any]] = {}
    for arm in model.arms.values():
        limits = arm.limits.slowed(model.cell.speed)
        for kind in ("velocity", "acceleration", "jerk"):
            for joint, limit in zip(arm.joints, getattr(limits, kind).tolist(), strict=True):
                joints.setdefault(joint, {}).update({f"has_{kind}_limits": True, f"max_{kind}": float(limit)})
    return joints
