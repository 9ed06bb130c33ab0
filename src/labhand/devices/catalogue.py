"""From a cell file to its drivers, and what must be in place before hardware may move."""

import socket
from typing import TypeVar

from labhand.cell.drivers import ArmDriver, CameraDriver, FrankaDriver, RealSenseDriver, UrDriver, ZedDriver
from labhand.cell.model import CellModel
from labhand.cell.schema import Cell
from labhand.devices.arms.arm import DrivenArm
from labhand.devices.arms.franka import FrankaArm, FrankaHand
from labhand.devices.arms.gripper import DrivenGripper
from labhand.devices.arms.robotiq import RobotiqGripper
from labhand.devices.arms.ur import UrArm
from labhand.devices.cameras.sources import open_source
from labhand.devices.cameras.watch import IsolatedCamera
from labhand.devices.protocols import DeviceError
from labhand.devices.sdk import SDKS, import_sdk
from labhand.errors import InputError

_Driver = TypeVar("_Driver", bound=ArmDriver | CameraDriver)


def require_driver(key: str, driver: _Driver | None) -> _Driver:
    """`key` is the device's place in the cell file."""
    if driver is None:
        raise InputError(f"{key} has no driver; `labhand cell` lists cell files to start from")
    if isinstance(driver, FrankaDriver | UrDriver) and not driver.address:
        raise InputError(f"{key}.driver.address is not set; give the address of the robot's controller")
    if isinstance(driver, RealSenseDriver | ZedDriver) and not (driver.serial or driver.recording):
        raise InputError(f"{key}.driver.serial is not set; `labhand doctor` lists the cameras that are plugged in")
    if driver.type in SDKS:
        import_sdk(driver.type)
    return driver


def require_drivers(cell: Cell, source: str) -> None:
    for name, arm in cell.arms.items():
        driver = require_driver(f"{source}: arms.{name}", arm.driver)
        # Left to the arm's node, the refusal would come only after a second graph had disturbed the first.
        if isinstance(driver, FrankaDriver | UrDriver):
            claim_arm(str(driver.address)).close()
    for name, camera in cell.cameras.items():
        require_driver(f"{source}: cameras.{name}", camera.driver)


def require_live_cameras(cell: Cell, source: str) -> None:
    for name, camera in cell.cameras.items():
        if getattr(camera.driver, "recording", None):
            raise InputError(f"{source}: cameras.{name} plays a recording, and a real arm must not move by one")


def require_ready(cell: Cell, source: str, *, compliant: bool) -> None:
    """For a task, which trusts what the cameras say."""
    require_drivers(cell, source)
    require_live_cameras(cell, source)
    for name, camera in cell.cameras.items():
        if camera.calibrated is None:
            raise InputError(f"{source}: cameras.{name} has not been calibrated; see `labhand calibrate --help`")
    for name, arm in cell.arms.items():
        if compliant and arm.driver and arm.driver.type == "ros":
            raise InputError(f"{source}: arms.{name}: this task needs compliance, which only franka and ur offer")


def claim_arm(address: str) -> socket.socket:
    """A second client would end the first one's program. The claim lasts until it is closed or its process ends."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0labhand-arm-{address}"[:100])
    except OSError:
        claim.close()
        raise DeviceError(f"another labhand on this computer is driving the arm at {address}") from None
    return claim


def open_arm(model: CellModel, name: str, driver: FrankaDriver | UrDriver) -> tuple[DrivenArm, DrivenGripper]:
    if isinstance(driver, FrankaDriver):
        return FrankaArm(model, name, driver), FrankaHand(model, name, str(driver.address))
    return UrArm(model, name, driver), RobotiqGripper(model, name, str(driver.address))


def open_camera(cell: Cell, name: str, driver: RealSenseDriver | ZedDriver) -> IsolatedCamera:
    lens = cell.cameras[name].intrinsics
    arguments = {"driver": driver.model_dump(), "width": lens.width, "height": lens.height}
    return IsolatedCamera(open_source, arguments, driver.fps, cell.watchdog)
