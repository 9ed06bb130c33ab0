"""Gazebo and ros_gz_bridge, started anew for each trial, and the cell in them."""

import array
import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from std_msgs.msg import Bool
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from labhand.cell.drivers import SimulatedCameraTopics, SimulatorTopics
from labhand.nodes.launching.children import Child
from labhand.nodes.runtime.host import Host
from labhand.nodes.simulators.foreign_cell import run_cell
from labhand.nodes.simulators.foreign_simulators import find_bridge, find_gazebo
from labhand.nodes.simulators.simulator_link import SimulatorLink
from labhand.sim.foreign.gazebo_world import JOINT_COMMANDS, JOINT_STATES, write_world
from labhand.sim.foreign.scene import Scene

HARMONIC = "8"
"""The bridge of ROS 2 Jazzy speaks with no other version."""


def run(host: Host) -> None:
    run_cell(host, _GazeboLink(host))


class _GazeboLink(SimulatorLink):
    title = "Gazebo"

    def __init__(self, host: Host) -> None:
        self._model, self._prefix = host.job.model, f"{host.node.get_namespace().rstrip('/')}/gazebo"
        self._gui, prefix = host.job.options.gui, self._prefix
        cameras = {
            name: SimulatedCameraTopics(
                color=f"{prefix}/{name}/image",
                depth=f"{prefix}/{name}/depth_image",
                camera_info=f"{prefix}/{name}/camera_info",
            )
            for name in self._model.cell.cameras
        }
        topics = SimulatorTopics(
            clock=f"{prefix}/clock",
            joint_states=f"{prefix}/{JOINT_STATES}",
            joint_commands=f"{prefix}/{JOINT_COMMANDS}",
            poses=f"{prefix}/poses",
            cameras=cameras,
            wrenches={name: f"{prefix}/{name}/wrench" for name in self._model.arms},
        )
        super().__init__(host, host.domain, topics)
        self._commands = self.node.create_publisher(JointTrajectory, topics.joint_commands, 1)
        self._triggers = {name: self.node.create_publisher(Bool, f"{prefix}/{name}/trigger", 1) for name in cameras}
        # In a partition of its own it neither hears nor disturbs any other Gazebo.
        partition = f"labhand-{host.domain}{host.node.get_namespace().rstrip('/').replace('/', '-')}"
        self._environment = os.environ | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": partition}
        self._trial = ExitStack()

    def stage(self, scene: Scene) -> bool:
        self._trial.close()
        self._discard()
        folder = Path(self._trial.enter_context(tempfile.TemporaryDirectory(prefix="labhand-gazebo-")))
        self._zeros = {joint.name: joint.position for joint in scene.joints}
        world, routes = write_world(scene, folder), folder / "bridge.yaml"
        routes.write_text(json.dumps(self._routes(scene)))
        bridge = [find_bridge(), "--ros-args", "-r", f"__ns:={self._prefix}", "-p", f"config_file:={routes}"]
        gazebo = [find_gazebo(), "sim", "--force-version", HARMONIC]
        commands = {
            "Gazebo": [*gazebo, "-s", "-r", "--headless-rendering", str(world)],
            "ros_gz_bridge": [*bridge, "-p", "subscription_heartbeat:=200", "--disable-external-lib-logs"],
        } | ({"Gazebo's window": [*gazebo, "-g"]} if self._gui else {})
        self._children = [
            self._trial.enter_context(closing(Child(title, command, self._environment, folder / f"{title}.log")))
            for title, command in commands.items()
        ]
        return True

    def read_joints(self) -> tuple[float, dict[str, float], dict[str, float]] | None:
        if (news := super().read_joints()) is None:
            return None
        stamp, positions, velocities = news
        return stamp, {name: position + self._zeros[name] for name, position in positions.items()}, velocities

    def command(self, set_points: Mapping[str, tuple[float, float]]) -> None:
        point = JointTrajectoryPoint()
        point.positions = array.array("d", [position - self._zeros[name] for name, (position, _) in set_points.items()])
        point.velocities = array.array("d", [velocity for _, velocity in set_points.values()])
        self._commands.publish(JointTrajectory(joint_names=list(set_points), points=[point]))

    def trigger(self, camera: str) -> None:
        self._triggers[camera].publish(Bool(data=True))

    def require_alive(self) -> None:
        for child in self._children:
            child.require_alive()

    def close(self) -> None:
        self._trial.close()
        super().close()

    def _routes(self, scene: Scene) -> list[dict[str, object]]:
        def route(topic: str, ros: str, gz: str, inward: bool = False, source: str = "") -> dict[str, object]:
            return {
                "ros_topic_name": topic,
                "gz_topic_name": source or topic.removeprefix(self._prefix),
                "ros_type_name": ros.replace("/", "/msg/"),
                "gz_type_name": f"gz.msgs.{gz}",
                "direction": "ROS_TO_GZ" if inward else "GZ_TO_ROS",
                "subscriber_queue": 1,
            }

        topics, loose = self.topics, [body.name for body in scene.bodies if body.kind == "loose"]
        routes = [
            route(topics.clock, "rosgraph_msgs/Clock", "Clock"),
            route(topics.joint_states, "sensor_msgs/JointState", "Model"),
            route(topics.joint_commands, "trajectory_msgs/JointTrajectory", "JointTrajectory", inward=True),
            *(route(topic, "geometry_msgs/WrenchStamped", "Wrench") for topic in topics.wrenches.values()),
            *(route(topics.poses, "tf2_msgs/TFMessage", "Pose_V", source=f"/model/{name}/pose") for name in loose),
        ]
        for name, camera in topics.cameras.items():
            routes += [route(topic, "sensor_msgs/Image", "Image") for topic in (camera.color, camera.depth)]
            routes.append(route(camera.camera_info, "sensor_msgs/CameraInfo", "CameraInfo"))
            routes.append(route(f"{self._prefix}/{name}/trigger", "std_msgs/Bool", "Boolean", inward=True))
        return routes
