"""Gazebo or Isaac Sim as the graph's simulator: the same clock, arms, cameras and referee as MuJoCo's node offers.

The graph's clock runs while the simulator's does, and never back. Every watchdog goes by it.
"""

import gc
import sys
import time
from contextlib import closing

import numpy as np

from labhand.devices.arms.arm import wrench_about
from labhand.devices.arms.set_points import PERIOD, JointExchange, SetPointArm, SetPointGripper
from labhand.devices.protocols import DeviceError, SimulatorResetError
from labhand.errors import InputError
from labhand.geometry.arrays import Floats
from labhand.nodes.devices.arm_server import ArmServer
from labhand.nodes.runtime.host import Host
from labhand.nodes.simulators.simulated_cell import STATE_PERIOD, CellTopics, serve_referee
from labhand.nodes.simulators.simulator_link import PAUSE_LIMIT, SimulatorLink
from labhand.nodes.simulators.topic_camera import TopicCamera
from labhand.sim.foreign.export import export_scene
from labhand.sim.foreign.mirror import Mirror
from labhand.sim.simulator import Simulator

POLL = 0.001
SURVEY_PERIOD = 0.2
NOTICE = 5.0
"""Seconds after which a pause is mentioned."""
LEAP = 0.1
"""Radians beyond what its speed limit explains. A joint that moves so has been put somewhere."""
POSE_PATIENCE = 10.0


def run_cell(host: Host, link: SimulatorLink) -> None:
    with closing(link), closing(host.job.simulator()) as twin:
        try:
            _ForeignCell(host, link, twin).run()
        finally:
            gc.unfreeze()


class _ForeignCell:
    def __init__(self, host: Host, link: SimulatorLink, twin: Simulator) -> None:
        self._host, self._link, self._twin, self._model = host, link, twin, host.job.model
        self._topics, self._exchange = CellTopics(host), JointExchange()
        self._arms = {name: SetPointArm(self._model, name, self._exchange) for name in self._model.arms}
        self._grippers = {name: SetPointGripper(self._model, name, self._exchange) for name in self._model.arms}
        self._cameras = [TopicCamera(host, link, name, twin.cameras[name]) for name in link.topics.cameras]
        self._servers: list[ArmServer] = []
        self._failure: DeviceError | None = None
        self._stage(host.job.options.seed)
        self._unplayed: int | None = host.job.options.seed
        self._servers = [
            ArmServer(host, arm, self._arms[name], self._grippers[name], lambda: self._exchange.time)
            for name, arm in self._model.arms.items()
        ]
        serve_referee(host, self)

    def run(self) -> None:
        while True:
            self._cycle()
            self._host.work(patience=0)
            if self._failure:
                raise self._failure

    def reset(self, seed: int) -> None:
        if seed != self._unplayed or self._was_reset:
            try:
                self._stage(seed)
            except DeviceError as error:
                self._failure = error
                raise
        self._unplayed = None

    def score(self) -> dict[str, float]:
        if self._was_reset:
            raise SimulatorResetError(SimulatorResetError.CAUSE)
        return self._twin.score() if self._mirror else {}

    def film(self) -> bytes:
        return self._twin.film() if self._mirror else b""

    def _stage(self, seed: int) -> None:
        world, exchange = self._twin.world, self._exchange
        self._twin.reset(seed)
        scene = export_scene(self._twin)
        self._mirror = Mirror(world) if self._link.stage(scene) else None
        exchange.own_drives = self._mirror is not None
        if self._mirror is None and self._host.job.options.trials > 1:
            raise InputError(f"labhand cannot set a scene of your own up again in {self._link.title}; use trials:=1")
        self._surveyed, self._stood_since, self._paused = 0.0, time.monotonic(), False
        while (news := self._link.read_joints()) is None:
            self._wait()
        self._stamp, exchange.positions, exchange.velocities = news
        needed = self._model.joints if self._mirror else self._model.driven_joints
        if missing := [name for name in needed if name not in exchange.positions]:
            raise DeviceError(
                f"{self._link.topics.joint_states} lacks {', '.join(missing)}; it has {', '.join(exchange.positions)}"
            )
        self._shown, self._was_reset = exchange.time, False
        self._felt: dict[str, list[Floats]] = {name: [] for name in self._arms}
        aims = {joint.name: joint.set_point for joint in scene.joints} if self._mirror else {}
        for name, arm in self._model.arms.items():
            self._arms[name].hold()
            self._grippers[name].hold(aims.get(arm.finger.name))
        self._await_sensors()
        # A full collection would leave the arm without set points for many steps.
        gc.unfreeze()
        gc.collect()
        gc.freeze()

    def _await_sensors(self) -> None:
        for camera in self._cameras:
            camera.forget()
            camera.ask()
        while any(camera.wanted for camera in self._cameras):
            self._cycle()
        deadline = self._exchange.time + POSE_PATIENCE
        while silent := self._silent_topics():
            if self._exchange.time > deadline:
                raise DeviceError(f"{self._link.title} sends nothing on {silent}, which this task needs")
            self._cycle()

    def _silent_topics(self) -> str:
        topics, needs_wrench = self._link.topics, self._host.job.needs_compliance
        silent = [name for arm, name in topics.wrenches.items() if needs_wrench and arm not in self._exchange.wrenches]
        return " or ".join(silent + [topics.poses] * bool(self._mirror and self._mirror.unseen))

    def _cycle(self) -> None:
        """Take one step with the simulator, or wait a moment for it."""
        exchange, news = self._exchange, self._link.read_joints()
        if news is None or 0 <= news[0] - self._stamp < PERIOD - 1e-6:
            self._wait()
            return
        stamp, positions, exchange.velocities = news
        elapsed = max(stamp - self._stamp, 0.0)
        was_reset = stamp < self._stamp or self._has_leapt(positions, elapsed)
        self._stamp, exchange.positions, exchange.time = stamp, positions, exchange.time + elapsed
        self._stood_since, self._paused = time.monotonic(), False
        self._feel()
        self._was_reset |= was_reset
        for name, arm in self._arms.items():
            if was_reset:
                arm.hold(SimulatorResetError.CAUSE)
            arm.step()
            self._grippers[name].step(elapsed)
        self._link.command({name: point for name, point in exchange.set_points.items() if name in positions})
        if was_reset or exchange.time > self._shown + STATE_PERIOD - 1e-6:
            self._show()
        for camera in self._cameras:
            if was_reset:
                camera.forget()
            camera.step(exchange.time, exchange.time - stamp)

    def _has_leapt(self, positions: dict[str, float], elapsed: float) -> bool:
        """Isaac Sim's time may run on through a reset."""
        return any(
            abs(positions[name] - self._exchange.positions[name]) > LEAP + 2 * speed * elapsed
            for arm in self._model.arms.values()
            for name, speed in zip(arm.joints, arm.limits.velocity, strict=True)
        )

    def _feel(self) -> None:
        world = self._twin.world
        for name, wrench in self._link.read_wrenches().items():
            arm, sensor = self._model.arms[name], world.arms[name].sensor
            poses = world.kinematics.poses(self._exchange.positions)
            sensor.reported = wrench_about(poses[arm.tcp][:3, 3], poses[f"{name}_tool"], wrench)
            self._felt[name].append(sensor.reported)
            self._exchange.wrenches[name] = sensor.read(np.array([self._exchange.positions[j] for j in arm.joints]))

    def _show(self) -> None:
        exchange, driven = self._exchange, self._model.driven_joints
        fingers = {arm.finger.name: self._grippers[name].position for name, arm in self._model.arms.items()}
        positions = {name: exchange.positions[name] for name in driven} | fingers
        self._topics.publish(exchange.time, positions, [exchange.velocities[name] for name in driven])
        for server in self._servers:
            server.tick()
        for name, felt in self._felt.items():
            if felt:
                self._twin.world.arms[name].sensor.reported = np.mean(felt, axis=0)
                felt.clear()
        if self._mirror:
            self._mirror.show(exchange.time - self._shown, exchange.positions, self._link.read_poses())
        self._shown = exchange.time

    def _wait(self) -> None:
        time.sleep(POLL)
        if (now := time.monotonic()) < self._surveyed + SURVEY_PERIOD:
            return
        self._surveyed, link = now, self._link
        link.require_alive()
        self._topics.require_own_domain()
        if now - self._stood_since > PAUSE_LIMIT:
            raise DeviceError(f"{link.title} has stood still for {PAUSE_LIMIT:g} s")
        if now - self._stood_since > NOTICE and not self._paused:
            self._paused = True
            print(f"Waiting for {link.title} to run", file=sys.stderr)
