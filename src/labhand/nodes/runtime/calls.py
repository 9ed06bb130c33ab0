"""Waiting, on the main thread, for what the ROS thread brings."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from unique_identifier_msgs.msg import UUID

from labhand.devices.protocols import DeviceError, SimulatorResetError
from labhand.errors import LabhandError
from labhand.motion.request import PlanningError
from labhand.nodes.devices.commander import signed_uuid
from labhand.nodes.runtime.host import Host
from labhand.nodes.simulators.foreign_simulators import FOREIGN_SIMULATORS

START_PATIENCE = 900.0
"""A node's first start compiles its kernels. Whoever launched the graph notices if it dies instead."""
PATIENCE = 20.0
_Value = TypeVar("_Value")


def patience_clock(host: Host) -> Callable[[], float]:
    """Gazebo or Isaac Sim may be paused or slow, so their time must pass too. Their node ends a run that they hang."""
    if not host.node.get_parameter("use_sim_time").value or host.job.options.backend not in FOREIGN_SIMULATORS:
        return time.monotonic
    return lambda: float(host.node.get_clock().now().nanoseconds * 1e-9)


def _deadline(patience: float, now: Callable[[], float]) -> Callable[[], bool]:
    """Says whether it has passed, both by `now` and by this computer's clock."""
    ends = [(clock, clock() + patience) for clock in (time.monotonic, now)]
    return lambda: all(clock() > end for clock, end in ends)


def wait_for(
    find: Callable[[], _Value | None], what: str, patience: float = PATIENCE, now: Callable[[], float] = time.monotonic
) -> _Value:
    too_late = _deadline(patience, now)
    while (value := find()) is None:
        if too_late():
            raise DeviceError(f"no {what} came within {patience:.0f} s; is its node running?")
        time.sleep(0.003)
    return value


class Call:
    """An action with one goal at a time. A goal that is left behind when the node ends is cancelled."""

    def __init__(self, host: Host, action: Any, name: str, patience: float = START_PATIENCE, sender: str = "") -> None:
        self._executor, self.name, self._sender = host.executor, name, sender
        self._now = patience_clock(host)
        self._client = ActionClient(host.node, action, name)
        self._finished = threading.Event()
        self._finished.set()
        host.on_close.append(self.cancel)
        wait_for(lambda: self._client.server_is_ready() or None, f"server for {name}", patience)

    @property
    def finished(self) -> bool:
        return self._finished.is_set()

    def send(self, goal: Any) -> None:
        self._await_end(PATIENCE)
        self._handle: Any = None
        self._cancelled = False
        self._finished.clear()
        self._task = self._executor.create_task(self._exchange, goal)
        self._task.add_done_callback(lambda _: self._finished.set())

    def result(self, patience: float = 120.0) -> tuple[bool, Any]:
        """Whether the goal succeeded, and its result."""
        if not self._await_end(patience):
            raise DeviceError(f"{self.name} did not answer within {patience:.0f} s")
        response = self._task.result()
        if response is None:
            raise DeviceError(f"{self.name} rejected the goal")
        return response.status == GoalStatus.STATUS_SUCCEEDED, response.result

    def cancel(self) -> threading.Event:
        """Returns an event that is set once the goal has ended."""
        if not self._finished.is_set():
            self._cancelled = True
            if self._handle is not None:
                self._executor.create_task(self._handle.cancel_goal_async)
        return self._finished

    def _await_end(self, patience: float) -> bool:
        too_late = _deadline(patience, self._now)
        while not self._finished.wait(0.1):
            if too_late():
                return False
        return True

    async def _exchange(self, goal: Any) -> Any:
        """On the ROS thread, where no answer can overtake rclpy's note of the request."""
        self._handle = await self._client.send_goal_async(goal, goal_uuid=UUID(uuid=list(signed_uuid(self._sender))))
        if not self._handle.accepted:
            return None
        if self._cancelled:
            self._handle.cancel_goal_async()
        return await self._handle.get_result_async()


class Client(Call):
    """Of one of labhand's own actions."""

    def ask(self, goal: Any) -> Any:
        self.send(goal)
        succeeded, result = self.result()
        if succeeded:
            return result
        if result.failure.reason in PlanningError.REASONS:
            raise PlanningError(result.failure.reason, result.failure.message)
        if result.failure.reason == SimulatorResetError.reason:
            raise SimulatorResetError(result.failure.message)
        raise LabhandError(result.failure.message or f"a goal of {self.name} was cancelled")
