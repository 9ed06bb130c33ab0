"""Stereolabs ZED cameras through the ZED SDK's pyzed, versions 4 and 5."""

import time
from typing import Any

import numpy as np

from labhand.cell.drivers import ZedDriver
from labhand.devices.protocols import DeviceError, Shot
from labhand.devices.sdk import import_sdk
from labhand.geometry.arrays import Picture
from labhand.geometry.camera import Intrinsics

_RESOLUTIONS = {
    (2208, 1242): "HD2K",
    (1920, 1200): "HD1200",
    (1920, 1080): "HD1080",
    (1280, 720): "HD720",
    (960, 600): "SVGA",
    (672, 376): "VGA",
}
_HARMLESS = ("SUCCESS", "CONFIGURATION_FALLBACK", "SENSOR_CONFIGURATION_CHANGED")
"""By name, since version 4 lacks the warnings."""


def zed_serials() -> list[str]:
    return [str(device.serial_number) for device in import_sdk("zed").Camera.get_device_list()]


class ZedCamera:
    """The optical frame is the left camera's. The SDK rectifies both views."""

    def __init__(self, driver: ZedDriver, size: tuple[int, int]) -> None:
        self._sdk = sl = import_sdk("zed")
        self._recorded, self._delivery_time = bool(driver.recording), driver.delivery_time
        if not hasattr(sl.DEPTH_MODE, driver.depth_mode):
            raise DeviceError(f"this ZED SDK has no depth_mode {driver.depth_mode}")
        settings = sl.InitParameters()
        settings.coordinate_units, settings.coordinate_system = sl.UNIT.METER, sl.COORDINATE_SYSTEM.IMAGE
        settings.depth_mode = getattr(sl.DEPTH_MODE, driver.depth_mode)
        # Stabilisation blends in earlier frames, which would keep a part that has just been picked.
        settings.depth_stabilization = 0
        # Left to choose by gravity, a camera that looks down could open upside down one day and not the next.
        settings.camera_image_flip = sl.FLIP_MODE.OFF
        # Otherwise `grab` blocks for as long as the camera is away.
        settings.async_grab_camera_recovery = True
        if driver.recording:
            settings.set_from_svo_file(driver.recording)
            settings.svo_real_time_mode = True
        elif size in _RESOLUTIONS:
            settings.set_from_serial_number(driver.serial)
            settings.camera_resolution, settings.camera_fps = getattr(sl.RESOLUTION, _RESOLUTIONS[size]), driver.fps
        else:
            sizes = ", ".join(f"{width}×{height}" for width, height in _RESOLUTIONS)
            raise DeviceError(f"a ZED has no {size[0]}×{size[1]} mode; give intrinsics for one of {sizes}")
        self._camera, self._runtime = sl.Camera(), sl.RuntimeParameters()
        self._buffers: dict[Any, Any] = {}
        if (code := self._camera.open(settings)).name not in _HARMLESS:
            found = "" if driver.recording else f"; found: {', '.join(zed_serials()) or 'none'}"
            raise DeviceError(f"the ZED {driver.recording or driver.serial} does not open: {code}{found}")
        configuration = self._camera.get_camera_information().camera_configuration
        lens, resolution = configuration.calibration_parameters.left_cam, configuration.resolution
        self._intrinsics = Intrinsics(resolution.width, resolution.height, lens.fx, lens.fy, lens.cx, lens.cy)

    def read(self) -> Shot:
        sl, camera = self._sdk, self._camera
        self._grab()
        stamp = self._stamp()
        depth = self._retrieve(camera.retrieve_measure, sl.MEASURE.DEPTH)
        # The SDK's confidence runs from 1, the best, to 100.
        doubt = self._retrieve(camera.retrieve_measure, sl.MEASURE.CONFIDENCE)
        measured = np.isfinite(depth) & (depth > 0)
        confidence = np.where(measured, np.nan_to_num(np.clip((100 - doubt) / 99, 0, 1)), 0).astype(np.float32)
        depth = np.where(measured, depth, 0).astype(np.float32)
        return Shot(stamp, self._intrinsics, depth, self._view(sl.VIEW.LEFT), self._view(sl.VIEW.RIGHT), confidence)

    def close(self) -> None:
        self._camera.close()

    def _grab(self) -> None:
        while (code := self._camera.grab(self._runtime)) == self._sdk.ERROR_CODE.CORRUPTED_FRAME:
            continue
        if code == self._sdk.ERROR_CODE.END_OF_SVOFILE_REACHED:
            raise DeviceError("the recording has ended")
        self._require(code)

    def _stamp(self) -> float:
        """The SDK stamps a frame when it arrives."""
        if self._recorded:
            return time.time()
        arrival = self._camera.get_timestamp(self._sdk.TIME_REFERENCE.IMAGE)
        return float(arrival.get_nanoseconds()) / 1e9 - self._delivery_time

    def _view(self, side: Any) -> Picture:
        bgra = self._retrieve(self._camera.retrieve_image, side)
        return np.ascontiguousarray(bgra[..., 2::-1])

    def _retrieve(self, retrieve: Any, what: Any) -> Any:
        """A view of memory that the next frame overwrites."""
        if what not in self._buffers:
            self._buffers[what] = self._sdk.Mat()
        self._require(retrieve(self._buffers[what], what))
        return self._buffers[what].get_data()

    def _require(self, code: Any) -> None:
        if code.name not in _HARMLESS:
            raise DeviceError(f"the ZED failed: {code}")
