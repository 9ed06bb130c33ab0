"""Stands in for `ros2 bag play --loop`: the recorded bytes on the recorded topics, stamps and all."""

import itertools
import threading
from contextlib import contextmanager
from importlib import import_module

from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.highlevel import AnyReader


@contextmanager
def looping(node, path, speed=1.0):
    with AnyReader([path]) as reader:
        entries, publishers = list(reader.messages()), {}
        for connection in reader.connections:
            package, _, name = connection.msgtype.split("/")
            kept = connection.topic.endswith(("tf_static", "robot_description"))
            qos = QoSProfile(
                depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL if kept else DurabilityPolicy.VOLATILE
            )
            kind = getattr(import_module(f"{package}.msg"), name)
            publishers[connection.topic] = node.create_publisher(kind, connection.topic, qos)
    stop = threading.Event()

    def play():
        for (_, before, _), (connection, time, data) in itertools.pairwise(itertools.cycle(entries)):
            if stop.wait(0.1 if time < before else (time - before) / 1e9 / speed):
                return
            publishers[connection.topic].publish(bytes(data))

    thread = threading.Thread(target=play)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
