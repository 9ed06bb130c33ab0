"""What every node has: its job, a thread for ROS callbacks, and a main thread for the work itself."""

import os
import queue
import signal
import threading
from collections.abc import Callable, Collection, Generator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import rclpy
from labhand_ros.msg import Failure
from pydantic.fields import FieldInfo
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.task import Future
from std_srvs.srv import Trigger

from labhand.devices.packing import Fields, pack
from labhand.errors import InputError, LabhandError
from labhand.evaluation.results import RunFolder
from labhand.jobs.job import Job, make_job
from labhand.nodes.runtime.lifeline import offer_lifeline
from labhand.nodes.runtime.parameters import declare
from labhand.tasks.options import TASKS
from labhand.validation import suggest

Pursuit: TypeAlias = Generator[Any, None, tuple[Any, bool]]
"""A goal under way. It yields feedback or None whenever it waits, and returns its result and whether it succeeded."""


class Host:
    def __init__(self, name: str) -> None:
        self.node = rclpy.create_node(name)
        self.domain: int = self.node.context.get_domain_id()
        self._lifeline = offer_lifeline(self.domain, self.node.get_fully_qualified_name())
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self._accepted: queue.SimpleQueue[tuple[Pursuit, Any, Future]] = queue.SimpleQueue()
        self._active: list[tuple[Pursuit, Any, Future]] = []
        self.on_close: list[Callable[[], threading.Event]] = []
        """Each sets about ending something, and returns an event for when it has."""
        self._spinning = True
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def parameter(self, name: str, default: Any, description: str) -> Any:
        return declare(self.node, name, FieldInfo(default=default, description=description))

    @cached_property
    def job(self) -> Job[Any]:
        task = self.parameter("task", "bin_picking", f"The task that this node serves: {', '.join(TASKS)}")
        fields = TASKS[task].model_fields.items() if task in TASKS else ()
        return make_job(task, {name: declare(self.node, name, field) for name, field in fields})

    def open_run(self) -> RunFolder:
        """The launcher's or, for a node that was started alone, a new one."""
        begun = self.parameter("run_folder", "", "The folder in which the launcher has begun this run")
        return RunFolder(Path(begun)) if begun else self.job.begin_run()

    def real_device(self, known: Collection[str]) -> str:
        """The name of the device that this node drives."""
        if self.job.options.backend != "real":
            raise InputError("hardware moves only with backend:=real")
        name = str(self.parameter("device", next(iter(known), ""), "The device's name in the cell file"))
        if name not in known:
            raise InputError(f"device:={name} is not in the cell; {suggest(name, known)}")
        return name

    def answer(self, fields: Fields) -> None:
        """For the command that consults this node."""
        Path(self.parameter("answer", "", "The file for this node's answer")).write_bytes(pack(fields))

    def offer(self, name: str, act: Callable[[], str]) -> None:
        """Serve a trigger on the main thread. `act` returns the reply, or raises."""

        def errand() -> Pursuit:
            yield from ()
            try:
                return act(), True
            except LabhandError as error:
                return str(error), False

        async def on_request(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            done = Future(executor=self.executor)
            self._accepted.put((errand(), None, done))
            response.message, response.success = await done
            return response

        # In the default group, a request that waits would hold up every subscription.
        self.node.create_service(Trigger, name, on_request, callback_group=ReentrantCallbackGroup())

    def pursue(self, action: Any, name: str, begin: Callable[[Any], Pursuit]) -> None:
        """Serve an action whose goals take turns on the main thread. `begin` gets the goal's handle."""

        async def execute(handle: Any) -> Any:
            done = Future(executor=self.executor)
            self._accepted.put((begin(handle), handle, done))
            result, succeeded = await done
            if handle.is_cancel_requested:
                handle.canceled()
            elif succeeded:
                handle.succeed()
            else:
                handle.abort()
            return result

        # Results are collected at once, and the default would keep each one's images for 15 minutes.
        ActionServer(
            self.node, action, name, execute, cancel_callback=lambda _: CancelResponse.ACCEPT, result_timeout=10
        )

    def serve(self, action: Any, name: str, answer: Callable[[Any], Any]) -> None:
        """Serve one of labhand's actions by one call from goal to result."""

        def begin(handle: Any) -> Pursuit:
            yield action.Feedback(stage="working")
            if handle.is_cancel_requested:
                return action.Result(), False
            try:
                return answer(handle.request), True
            except LabhandError as error:
                failure = Failure(reason=getattr(error, "reason", "refused"), message=str(error))
                return action.Result(failure=failure), False

        self.pursue(action, name, begin)

    def work(self, patience: float) -> None:
        """Advance every goal under way by one turn. With none, wait up to `patience` seconds for one."""
        with suppress(queue.Empty):
            self._active.append(self._accepted.get(timeout=0 if self._active else patience))
        for entry in list(self._active):
            pursuit, handle, done = entry
            try:
                if (feedback := next(pursuit)) is not None:
                    handle.publish_feedback(feedback)
            except StopIteration as end:
                self._active.remove(entry)
                done.set_result(end.value)
                self.executor.wake()

    def drain(self) -> None:
        """Begin on everything that is waiting."""
        while not self._accepted.empty():
            self.work(patience=0)

    def work_forever(self) -> None:
        while True:
            self.work(patience=1.0)

    def close(self) -> None:
        for ended in [end() for end in self.on_close]:
            ended.wait(1.0)
        self._spinning = False
        self.executor.create_task(lambda: None)
        self._spinner.join()
        self.node.destroy_node()
        self._lifeline.close()

    def _spin(self) -> None:
        try:
            while self._spinning:
                self.executor.spin_once()
        finally:
            # A node that no longer hears anything must not look alive.
            if self._spinning:
                os.kill(os.getpid(), signal.SIGTERM)
