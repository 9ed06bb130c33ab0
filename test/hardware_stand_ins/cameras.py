"""RealSense recordings made with the SDK itself, and a camera that fails on request."""

import os
import time
from pathlib import Path

import numpy as np

from labhand.devices.protocols import DeviceError, Shot
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import from_xyz_rpy

X_COLOUR_DEPTH = from_xyz_rpy((0.015, 0.001, -0.002), (0.004, -0.01, 0.02))


def realsense_lens(width, height, focal, coefficients=(0,) * 5):
    import pyrealsense2 as rs

    lens = rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = width, height, focal, focal, width / 2, height / 2
    lens.model, lens.coeffs = rs.distortion.inverse_brown_conrady, list(coefficients)
    return lens


def record_realsense(path, depth, depth_lens, rgb, colour_lens, unit, frames=20):
    """A device whose colour camera is at X_COLOUR_DEPTH, at 30 fps."""
    import pyrealsense2 as rs

    device, feeds = rs.software_device(), []
    device.register_info(rs.camera_info.name, "test camera")
    streams = (
        (rs.stream.depth, rs.format.z16, 2, depth_lens, depth),
        (rs.stream.color, rs.format.rgb8, 3, colour_lens, rgb),
    )
    for uid, (kind, pixel_format, size, lens, pixels) in enumerate(streams):
        stream, sensor = rs.video_stream(), device.add_sensor(kind.name)
        stream.type, stream.fmt, stream.bpp, stream.intrinsics, stream.uid = kind, pixel_format, size, lens, uid
        stream.width, stream.height, stream.fps, stream.index = lens.width, lens.height, 30, 0
        feeds.append((sensor, sensor.add_video_stream(stream).as_video_stream_profile(), pixels, size))
    feeds[0][0].add_read_only_option(rs.option.depth_units, unit)
    extrinsics = rs.extrinsics()
    extrinsics.rotation, extrinsics.translation = (
        X_COLOUR_DEPTH[:3, :3].ravel("F").tolist(),
        X_COLOUR_DEPTH[:3, 3].tolist(),
    )
    feeds[0][1].register_extrinsics_to(feeds[1][1], extrinsics)
    recorder, queue = rs.recorder(str(path), device), rs.frame_queue(2)
    for sensor, profile, *_ in feeds:
        sensor.open(profile)
        sensor.start(queue)
    for number in range(frames):
        for sensor, profile, pixels, size in feeds:
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride, frame.profile = pixels, size, size * pixels.shape[1], profile
            frame.timestamp, frame.frame_number, frame.depth_units = number * 1000 / 30, number, unit
            frame.domain = rs.timestamp_domain.hardware_clock
            sensor.on_video_frame(frame)
        time.sleep(1 / 30)
    for sensor, *_ in feeds:
        sensor.stop()
        sensor.close()
    del recorder


class FailingCamera:
    """Does what the file at `orders` says: work, unplug, hang or crash. Its depth tells its process."""

    def __init__(self, orders):
        self.orders = Path(orders)
        if self.orders.read_text() == "unplug":
            raise DeviceError("no camera is plugged in")

    def read(self):
        time.sleep(0.02)
        order = self.orders.read_text()
        if order == "crash":
            os._exit(1)
        if order in ("hang", "unplug"):
            # The SDKs notice a lost camera only after a wait, if at all.
            time.sleep(1 if order == "unplug" else 1000)
            raise DeviceError("the camera has gone")
        return Shot(time.time(), Intrinsics(16, 16, 20, 20, 8, 8), np.full((16, 16), os.getpid(), np.float32))

    def close(self):
        """Stopping can deadlock too."""
        time.sleep(1000 * (self.orders.read_text() != "work"))
