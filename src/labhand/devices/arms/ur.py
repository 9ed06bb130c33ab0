"""The UR5e through ur_rtde: servoj for trajectories, and admittance on top of it."""

import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np

from labhand.cell.drivers import UrDriver
from labhand.cell.model import CellModel
from labhand.devices.arms.admittance import AdmittanceArm
from labhand.devices.arms.arm import ArmState, wrench_about
from labhand.devices.protocols import DeviceError
from labhand.devices.sdk import import_sdk
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.transforms import from_xyz_rotvec, from_xyz_rpy, invert

LOOKAHEAD, GAIN = 0.03, 1000.0
X_base_link_base = from_xyz_rpy((0, 0, 0), (0, 0, np.pi))
"""The controller speaks in `base`, where x and y are negated."""
_OUTPUTS = (
    *("timestamp", "actual_q", "actual_qd", "actual_TCP_pose", "actual_TCP_force", "speed_scaling"),
    *("target_speed_fraction", "robot_mode", "runtime_state", "safety_status_bits"),
)
_RUNNING, _PROTECTIVE_STOP = 7, 2
_STOPPED, _PLAYING = 1, 2
_SAFETY_BITS = {
    7: "an emergency stop is pressed; release it and power the arm, then reset",
    _PROTECTIVE_STOP: "protective stop; remove its cause, wait 5 s, then reset",
    4: "safeguard stop; close the safeguard, then reset",
    3: "the robot is in recovery mode; move it back within its safety limits with the pendant, then reset",
    8: "a safety limit was violated; restart the robot from the pendant, then reset",
    9: "the safety system has a fault; restart the robot from the pendant, then reset",
    10: "the safety system has stopped the robot; see the pendant, then reset",
}


class UrArm(AdmittanceArm):
    longest_step = 0.02

    def __init__(self, model: CellModel, name: str, driver: UrDriver) -> None:
        super().__init__(model, name)
        self._driver, self.period, self.max_force = driver, 1 / driver.rate, driver.max_force
        poses = self._kinematics.poses(model.home)
        self._X_tcp_flange = invert(poses[self._model.tcp]) @ poses[str(model.links[f"{name}_tool"].parent)]
        self._receiver: Any = None
        self._script: Any = None
        self._ending: dict[threading.Thread, Any] = {}

    def _listen(self) -> None:
        sdk = import_sdk("ur", "rtde_receive")
        self._receiver = sdk.RTDEReceiveInterface(self._driver.address, self._driver.rate, list(_OUTPUTS))

    def _connect(self, recover: bool) -> None:
        self._listen()
        if recover and self._receiver.getSafetyStatusBits() >> _PROTECTIVE_STOP & 1:
            self._unlock()
        if self._read().problem:
            return
        self._script = script = import_sdk("ur").RTDEControlInterface(self._driver.address, self._driver.rate)
        X_base_flange = _pose(self._receiver.getActualTCPPose()) @ invert(_pose(script.getTCPOffset()))
        self._require_same_pose(
            self._X_world_base @ X_base_link_base @ X_base_flange,
            self._solver.forward(np.array(self._receiver.getActualQ())) @ self._X_tcp_flange,
            "is it a UR5e?",
        )
        if payload := self._driver.payload:
            self._require(script.setPayload(payload.mass, list(payload.centre)))
        self._require(script.zeroFtSensor())
        # The controller then stops by itself if this process or the link dies.
        self._require(script.setWatchdog(1 / self._cell.watchdog))

    def _unlock(self) -> None:
        self._tell_dashboard("unlockProtectiveStop", "stop")
        deadline = time.monotonic() + 3
        while self._read().problem and time.monotonic() < deadline:
            time.sleep(0.02)

    def _tell_dashboard(self, *commands: str) -> None:
        dashboard = import_sdk("ur", "dashboard_client").DashboardClient(self._driver.address)
        dashboard.connect()
        try:
            for command in commands:
                getattr(dashboard, command)()
        finally:
            dashboard.disconnect()

    def _disconnect(self) -> None:
        """Dropping one of the SDK's clients blocks every thread for half a second, so it happens only here."""
        self._halt()
        for thread in self._ending:
            thread.join(1)
        self._receiver = None
        self._ending = {thread: script for thread, script in self._ending.items() if thread.is_alive()}

    def _read(self) -> ArmState:
        receiver = self._receiver
        # Without a link the SDK goes on giving its last values, and reporting success.
        if not receiver.isConnected():
            raise DeviceError("the link to the robot is lost; check its cable, then reset")
        stamp, positions = receiver.getTimestamp(), np.array(receiver.getActualQ())
        problem = self._problem(receiver)
        if not problem and self._script is not None and receiver.getRuntimeState() != _PLAYING:
            problem = "the driver's program on the robot was stopped or paused; reset to upload it again"
        pace = receiver.getSpeedScaling() * receiver.getTargetSpeedFraction()
        wrench = self._at_tcp(np.array(receiver.getActualTCPForce()), positions)
        return ArmState(stamp, positions, np.array(receiver.getActualQd()), wrench, problem, pace)

    @staticmethod
    def _problem(receiver: Any) -> str:
        bits = receiver.getSafetyStatusBits()
        for bit, problem in _SAFETY_BITS.items():
            if bits >> bit & 1:
                return problem
        return "" if receiver.getRobotMode() == _RUNNING else "power the arm and release its brakes, then reset"

    def _at_tcp(self, wrench: Floats, positions: Floats) -> Floats:
        """An e-Series reports the wrench at its flange, along the axes of `base`."""
        X_world_tcp, X_world_sensor = self._solver.forward(positions), self._X_world_base @ X_base_link_base
        X_world_sensor[:3, 3] = (X_world_tcp @ self._X_tcp_flange)[:3, 3]
        return wrench_about(X_world_tcp[:3, 3], X_world_sensor, wrench)

    def _servo(self, positions: Floats, velocities: Floats) -> None:
        # The SDK would pass NaN on.
        if not np.isfinite(positions).all():
            raise DeviceError("a set point held NaN")
        self._require(self._script.servoJ(positions.tolist(), 0, 0, self.period, LOOKAHEAD, GAIN))

    def _come_to_rest(self) -> None:
        self._require(self._script.servoStop())

    def _rest(self) -> None:
        self._require(self._script.kickWatchdog())

    def _halt(self) -> None:
        """On a thread of its own: if the link has died, the SDK waits five minutes for the robot's answer."""
        script, self._script = self._script, None
        if script is not None:
            # Without a link, a command would make the SDK reconnect and upload the program again.
            state = self._receiver.getRuntimeState() if self._receiver.isConnected() else _STOPPED
            thread = threading.Thread(target=self._end_program, args=(script, state), daemon=True)
            self._ending[thread] = script
            thread.start()

    def _end_program(self, script: Any, state: int) -> None:
        with suppress(RuntimeError):
            if state == _PLAYING:
                script.servoStop()
                script.stopScript()
            # A paused program would take up its last set point as soon as, say, a safeguard is closed.
            if state != _STOPPED:
                self._tell_dashboard("stop")
        script.disconnect()

    def _require(self, accepted: bool) -> None:
        if not accepted:
            # The two connections hear of a stop a cycle apart.
            time.sleep(2 * self.period)
            raise DeviceError(self._read().problem or "the robot refused a command; reset to upload the program again")

    def _explain(self, error: Exception) -> str:
        if isinstance(error, DeviceError):
            return str(error)
        if "already in use" in str(error):
            return (
                "the robot's RTDE inputs are taken: end any other RTDE client, such as ur_robot_driver, and "
                "disable EtherNet/IP, PROFINET and MODBUS under Installation > Fieldbus"
            )
        return f"{str(error).strip()} (at {self._driver.address}; check the address, the cable and Remote Control)"


def _pose(values: list[float]) -> Transform:
    return from_xyz_rotvec(values[:3], values[3:])
