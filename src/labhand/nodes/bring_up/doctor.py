"""What is wrong with an install or a cell. Nothing here commands a device. Imports no ROS."""

import ctypes.util
import datetime
import math
import resource
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from labhand.cell.drivers import FrankaDriver
from labhand.devices.arms.arm import ArmState
from labhand.devices.cameras.realsense import realsense_serials
from labhand.devices.cameras.zed import zed_serials
from labhand.devices.protocols import Frame
from labhand.devices.sdk import SDKS, import_sdk
from labhand.errors import LabhandError
from labhand.geometry.transforms import angle_between
from labhand.jobs.job import Job
from labhand.motion.planner import MotionPlanner
from labhand.motion.request import PlanningError, PlanRequest, ToJoints
from labhand.nodes.bring_up.hardware import hardware_job, peek_arm, peek_camera, placed
from labhand.nodes.launching.workspace import ros_environment
from labhand.perception.calibration.fixtures import FixtureNotFoundError, locate_fixture

OLD_CALIBRATION = datetime.timedelta(days=180)
GOOD_CALIBRATION = 0.003
AGREEMENT = (0.005, math.radians(1.5))
"""Between a fixture as seen and as the cell file has it. Past this, the segmenter takes its walls for objects."""
SHARP_RANGE = 0.75
"""Beyond it a stereo camera's own error, which grows with the square of the distance, is allowed for."""
_SERIALS = {"realsense": realsense_serials, "zed": zed_serials}


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "warning", "error"]
    subject: str
    message: str


def examine_install() -> Iterator[Finding]:
    if find_spec("rclpy") is None:
        yield Finding("warning", "ros", "not found: source ROS 2 Jazzy, or install the ros extra. Hardware needs it")
    else:
        try:
            ros_environment()
            yield Finding("ok", "ros", "labhand's interfaces are built")
        except LabhandError as error:
            yield Finding("error", "ros", str(error))
    if ctypes.util.find_library("EGL"):
        yield Finding("ok", "simulator", "EGL is installed")
    else:
        yield Finding("warning", "simulator", "it cannot render; run: apt-get install libegl1 libgl1 libgl1-mesa-dri")
    if (free := shutil.disk_usage(Path.cwd()).free) < 10**9:
        yield Finding("warning", "disk", f"only {free // 10**6} MB are free for results")
    for driver in SDKS:
        try:
            import_sdk(driver)
            cameras = f"; plugged in: {', '.join(_SERIALS[driver]()) or 'none'}" if driver in _SERIALS else ""
            yield Finding("ok", f"{driver} SDK", f"installed{cameras}")
        except LabhandError as error:
            yield Finding("note", f"{driver} SDK", str(error))
        except RuntimeError as error:
            yield Finding("warning", f"{driver} SDK", f"it cannot list its cameras: {error}")


def examine_cell(name: str) -> Iterator[Finding]:
    try:
        job = hardware_job(name)
        planner = MotionPlanner(job.model)
        planner.warm_up()
    except LabhandError as error:
        yield Finding("error", "cell", str(error))
        return
    cell = job.model.cell
    yield Finding("ok", "cell", f"valid, free of collisions at home, and at {cell.speed:.0%} of full speed")
    if not any(device.driver for devices in (cell.arms, cell.cameras) for device in devices.values()):
        yield Finding("note", "cell", "it names no drivers, so it is for simulation only")
        return
    arms: dict[str, tuple[ArmState, float]] = {}
    for arm in cell.arms:
        yield from _examine_arm(job, arm, arms)
    for arm, (state, _) in arms.items():
        joints = dict(zip(job.model.arms[arm].joints, state.positions.tolist(), strict=True))
        try:
            planner.plan(PlanRequest(arm, job.model.home | joints, [ToJoints(np.array(cell.arms[arm].home))]))
        except LabhandError as error:
            hint = "; if it stands clear, the cell file is wrong" if isinstance(error, PlanningError) else ""
            yield Finding("error", arm, f"it has no way home: {error}{hint}")
    for camera in cell.cameras:
        yield _examine_calibration(job, camera)
        yield from _examine_camera(job, camera, arms)


def _examine_arm(job: Job[Any], name: str, found: dict[str, tuple[ArmState, float]]) -> Iterator[Finding]:
    driver = job.model.cell.arms[name].driver
    if isinstance(driver, FrankaDriver) and not driver.realtime:
        yield Finding("warning", name, "realtime is off, so the robot may abort motions over late packets")
    elif isinstance(driver, FrankaDriver) and not Path("/sys/kernel/realtime").exists():
        yield Finding("error", name, "a Franka needs a PREEMPT_RT kernel, and this is not one")
    elif isinstance(driver, FrankaDriver) and resource.getrlimit(resource.RLIMIT_RTPRIO)[0] == 0:
        yield Finding("warning", name, "this user may not take real-time priority; set rtprio in limits.conf")
    try:
        state, width = found[name] = peek_arm(job, name)
    except LabhandError as error:
        yield Finding("error", name, str(error))
        return
    joints = ", ".join(f"{angle:.3f}" for angle in state.positions)
    yield Finding("ok", name, f"at [{joints}], with the fingers {1000 * width:.0f} mm apart")
    if state.problem:
        yield Finding("error", name, state.problem)
    elif 0 < state.pace < 0.99:
        yield Finding("note", name, f"the speed slider is at {state.pace:.0%}, which slows each motion further")


def _examine_calibration(job: Job[Any], name: str) -> Finding:
    calibrated = job.model.cell.cameras[name].calibrated
    if calibrated is None:
        return Finding("error", name, "it has not been calibrated; see `labhand calibrate --help`")
    message = f"calibrated on {calibrated.date} to {1000 * calibrated.error:.1f} mm"
    if calibrated.error > GOOD_CALIBRATION or datetime.date.today() - calibrated.date > OLD_CALIBRATION:
        return Finding("warning", name, f"{message}; calibrate it again")
    return Finding("ok", name, message)


def _examine_camera(job: Job[Any], name: str, arms: dict[str, tuple[ArmState, float]]) -> Iterator[Finding]:
    try:
        shot = peek_camera(job, name)
    except LabhandError as error:
        yield Finding("error", name, str(error))
        return
    lens, measured = shot.intrinsics, shot.depth[shot.depth > 0]
    if len(measured) < 0.2 * shot.depth.size:
        share = len(measured) / shot.depth.size
        yield Finding("error", name, f"only {share:.0%} of its pixels have depth; is it covered, or too near?")
        return
    yield Finding("ok", name, f"{lens.width}×{lens.height}, with a median depth of {np.median(measured):.2f} m")
    if job.model.cell.cameras[name].parent in ("world", *arms):
        yield from _examine_view(job, placed(job, name, shot, arms))


def _examine_view(job: Job[Any], frame: Frame) -> Iterator[Finding]:
    """The whole chain of transforms is right only if the fixtures appear where the cell file has them."""
    cell, seen = job.model.cell, False
    for name, fixture in cell.fixtures.items():
        if fixture.shape not in ("box", "bin"):
            continue
        try:
            X_world_fixture = locate_fixture(cell, name, frame)
        except FixtureNotFoundError:
            continue
        seen = True
        shift = float(np.linalg.norm(X_world_fixture[:3, 3] - fixture.pose.xyz))
        turn = angle_between(X_world_fixture, fixture.pose.matrix)
        message = f"it sees {name} {1000 * shift:.1f} mm and {math.degrees(turn):.1f}° from its pose in the cell file"
        distance = float(np.median(frame.depth[frame.depth > 0]))
        if shift > AGREEMENT[0] * max(distance / SHARP_RANGE, 1) ** 2 or turn > AGREEMENT[1]:
            remedy = "if that has moved, run `labhand calibrate locate`; if the camera has, `labhand calibrate run`"
            yield Finding("error", frame.camera, f"{message}; {remedy}")
        else:
            yield Finding("ok", frame.camera, message)
    if not seen:
        yield Finding("warning", frame.camera, "it sees no table or bin near where the cell file has one")
