"""The simulated cell in real time: the clock, each arm, each camera and the referee."""

import time
from contextlib import closing
from functools import partial

from labhand.devices.protocols import Shot
from labhand.errors import LabhandError
from labhand.nodes.devices.arm_server import ArmServer
from labhand.nodes.devices.camera_topics import CameraTopics
from labhand.nodes.runtime.host import Host
from labhand.nodes.simulators.simulated_cell import STATE_PERIOD, CellTopics, on_trigger, serve_referee
from labhand.sim.simulator import Simulator

FRAME_PERIOD = 0.1
TRIGGER_DELAY = 0.04
"""A task that asks for a frame gets it about as soon as from a camera at 30 Hz."""
MAX_LAG = 0.1
"""A simulation that has fallen further behind than this does not hurry to catch up."""
SETTLING = 0.1


def run(host: Host) -> None:
    if host.job.options.backend == "real":
        raise LabhandError("the simulator does not run with backend:=real")
    with closing(host.job.simulator()) as simulator:
        _SimulatorNode(host, simulator).run()


class _SimulatorNode:
    def __init__(self, host: Host, simulator: Simulator) -> None:
        self._host, self._simulator, self._topics = host, simulator, CellTopics(host)
        self._world = world = simulator.world
        simulator.reset(host.job.options.seed)
        self._cameras = {name: CameraTopics(host, name) for name in simulator.cameras}
        self._frame_due = dict.fromkeys(simulator.cameras, 0.0)
        for name in simulator.cameras:
            on_trigger(host, name, partial(self._hasten, name))
        self._arms = [
            ArmServer(host, arm, world.arms[name], world.grippers[name], lambda: world.time)
            for name, arm in world.model.arms.items()
        ]
        self.score, self.film = simulator.score, simulator.film
        serve_referee(host, self)

    def reset(self, seed: int) -> None:
        self._simulator.reset(seed)
        # The clock has jumped, and the task must hear of that before it times anything.
        self._advance()

    def run(self) -> None:
        try:
            due = time.monotonic()
            while True:
                self._advance()
                # Goals that have just ended are answered before a frame is rendered.
                self._host.work(patience=0)
                self._publish_frames()
                self._topics.require_own_domain()
                due = max(due + STATE_PERIOD, time.monotonic() - MAX_LAG)
                self._host.work(patience=max(due - time.monotonic(), 0))
                time.sleep(max(due - time.monotonic(), 0))
                self._host.drain()
        finally:
            self._come_to_rest()

    def _come_to_rest(self) -> None:
        """So that the last joint state that anyone hears shows where the arms ended."""
        for arm in self._world.arms.values():
            arm.stop("the simulator is shutting down")
        while any(arm.busy for arm in self._world.arms.values()):
            self._advance()
        # A compliant arm is held at once, and is never busy.
        for _ in range(round(SETTLING / STATE_PERIOD)):
            self._advance()

    def _hasten(self, camera: str) -> None:
        self._frame_due[camera] = min(self._frame_due[camera], self._world.time + TRIGGER_DELAY)

    def _publish_frames(self) -> None:
        for name, topics in self._cameras.items():
            if topics.wanted and self._world.time > self._frame_due[name] - 1e-6:
                self._frame_due[name] = self._world.time + FRAME_PERIOD
                frame = self._simulator.cameras[name].capture()
                topics.publish(Shot(frame.stamp, frame.intrinsics, frame.depth, frame.rgb))

    def _advance(self) -> None:
        world = self._world
        world.advance(STATE_PERIOD)
        self._topics.publish(world.time, world.joint_positions(), world.joint_velocities())
        for arm in self._arms:
            arm.tick()
