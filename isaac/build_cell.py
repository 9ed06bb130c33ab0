"""Builds each trial's cell in Isaac Sim 5, from labhand's URDF, and connects it to the ROS 2 bridge.

    ISAAC_SIM/python.sh isaac/build_cell.py [--headless]
    ./labhand launch bin_picking backend:=isaac

It runs in Isaac Sim's own Python, and needs nothing of labhand's but usd_cell.py beside it.
"""

# ruff: noqa: E402

import argparse
import json
import time
import traceback

from isaacsim import SimulationApp

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--headless", action="store_true", help="open no window")
parser.add_argument("--scene", default="/isaac_scene", help="isaac.scene of the cell file")
arguments = parser.parse_known_args()[0]

# Isaac Sim's modules exist only once it has started, and its rclpy once the bridge has.
app = SimulationApp({"headless": arguments.headless})
from isaacsim.core.utils.extensions import enable_extension

enable_extension("isaacsim.ros2.bridge")
app.update()

import omni.graph.core as og
import rclpy
import usdrt.Sdf
from geometry_msgs.msg import WrenchStamped
from isaacsim.core.api import SimulationContext
from isaacsim.core.prims import Articulation
from isaacsim.core.utils.stage import create_new_stage, get_current_stage
from std_msgs.msg import String
from usd_cell import ROBOTS, body_path, build_stage

FORMAT = 1
PHYSICS_STEP = 0.004
STEPS_A_FRAME = 10
BRIDGE, CORE = "isaacsim.ros2.bridge", "isaacsim.core.nodes"


def add_graph(path, nodes, connections, values, **options):
    keys = og.Controller.Keys
    og.Controller.edit(
        {"graph_path": path, "evaluator_name": "execution", **options},
        {keys.CREATE_NODES: list(nodes.items()), keys.CONNECT: connections, keys.SET_VALUES: list(values.items())},
    )


def bridge_joints(topics):
    """At every step of the physics, which compliance needs."""
    nodes = {
        "Step": f"{CORE}.OnPhysicsStep",
        "Time": f"{CORE}.IsaacReadSimulationTime",
        "Drive": f"{CORE}.IsaacArticulationController",
        "Clock": f"{BRIDGE}.ROS2PublishClock",
        "States": f"{BRIDGE}.ROS2PublishJointState",
        "Commands": f"{BRIDGE}.ROS2SubscribeJointState",
    }
    connections = [("Step.outputs:step", f"{node}.inputs:execIn") for node in ("Clock", "States", "Commands")]
    connections += [("Time.outputs:simulationTime", f"{node}.inputs:timeStamp") for node in ("Clock", "States")]
    connections += [("Commands.outputs:execOut", "Drive.inputs:execIn")]
    for port in ("jointNames", "positionCommand", "velocityCommand"):
        connections.append((f"Commands.outputs:{port}", f"Drive.inputs:{port}"))
    values = {
        "Time.inputs:resetOnStop": True,
        "Drive.inputs:robotPath": ROBOTS,
        "Clock.inputs:topicName": topics["clock"],
        "States.inputs:topicName": topics["joint_states"],
        "States.inputs:targetPrim": [usdrt.Sdf.Path(ROBOTS)],
        "Commands.inputs:topicName": topics["joint_commands"],
        # It reads one message a step, and would fall behind a longer queue.
        "Commands.inputs:queueSize": 1,
    }
    add_graph("/Joints", nodes, connections, values, pipeline_stage=og.GraphPipelineStage.GRAPH_PIPELINE_STAGE_ONDEMAND)


def bridge_poses(topics, paths):
    nodes = {"Tick": "omni.graph.action.OnPlaybackTick", "Poses": f"{BRIDGE}.ROS2PublishTransformTree"}
    values = {"Poses.inputs:topicName": topics["poses"], "Poses.inputs:targetPrims": list(map(usdrt.Sdf.Path, paths))}
    add_graph("/Poses", nodes, [("Tick.outputs:tick", "Poses.inputs:execIn")], values)


def bridge_camera(camera, path, topics):
    helpers = {"color": "ROS2CameraHelper", "depth": "ROS2CameraHelper", "camera_info": "ROS2CameraInfoHelper"}
    nodes = {
        "Tick": "omni.graph.action.OnPlaybackTick",
        "Once": f"{CORE}.OgnIsaacRunOneSimulationFrame",
        "Render": f"{CORE}.IsaacCreateRenderProduct",
    }
    connections = [("Tick.outputs:tick", "Once.inputs:execIn"), ("Once.outputs:step", "Render.inputs:execIn")]
    values = {
        "Render.inputs:cameraPrim": [usdrt.Sdf.Path(path)],
        "Render.inputs:width": camera["lens"]["width"],
        "Render.inputs:height": camera["lens"]["height"],
        "color.inputs:type": "rgb",
        "depth.inputs:type": "depth",
    }
    for node, helper in helpers.items():
        nodes[node] = f"{BRIDGE}.{helper}"
        connections.append(("Render.outputs:execOut", f"{node}.inputs:execIn"))
        connections.append(("Render.outputs:renderProductPath", f"{node}.inputs:renderProductPath"))
        values[f"{node}.inputs:topicName"] = topics[node]
        values[f"{node}.inputs:frameId"] = camera["name"]
        values[f"{node}.inputs:resetSimulationTimeOnStop"] = True
    add_graph(f"/Camera_{camera['name']}", nodes, connections, values)


class Trial:
    def __init__(self, node, scene, topics):
        create_new_stage()
        self.context = SimulationContext(physics_dt=PHYSICS_STEP, rendering_dt=STEPS_A_FRAME * PHYSICS_STEP)
        cameras = build_stage(get_current_stage(), scene)
        bridge_joints(topics)
        if loose := [body_path(body) for body in scene["bodies"] if body["kind"] == "loose"]:
            bridge_poses(topics, loose)
        for camera in scene["cameras"]:
            if camera["name"] in topics["cameras"]:
                bridge_camera(camera, cameras[camera["name"]], topics["cameras"][camera["name"]])
        app.update()
        self._node, self._robots = node, None
        self._wrenches = {
            flange["child"]: node.create_publisher(WrenchStamped, topics["wrenches"][flange["arm"]], 10)
            for flange in scene["flanges"]
        }
        self.context.reset()

    def advance(self):
        """By one frame. No step is faster than real time, so that labhand can answer in between."""
        if self.context.is_stopped():
            self._robots = None
        for _ in range(STEPS_A_FRAME * self.context.is_playing()):
            due = time.monotonic() + PHYSICS_STEP
            self.context.step(render=False)
            self._publish_wrenches()
            time.sleep(max(due - time.monotonic(), 0))
        self.context.render()

    def close(self):
        self.context.stop()
        SimulationContext.clear_instance()
        for publisher in self._wrenches.values():
            self._node.destroy_publisher(publisher)

    def _publish_wrenches(self):
        """The bridge has no node for these. PhysX gives what the arm exerts on the hand, in the hand's frame."""
        if self._robots is None:
            self._robots = Articulation(ROBOTS, reset_xform_properties=False)
            self._robots.initialize()
        readings = self._robots.get_measured_joint_forces()[0]
        for hand, publisher in self._wrenches.items():
            message = WrenchStamped()
            message.header.frame_id, force, torque = hand, message.wrench.force, message.wrench.torque
            reading = (-readings[self._robots.get_link_index(hand)]).tolist()
            force.x, force.y, force.z, torque.x, torque.y, torque.z = reading
            publisher.publish(message)


def main():
    rclpy.init()
    node, orders, trial = rclpy.create_node("labhand_cell"), [], None
    node.create_subscription(String, arguments.scene, lambda message: orders.append(json.loads(message.data)), 1)
    built, answers = node.create_publisher(String, f"{arguments.scene}_built", 5), {}
    print("Ready; now run: labhand launch TASK backend:=isaac", flush=True)
    while app.is_running():
        rclpy.spin_once(node, timeout_sec=0.0)
        while orders:
            order = orders.pop()
            if (name := order["name"]) not in answers:
                if trial:
                    trial.close()
                try:
                    if order["format"] != FORMAT:
                        raise ValueError("this build_cell.py is from another version of labhand")
                    trial, answers[name] = Trial(node, order["scene"], order["topics"]), name
                except Exception as error:
                    traceback.print_exc()
                    SimulationContext.clear_instance()
                    trial, answers[name] = None, f"{name} {error}"
            built.publish(String(data=answers[name]))
        if trial:
            trial.advance()
        else:
            app.update()
    rclpy.shutdown()
    app.close()


main()
