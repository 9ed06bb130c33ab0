"""What a task hears of the cell without asking."""

import time
from collections import deque
from functools import partial

import tf2_ros
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import JointState

from labhand.cell.model import JointPositions
from labhand.geometry.arrays import Transform
from labhand.nodes.devices.commander import new_name
from labhand.nodes.devices.health import CellHealth
from labhand.nodes.launching.graph import joint_topic
from labhand.nodes.recording.looks import LookTopic
from labhand.nodes.runtime.calls import PATIENCE, START_PATIENCE, patience_clock, wait_for
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert

STALE = 0.25
"""Seconds after which a joint state no longer says where the arm is."""
REAL_PATIENCE = 15
"""In watchdog times: for a frame, a joint state or a transform from devices that have started."""


class CellState:
    """The time, the joints and the transforms, as the graph publishes them."""

    def __init__(self, host: Host) -> None:
        host.node.set_parameters([Parameter("use_sim_time", value=host.job.options.backend != "real")])
        self._clock, self._joints = host.node.get_clock(), host.job.model.driven_joints
        self._history: deque[tuple[float, dict[str, float]]] = deque(maxlen=200)
        self._heard: dict[str, float] = {}
        self._fresh_from = 0.0
        self.wait_for = partial(wait_for, now=patience_clock(host))
        self._transforms = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._transforms, host.node)
        self.health, self.commander = CellHealth(host), new_name() if host.job.claims_arms else ""
        self.looks = LookTopic(host)
        self.real = host.job.options.backend == "real"
        self.patience = REAL_PATIENCE * host.job.model.cell.watchdog if self.real else PATIENCE
        host.node.create_subscription(JointState, joint_topic(host.job), self._on_joints, 10)
        if self.real:
            wait_for(lambda: set(self._joints) <= set(self._heard) or None, "joint state", START_PATIENCE)
            self.X_world(next(reversed(host.job.model.links)), Time(), START_PATIENCE)

    def now(self) -> float:
        return float(self._clock.now().nanoseconds * 1e-9)

    def sleep(self, seconds: float) -> None:
        until = self.now() + seconds - 1e-6
        self.wait_for(lambda: self.now() >= until or None, "tick of the clock", PATIENCE + 20 * seconds)

    def forget(self) -> None:
        """Something has just moved, so what has been heard so far will not do."""
        self._fresh_from = time.monotonic()

    def joint_positions(self) -> JointPositions:
        since = max(self._fresh_from, time.monotonic() - STALE)

        def fresh() -> bool | None:
            return all(self._heard.get(name, -1) > since for name in self._joints) or None

        self.wait_for(fresh, "joint_states", self.patience)
        return self._history[-1][1]

    def joint_positions_at(self, stamp: float) -> JointPositions:
        self.joint_positions()
        return min(list(self._history), key=lambda entry: abs(entry[0] - stamp))[1]

    def X_world(self, frame: str, stamp: Time, patience: float | None = None) -> Transform:
        def look_up() -> Transform | None:
            try:
                return convert.from_transform(self._transforms.lookup_transform("world", frame, stamp).transform)
            except tf2_ros.TransformException:
                return None

        return self.wait_for(look_up, f"transform from world to {frame}", patience or self.patience)

    def _on_joints(self, message: JointState) -> None:
        known = self._history[-1][1] if self._history else {}
        self._history.append((convert.from_stamp(message.header.stamp), known | convert.from_joint_state(message)))
        self._heard |= dict.fromkeys(message.name, time.monotonic())
