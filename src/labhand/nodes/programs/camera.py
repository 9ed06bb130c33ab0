"""One real camera."""

import time
from contextlib import closing

from labhand.cell.drivers import RosCameraDriver
from labhand.devices.cameras.watch import WatchedCamera
from labhand.devices.catalogue import open_camera, require_driver
from labhand.devices.protocols import DeviceError
from labhand.nodes.devices.camera_topics import CameraTopics
from labhand.nodes.devices.foreign_camera import ForeignCamera
from labhand.nodes.devices.health import HealthReport
from labhand.nodes.runtime.host import Host

PERIOD = 0.01


def run(host: Host) -> None:
    cell = host.job.model.cell
    name = host.real_device(cell.cameras)
    driver = require_driver(f"cameras.{name}", cell.cameras[name].driver)
    camera: WatchedCamera = (
        ForeignCamera(host, driver, cell.watchdog)
        if isinstance(driver, RosCameraDriver)
        else open_camera(cell, name, driver)
    )
    topics, health = CameraTopics(host, name), HealthReport(host, name)
    with closing(camera):
        try:
            camera.first()
        except DeviceError as error:
            raise DeviceError(f"{name}: {error}") from None
        while True:
            if shot := camera.poll(PERIOD):
                topics.publish(shot)
            health.update(time.time(), camera.fault, "streaming")
