"""MuJoCo behind the topics of Isaac Sim's ROS 2 bridge. Like isaac/build_cell.py, it builds the scene that it is sent.

With --own it plays a scene that a user has made instead: no scene topic, no poses, no wrench, and 60 states a second.
SIGUSR1 pauses and resumes it. SIGUSR2 stops and plays it, which puts everything back.
"""

import argparse
import json
import signal
import time
from types import SimpleNamespace

import numpy as np
import rclpy
from geometry_msgs.msg import TransformStamped, WrenchStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import invert, transform
from labhand.jobs.job import make_job
from labhand.nodes.simulators.foreign_simulators import isaac_topics
from labhand.nodes.simulators.simulator_link import Inbox
from labhand.nodes.wire import convert
from labhand.sim.engine import mujoco
from labhand.sim.foreign.export import export_scene
from labhand.sim.foreign.scene import to_json
from labhand.sim.rendering import Renderer
from labhand.sim.scene import placement

STEP = 0.002
FRAME_PERIOD = 0.25
MASKS = {"link": (1, 2), "Base": (0, 2), "fixed": (0, 3), "loose": (2, 3)}


def compile_scene(scene):
    spec = mujoco.MjSpec()
    spec.compiler.degree, spec.option.timestep, spec.option.impratio = False, STEP, 10
    spec.option.integrator, spec.option.cone = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.default.geom.solref, spec.default.geom.solimp = (2.5 * STEP, 1), (0.97, 0.995, 0.001, 0.5, 2)
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1.0, 0.03, 10.0
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    for i, mesh in enumerate(scene["meshes"]):
        shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        spec.add_mesh(name=str(i), uservert=np.ravel(mesh["vertices"]), userface=np.ravel(mesh["faces"]), inertia=shell)
    bodies = {body["name"]: body for body in scene["bodies"]}
    joints = {joint["child"]: joint for joint in scene["joints"] + scene["flanges"]}
    for name, body in bodies.items():
        joint, X = joints.get(name, {}), np.array(body["X_world_body"])
        if joint:
            X = np.array(joint.get("X_parent_zero", invert(np.array(bodies[joint["parent"]]["X_world_body"])) @ X))
        added = spec.body(joint.get("parent", "world")).add_body(name=name, gravcomp=float(bool(joint)), **placement(X))
        added.explicitinertial, added.mass, added.inertia = True, body["mass"], body["inertia"]
        added.ipos, added.iquat = placement(np.array(body["X_body_inertia"])).values()
        add_geoms(added, body, scene["friction"])
        if body["kind"] == "loose":
            added.add_freejoint()
        if "axis" in joint:
            add_drive(spec, added, joint)
    for flange in scene["flanges"]:
        spec.body(flange["child"]).add_site(name=flange["arm"])
        for kind in (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE):
            spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=flange["arm"])
    return spec.compile()


def add_geoms(added, body, friction):
    kinds, (contype, conaffinity) = mujoco.mjtGeom, MASKS.get(body["name"], MASKS[body["kind"]])
    solid = {"group": 3, "contype": contype, "conaffinity": conaffinity}
    for look in body["looks"]:
        added.add_geom(type=kinds.mjGEOM_MESH, meshname=str(look["mesh"]), rgba=look["rgba"], contype=0, conaffinity=0)
    for hull in body["hulls"]:
        added.add_geom(type=kinds.mjGEOM_MESH, meshname=str(hull), friction=(friction, 0.002, 0), **solid)
    for primitive in body["primitives"]:
        X, half, radius = (primitive["shape"][key] for key in ("X", "half", "radius"))
        kind = kinds.mjGEOM_BOX if not radius else kinds.mjGEOM_CAPSULE if half[2] else kinds.mjGEOM_SPHERE
        geom = added.add_geom(
            type=kind, size=(radius, half[2], 0) if radius else half, **solid, **placement(np.array(X))
        )
        geom.friction, geom.condim = (primitive["friction"], 0.002, 0), 4 if body["kind"] == "link" else 3


def add_drive(spec, body, joint):
    name, kind = joint["name"], mujoco.mjtJoint.mjJNT_SLIDE if joint["sliding"] else mujoco.mjtJoint.mjJNT_HINGE
    body.add_joint(name=name, type=kind, axis=joint["axis"], range=(joint["lower"], joint["upper"]))
    drive = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    drive.biastype, drive.forcerange = mujoco.mjtBias.mjBIAS_AFFINE, (-joint["effort"], joint["effort"])
    drive.gainprm[0], drive.biasprm[1], drive.biasprm[2] = joint["stiffness"], -joint["stiffness"], -joint["damping"]


class Trial:
    def __init__(self, node, scene, topics, own):
        self.node, self.scene, self.own, self.physics = node, scene, own, compile_scene(scene)
        self.joints = {joint["name"]: joint for joint in scene["joints"]}
        self.state, self.time, self.frame_due = mujoco.MjData(self.physics), 0.0, 0.0
        self.renderer = Renderer(SimpleNamespace(physics=self.physics), 640, 480)
        self.topics, self.publishers = topics, {}
        self.rewind()

    def rewind(self):
        """Isaac Sim's time runs on through a stop, unless a scene says otherwise as the script's does."""
        mujoco.mj_resetData(self.physics, self.state)
        for name, joint in self.joints.items():
            self.state.joint(name).qpos, self.state.actuator(name).ctrl = joint["position"], joint["set_point"]
        if not self.own:
            self.time = self.frame_due = 0.0

    def obey(self, command):
        for name, position, velocity in zip(command.name, command.position, command.velocity, strict=True):
            joint = self.joints[name]
            self.state.actuator(name).ctrl = position + velocity * joint["damping"] / joint["stiffness"]

    def advance(self):
        steps, topics = 8 if self.own else 2, self.topics
        mujoco.mj_step(self.physics, self.state, steps)
        self.time += steps * STEP
        header, joints = convert.to_header(self.time), [self.state.joint(name) for name in self.joints]
        self.publish(topics["clock"], Clock(clock=header.stamp))
        states = JointState(name=list(self.joints), position=[round(joint.qpos[0], 4) for joint in joints])
        states.header, states.velocity = header, [round(joint.qvel[0], 4) for joint in joints]
        self.publish(topics["joint_states"], states)
        for flange, reading in zip(self.scene["flanges"], -self.state.sensordata.reshape(-1, 6), strict=True):
            message = WrenchStamped()
            force, torque = message.wrench.force, message.wrench.torque
            force.x, force.y, force.z, torque.x, torque.y, torque.z = self.without_weight(flange, reading).tolist()
            self.publish(topics["wrenches"][flange["arm"]], message, unless=self.own)
        if round(self.time / STEP) % 20 == 0:
            loose = [body["name"] for body in self.scene["bodies"] if body["kind"] == "loose"]
            poses = [TransformStamped(child_frame_id=n, transform=convert.to_transform(self.pose(n))) for n in loose]
            self.publish(topics["poses"], TFMessage(transforms=poses), unless=self.own)
        if self.time >= self.frame_due:
            self.frame_due = self.time + FRAME_PERIOD
            for camera in self.scene["cameras"]:
                self.shoot(camera, topics["cameras"][camera["name"]], header)
        return steps * STEP

    def without_weight(self, flange, reading):
        """MuJoCo's sensor feels a weight that gravity compensation carries."""
        hand = self.state.body(flange["child"])
        weight = self.physics.body_subtreemass[hand.id] * self.physics.opt.gravity
        moment = np.cross(hand.subtree_com - hand.xpos, weight)
        return reading - (np.array([weight, moment]) @ hand.xmat.reshape(3, 3)).ravel()

    def shoot(self, camera, topics, header):
        width, height, fx = (camera["lens"][key] for key in ("width", "height", "fx"))
        X_world_camera = self.pose(camera["body"]) @ camera["X_body_camera"]
        lens = Intrinsics(width, height, fx, fx, (width - 1) / 2, (height - 1) / 2)
        rgb, depth = self.renderer.render(self.state, X_world_camera, lens)
        reported = Intrinsics(width, height, fx, fx, width / 2, height / 2)
        self.publish(topics["camera_info"], convert.to_camera_info(reported, header))
        self.publish(topics["depth"], convert.to_image(np.where(depth > 0, depth, np.inf), "32FC1", header))
        self.publish(topics["color"], convert.to_image(rgb, "rgb8", header))

    def pose(self, name):
        return transform(self.state.body(name).xmat.reshape(3, 3), self.state.body(name).xpos)

    def publish(self, topic, message, unless=False):
        if not unless:
            if topic not in self.publishers:
                self.publishers[topic] = self.node.create_publisher(type(message), topic, 10)
            self.publishers[topic].publish(message)

    def close(self):
        self.renderer.close()
        for publisher in self.publishers.values():
            self.node.destroy_publisher(publisher)


def own_scene(node, words):
    job = make_job(words[0], dict(word.split(":=") for word in words[1:]))
    simulator = job.simulator()
    simulator.reset(job.options.seed)
    scene = json.loads(to_json(export_scene(simulator)))
    simulator.close()
    return Trial(node, scene, isaac_topics(job).model_dump(), own=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--own", nargs="+", metavar="WORD", help="a task and its arguments")
    parser.add_argument("--scene", default="/isaac_scene")
    arguments, signals = parser.parse_args(), []
    rclpy.init(args=[])
    for number in (signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    node, name, paused, commands = rclpy.create_node("isaac_sim"), None, False, {}
    trial = own_scene(node, arguments.own) if arguments.own else None
    if not arguments.own:
        orders = Inbox(node, String, arguments.scene, rclpy.qos.QoSProfile(depth=1))
        built = node.create_publisher(String, f"{arguments.scene}_built", 5)
    while rclpy.ok():
        began = time.monotonic()
        for order in [] if arguments.own else [json.loads(message.data) for message in orders.take()]:
            if order["name"] != name:
                if trial:
                    trial.close()
                name, trial = order["name"], Trial(node, order["scene"], order["topics"], own=False)
            built.publish(String(data=name))
        while signals:
            if (number := signals.pop(0)) == signal.SIGTERM:
                node.destroy_node()
                return
            if number == signal.SIGUSR1:
                paused = not paused
            else:
                trial.rewind()
        seconds = 0.01
        if trial and not paused:
            if (topic := trial.topics["joint_commands"]) not in commands:
                commands[topic] = Inbox(node, JointState, topic, rclpy.qos.QoSProfile(depth=1))
            for command in commands[topic].take():
                trial.obey(command)
            seconds = trial.advance()
        time.sleep(max(began + seconds - time.monotonic(), 0))


if __name__ == "__main__":
    main()
