"""Opening a camera's SDK, in the process that has been started for it."""

from typing import Any

from labhand.cell.drivers import RealSenseDriver, ZedDriver
from labhand.devices.cameras.realsense import RealSenseCamera
from labhand.devices.cameras.zed import ZedCamera
from labhand.devices.protocols import CameraSource


def open_source(driver: dict[str, Any], width: int, height: int) -> CameraSource:
    if driver["type"] == "realsense":
        return RealSenseCamera(RealSenseDriver(**driver), (width, height))
    return ZedCamera(ZedDriver(**driver), (width, height))
