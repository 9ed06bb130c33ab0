"""One real arm and its gripper."""

import array
import gc
import sys
import time
from contextlib import ExitStack

from sensor_msgs.msg import JointState

from labhand.cell.drivers import RosArmDriver
from labhand.devices.arms.arm import DrivenArm
from labhand.devices.arms.gripper import DrivenGripper
from labhand.devices.catalogue import claim_arm, open_arm, require_driver
from labhand.nodes.devices.arm_server import ArmServer
from labhand.nodes.devices.foreign_arm import ForeignArm, ForeignGripper, ForeignJoints
from labhand.nodes.devices.health import CellHealth
from labhand.nodes.launching.graph import declare_graph, joint_topic
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.lifeline import Lifelines
from labhand.nodes.wire import convert

PERIOD = 0.01
STATE_PERIOD = 0.02
SURVEY_PERIOD = 0.2


def run(host: Host) -> None:
    model = host.job.model
    name = host.real_device(model.arms)
    driver = require_driver(f"arms.{name}", model.cell.arms[name].driver)
    with ExitStack() as stack:
        arm: DrivenArm
        gripper: DrivenGripper
        if isinstance(driver, RosArmDriver):
            stack.enter_context(claim_arm(f"{driver.trajectory_action} in domain {host.domain}"))
            joints = ForeignJoints(host, driver)
            arm, gripper = ForeignArm(host, name, driver, joints), ForeignGripper(host, name, driver, joints)
        else:
            stack.enter_context(claim_arm(str(driver.address)))
            arm, gripper = open_arm(model, name, driver)
        # Either a full collection or a long turn of another thread would make the control thread miss cycles.
        gc.collect()
        gc.freeze()
        sys.setswitchinterval(0.0005)
        for device in (gripper, arm):
            stack.callback(device.close)
        arm.open()
        gripper.open()
        _ArmNode(host, name, arm, gripper).run()


class _ArmNode:
    def __init__(self, host: Host, name: str, arm: DrivenArm, gripper: DrivenGripper) -> None:
        self._host, self._arm, self._gripper = host, arm, gripper
        cell, self._model = host.job.model.cell, host.job.model.arms[name]
        self._others = [device for device in (*cell.cameras, *cell.arms) if device != name]
        self._health = CellHealth(host)
        names = (node.name for node in declare_graph(host.job, ""))
        self._lifelines = Lifelines(host.domain, names, host.node.get_namespace())
        self._joints = host.node.create_publisher(JointState, joint_topic(host.job), 10)
        self._server = ArmServer(host, self._model, arm, gripper, time.time)

    def run(self) -> None:
        published = surveyed = 0.0
        while True:
            began = time.monotonic()
            if began > surveyed + SURVEY_PERIOD:
                surveyed = began
                self._survey()
            self._host.work(patience=0)
            if (danger := self._danger()) and (self._arm.busy or self._arm.compliant):
                self._arm.stop(danger)
            self._server.tick()
            if self._arm.heard_at > published + STATE_PERIOD - PERIOD / 2:
                published = self._arm.heard_at
                self._publish(published)
            time.sleep(max(began + PERIOD - time.monotonic(), 0))

    def _survey(self) -> None:
        self._lifelines.attach()
        if self._host.node.count_publishers("sim/referee/_action/status"):
            self._arm.stop("a simulation is publishing on this ROS domain; end it, then reset")

    def _danger(self) -> str:
        """What, outside the arm, forbids it to move."""
        causes = [f"the {node} node died" for node in self._lifelines.died()]
        causes += [f"{device}: {fault}" for device in self._others if (fault := self._health.fault(device))]
        return self._gripper.fault or next(iter(causes), "")

    def _publish(self, stamp: float) -> None:
        state, finger = self._arm.state, self._gripper.jaws.position(self._gripper.width)
        positions = dict(zip(self._model.joints, state.positions, strict=True)) | {self._model.finger.name: finger}
        message = convert.to_joint_state(positions, convert.to_header(stamp))
        message.velocity = array.array("d", [*state.velocities, 0.0])
        self._joints.publish(message)
