"""Intel RealSense depth cameras through pyrealsense2."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labhand.cell.drivers import RealSenseDriver
from labhand.devices.cameras.alignment import aligned
from labhand.devices.protocols import DeviceError, Shot
from labhand.devices.sdk import import_sdk
from labhand.formats.images import in_metres
from labhand.geometry.camera import Intrinsics
from labhand.geometry.distortion import Distortion
from labhand.geometry.transforms import transform

PATIENCE_MS = 3000
_PIXEL = Intrinsics(1, 1, 1, 1, 0, 0)
# For projection, the SDK's three Brown-Conrady models differ only in a product of two small terms.
_MODELS = {
    "none": ("plumb_bob", 0),
    **dict.fromkeys(("brown_conrady", "inverse_brown_conrady", "modified_brown_conrady"), ("plumb_bob", 5)),
    "kannala_brandt4": ("equidistant", 4),
}


def realsense_serials() -> list[str]:
    sdk = import_sdk("realsense")
    return [device.get_info(sdk.camera_info.serial_number) for device in sdk.context().query_devices()]


class RealSenseCamera:
    """Depth is aligned to colour, so the optical frame is the colour camera's."""

    def __init__(self, driver: RealSenseDriver, size: tuple[int, int]) -> None:
        self._sdk = sdk = import_sdk("realsense")
        self._recorded, self._delivery_time = bool(driver.recording), driver.delivery_time
        # Loading the kernel would make the first frame a stale one.
        aligned(np.zeros((1, 1), np.float32), _PIXEL, transform(), _PIXEL)
        config = sdk.config()
        try:
            if driver.recording:
                config.enable_device_from_file(driver.recording, repeat_playback=False)
            elif driver.serial in (serials := realsense_serials()):
                config.enable_device(driver.serial)
                config.enable_stream(sdk.stream.depth, *size, sdk.format.z16, driver.fps)
                config.enable_stream(sdk.stream.color, *size, sdk.format.rgb8, driver.fps)
            else:
                raise DeviceError(f"no RealSense {driver.serial} is plugged in; found: {', '.join(serials) or 'none'}")
            self._pipeline = sdk.pipeline()
            device = self._pipeline.start(config).get_device()
            # Otherwise the colour camera lowers its rate in dim light.
            for sensor in () if self._recorded else device.query_sensors():
                if sensor.supports(sdk.option.auto_exposure_priority):
                    sensor.set_option(sdk.option.auto_exposure_priority, 0)
        except RuntimeError as error:
            mode = f"{size[0]}×{size[1]} at {driver.fps} fps; check that it has that mode, USB 3 and no other user"
            raise DeviceError(f"the RealSense does not start ({error}) with {driver.recording or mode}") from None
        self._shifts: dict[Any, float] = {}
        self._last_numbers = (-1, -1)

    def read(self) -> Shot:
        depth, colour = self._new_frames()
        stamp = min(self._stamp(depth), self._stamp(colour))
        rgb, lens = _undistorted(colour, np.array(colour.get_data()))
        if colour.profile.format() == self._sdk.format.bgr8:
            rgb = np.ascontiguousarray(rgb[..., ::-1])
        metres, depth_lens = _undistorted(depth, in_metres(np.asarray(depth.get_data()), depth.get_units()))
        extrinsics = depth.profile.get_extrinsics_to(colour.profile)
        X_colour_depth = transform(np.reshape(extrinsics.rotation, (3, 3)).T, extrinsics.translation)
        # The SDK's own alignment allows for the colour lens's distortion in some builds, and not in others.
        return Shot(stamp, lens, aligned(metres, depth_lens, X_colour_depth, lens), rgb)

    def close(self) -> None:
        self._pipeline.stop()

    def _new_frames(self) -> tuple[Any, Any]:
        """The SDK makes up for a frame that is missing with that stream's last one, however old it is."""
        while True:
            try:
                frames = self._pipeline.wait_for_frames(PATIENCE_MS)
            except RuntimeError as error:
                cause = "the recording has ended" if self._recorded else f"the RealSense failed: {error}"
                raise DeviceError(cause) from None
            depth, colour = frames.get_depth_frame(), frames.get_color_frame()
            if not (depth and colour):
                raise DeviceError("the RealSense did not give both depth and colour")
            if depth.frame_number != self._last_numbers[0] and colour.frame_number != self._last_numbers[1]:
                self._last_numbers = (depth.frame_number, colour.frame_number)
                return depth, colour

    def _stamp(self, frame: Any) -> float:
        """Only global time tells when a frame was taken. Without the kernel's metadata, the SDK stamps its arrival."""
        stamp, domain = float(frame.get_timestamp()) / 1000, frame.get_frame_timestamp_domain().name
        if domain == "global_time" and not self._recorded:
            return stamp
        if domain == "hardware_clock" or self._recorded:
            # The quickest delivery so far is the best link between the two clocks.
            stream, delay = frame.profile.stream_type(), time.time() - stamp
            self._shifts[stream] = min(self._shifts.get(stream, delay) + 1e-5, delay)
            stamp += self._shifts[stream]
        return stamp if self._recorded else stamp - self._delivery_time


def _undistorted(frame: Any, pixels: NDArray[Any]) -> tuple[NDArray[Any], Intrinsics]:
    lens = frame.profile.as_video_stream_profile().get_intrinsics()
    pinhole = Intrinsics(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy)
    model, count = _MODELS.get(lens.model.name, (lens.model.name, 5))
    return Distortion(model, tuple(lens.coeffs[:count])).undo(pixels, pinhole), pinhole
