"""A launched graph, and a node of the test's own on its domain."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import rclpy
from labhand_ros.action import PlanMotion
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from support import COMMAND, until

from labhand.motion.request import PlanningError
from labhand.nodes.launching.domains import claim_private_domain
from labhand.nodes.wire import convert, messages


class Observer:
    def __init__(self, domain):
        self.domain, self.context = domain, rclpy.Context()
        self.context.init(domain_id=domain)
        self.node = rclpy.create_node("observer", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.spinning = True
        self.thread = threading.Thread(target=self.spin)
        self.thread.start()

    def spin(self):
        while self.spinning:
            self.executor.spin_once(0.1)

    def listen(self, kind, topic, latched=False):
        heard = []
        qos = QoSProfile(
            depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        )
        self.node.create_subscription(kind, topic, lambda message: heard.append(message), qos)
        return heard

    def send(self, action, name, goal, on_feedback=None):
        """The goal's handle, and the future of its result."""
        client = ActionClient(self.node, action, name)
        until(client.server_is_ready)

        async def exchange():
            handle = await client.send_goal_async(goal, on_feedback)
            return handle, handle.get_result_async()

        task = self.executor.create_task(exchange)
        until(task.done, 30)
        return task.result()

    def call(self, action, name, goal):
        _, future = self.send(action, name, goal)
        until(future.done)
        return future.result().result

    def close(self):
        self.spinning = False
        self.thread.join()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()


@contextmanager
def observer():
    watcher = Observer(claim_private_domain())
    try:
        yield watcher
    finally:
        watcher.close()


class Launch:
    def __init__(self, watcher, folder, arguments, command):
        self.folder, self.log, self.domain = folder, folder / "log.txt", watcher.domain
        with self.log.open("w") as log:
            environment = os.environ | {"ROS_DOMAIN_ID": str(watcher.domain), "LABHAND_TEST_LAUNCH": str(folder)}
            words = [*command, *arguments, f"out:={folder}"]
            self.process = subprocess.Popen(words, env=environment, stdout=log, stderr=log)

    def nodes(self):
        """The process of each node that is alive, by name."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                words, environment = ((process / name).read_bytes().split(b"\0") for name in ("cmdline", "environ"))
            except OSError:
                continue
            if f"LABHAND_TEST_LAUNCH={self.folder}".encode() in environment:
                found |= {word[8:].decode(): int(process.name) for word in words if word.startswith(b"__node:=")}
        return found

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    def until(self, condition):
        until(lambda: condition() or self.process.poll() is not None, 300)
        assert self.process.poll() is None, self.log.read_text()


@contextmanager
def launched(watcher, folder, *arguments, command=(*COMMAND, "launch")):
    launch = Launch(watcher, folder, arguments, command)
    try:
        yield launch
    finally:
        launch.process.terminate()
        launch.process.wait(30)


@contextmanager
def running(watcher, program, **parameters):
    """One node on its own."""
    words = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
    command = [*COMMAND[:3], "labhand.nodes", program, "--ros-args", *words]
    with subprocess.Popen(command, env=os.environ | {"ROS_DOMAIN_ID": str(watcher.domain)}) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def planning_node(**parameters):
    """A planner that asks the node, which must then end cleanly when it is told to."""

    def plan(request):
        result = watcher.call(PlanMotion, "plan_motion", messages.to_plan_goal(request))
        if result.failure.reason:
            raise PlanningError(result.failure.reason, result.failure.message)
        return convert.from_trajectory(result.trajectory)

    with observer() as watcher, running(watcher, "planning", **parameters) as process:
        yield SimpleNamespace(plan=plan, watcher=watcher)
    assert process.returncode == 0
