"""Answers with one look at a device that has a ROS driver of its own, and commands nothing."""

from labhand.cell.drivers import RosArmDriver, RosCameraDriver
from labhand.devices.packing import shot_fields
from labhand.nodes.devices.foreign_arm import ForeignArm, ForeignGripper, ForeignJoints
from labhand.nodes.devices.foreign_camera import ForeignCamera
from labhand.nodes.runtime.host import Host


def run(host: Host) -> None:
    cell = host.job.model.cell
    name = host.real_device([*cell.arms, *cell.cameras])
    driver = (cell.arms[name] if name in cell.arms else cell.cameras[name]).driver
    if isinstance(driver, RosCameraDriver):
        host.answer(shot_fields(ForeignCamera(host, driver, cell.watchdog).first()))
    elif isinstance(driver, RosArmDriver):
        joints = ForeignJoints(host, driver)
        state = ForeignArm(host, name, driver, joints).peek()
        host.answer(vars(state) | {"width": ForeignGripper(host, name, driver, joints).peek()})
