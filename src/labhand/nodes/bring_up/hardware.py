"""What commands ask of a real cell when no task is running. Imports no ROS."""

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

from labhand.cell.drivers import RosArmDriver, RosCameraDriver
from labhand.devices.arms.arm import ArmState
from labhand.devices.catalogue import claim_arm, open_arm, open_camera, require_driver
from labhand.devices.packing import shot_from
from labhand.devices.protocols import DeviceError, Frame, Shot
from labhand.jobs.job import Job, make_job
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics
from labhand.nodes.launching.launcher import consult

Replies = dict[str, tuple[bool, str]]


def hardware_job(cell: str, seed: int = 0, namespace: str = "") -> Job[Any]:
    """Drivers read only the cell and the backend from their job, so any task will do."""
    return make_job("bin_picking", {"cell": cell, "backend": "real", "seed": seed, "namespace": namespace})


def peek_arm(job: Job[Any], name: str) -> tuple[ArmState, float]:
    """The arm's state and its gripper's width. Nothing is commanded."""
    driver = require_driver(f"arms.{name}", job.model.cell.arms[name].driver)
    if isinstance(driver, RosArmDriver):
        fields = consult(job, "inspection", {"device": name})
        width = fields.pop("width")
        return ArmState(**fields), width
    with claim_arm(str(driver.address)):
        arm, gripper = open_arm(job.model, name, driver)
        return arm.peek(), gripper.peek()


def peek_camera(job: Job[Any], name: str) -> Shot:
    driver = require_driver(f"cameras.{name}", job.model.cell.cameras[name].driver)
    if isinstance(driver, RosCameraDriver):
        return shot_from(consult(job, "inspection", {"device": name}))
    with closing(open_camera(job.model.cell, name, driver)) as camera:
        shot = camera.first()
        # The exposure takes some frames to settle.
        for _ in range(10):
            shot = camera.poll(0.2) or shot
        return shot


def placed(job: Job[Any], name: str, shot: Shot, arms: dict[str, tuple[ArmState, float]]) -> Frame:
    """A shot as a frame. `arms` must hold the arm that carries the camera, if one does."""
    model, kinematics, joints = job.model, Kinematics(job.model), job.model.home
    for arm, (state, width) in ((model.arms[arm], peeked) for arm, peeked in arms.items()):
        joints |= dict(zip(arm.joints, state.positions.tolist(), strict=True))
        joints[arm.finger.name] = Jaws(kinematics, arm).position(width)
    return Frame(name, shot.stamp, shot.depth, shot.intrinsics, kinematics.poses(joints)[name], joints, shot.rgb)


def trigger(job: Job[Any], services: Sequence[str]) -> Replies:
    """A service that is not running is left out of the replies."""
    replies: Replies = json.loads(consult(job, "request", {"services": " ".join(services)})["replies"])
    return replies


def reset_arm(job: Job[Any], name: str) -> tuple[bool, str] | None:
    """Through its node or, when a fault has ended the graph, over a connection of our own."""
    driver = require_driver(f"arms.{name}", job.model.cell.arms[name].driver)
    claim = None
    with suppress(DeviceError):
        claim = None if isinstance(driver, RosArmDriver) else claim_arm(str(driver.address))
    if claim is None or isinstance(driver, RosArmDriver):
        return trigger(job, [f"{name}/reset"]).get(f"{name}/reset")
    with claim, closing(open_arm(job.model, name, driver)[0]) as arm:
        arm.open(recover=True)
        return not arm.fault, arm.fault or "ready"
