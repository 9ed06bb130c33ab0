"""An e-Series controller with Robotiq's URCap, as ur_rtde's real clients meet it, moving the simulated cell.

It runs no URScript: once a script is uploaded, it answers that script's commands itself.
"""

import selectors
import socket
import struct
import time
from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.model import load_cell
from labhand.geometry.transforms import invert, transform
from labhand.sim.scene import build_scene
from labhand.sim.world import World

RTDE, SCRIPT, DASHBOARD, ROBOTIQ = 30004, 30003, 29999, 63352
STOPPED, PLAYING, PAUSED = 1, 2, 4
NORMAL, PROTECTIVE_STOP, SAFEGUARD_STOP, EMERGENCY_STOP = 1 << 0, 1 << 2, 1 << 4, 1 << 7
READY, DONE = 1, 2
ZERO_SENSOR, SERVOJ, SERVO_STOP, PAYLOAD, WATCHDOG, TCP_OFFSET, END = 8, 11, 16, 17, 35, 40, 255
TOOL = (0, 0, 0.17)
"""The TCP that someone has left in the installation."""
FORMATS = {"DOUBLE": "d", "INT32": "i", "UINT32": "I", "VECTOR6D": "6d"}


def field_type(name):
    if name in ("actual_q", "actual_qd", "actual_TCP_pose", "actual_TCP_force", "external_force_torque"):
        return "VECTOR6D"
    if name.endswith("_bits") or name == "runtime_state":
        return "UINT32"
    return "INT32" if "_int_" in name or name == "robot_mode" else "DOUBLE"


def layout(names):
    return struct.Struct(">" + "".join(FORMATS[field_type(name)] for name in names))


class Client:
    def __init__(self, link, port):
        self.link, self.port, self.unread = link, port, b""
        self.outputs, self.inputs, self.streaming = [], [], False

    def send(self, data):
        with suppress(OSError):
            self.link.sendall(data)

    def reply(self, kind, payload):
        self.send(struct.pack(">Hc", len(payload) + 3, kind) + payload)


class Robotiq:
    def __init__(self, servo):
        self.servo, self.registers, self.echo_in = servo, {"ACT": 0, "POS": 0, "PRE": 0, "FLT": 0}, 0
        self.commands = self.activations = 0

    def count(self):
        return round(3 + 227 * self.servo.jaws.position(self.servo.width) / 0.8044)

    def answer(self, words, powered):
        registers = self.registers
        if words[0] == "SET":
            changes = dict(zip(words[1::2], map(int, words[2::2]), strict=True))
            assert all(0 <= value <= 255 for value in changes.values())
            registers |= changes
            self.commands, self.activations = self.commands + 1, self.activations + changes.get("ACT", 0)
            self.echo_in = 2 * changes.get("GTO", 0)
            return b"ack"
        blocked = abs(self.count() - min(max(registers["PRE"], 3), 230)) > 3
        live = {"POS": self.count(), "STA": 3 * registers["ACT"], "OBJ": 0 if self.servo.busy else 3 - blocked}
        return f"{words[1]} {(registers | live)[words[1]] if powered else '?'}\n".encode()

    def cycle(self):
        """A real gripper takes a moment to hear of a command."""
        self.echo_in -= 1
        if self.echo_in == 0 and self.registers["ACT"]:
            self.registers["PRE"] = self.registers["POS"]
            width = self.servo.jaws.width((self.registers["POS"] - 3) / 227 * 0.8044)
            self.servo.move(width, 20 + 215 * self.registers["FOR"] / 255)


class UrController:
    period = 0.008

    def __init__(self, address, world=None):
        if world is None:
            world = World(load_cell("ur5e_bin_stock"))
            world.load(build_scene(world.model, []))
        self.world, self.servo, self.gripper = world, world.arms["arm"], Robotiq(world.grippers["arm"])
        self.actuators = [world.physics.actuator(name).id for name in world.model.arms["arm"].joints]
        self.address, self.selector, self.clients = address, selectors.DefaultSelector(), []
        self.runtime, self.safety, self.slider, self.handshake = STOPPED, NORMAL, 1.0, 0
        self.zero, self.registers, self.watchdog, self.fed = np.full(6, 5.0), [], None, 0.0
        self.frozen = self.inputs_taken = self.servoing = False
        self.facts = {"uploads": 0, "payload": None, "stopped_at": 0.0, "braked_at": 0.0}
        self.set_points, self.reach_error = [], 0.0
        self.listen()

    # What a test may do to it.

    def report(self):
        gripper = {"gripper_commands": self.gripper.commands, "activations": self.gripper.activations}
        truth = {"positions": self.servo.positions, "width": self.gripper.servo.width, "moving": self.servoing}
        return self.facts | gripper | truth | {"time": self.world.time, "safety": self.safety, "runtime": self.runtime}

    def push(self, force):
        self.world.state.body("arm_tcp").xfrc_applied[:3] = force

    def watch_for_braking(self):
        self.set_points, self.facts["braked_at"] = [], 0.0

    def set(self, name, value):
        setattr(self, name, value)

    def inject(self, fault):
        if fault == "lost link":
            for key in list(self.selector.get_map().values()):
                self.selector.unregister(key.fileobj)
                key.fileobj.close()
            self.clients.clear()
        elif fault == "frozen state":
            self.frozen = True
        elif fault == "pendant stop":
            self.end_program()
        else:
            stops = {"protective": PROTECTIVE_STOP, "safeguard": SAFEGUARD_STOP, "emergency": EMERGENCY_STOP}
            self.safety = stops[fault.split()[0]]
            self.runtime = PAUSED
            self.hold()
        return time.time()

    def mend(self):
        """A protective stop stays until it is unlocked."""
        self.frozen = False
        if self.safety == SAFEGUARD_STOP:
            self.safety, self.runtime = NORMAL, PLAYING if self.runtime == PAUSED else self.runtime
        elif self.safety == EMERGENCY_STOP:
            self.safety = NORMAL
            self.end_program()
        if not self.selector.get_map():
            self.listen()

    # The controller.

    def listen(self):
        for port in (RTDE, SCRIPT, DASHBOARD, ROBOTIQ):
            self.selector.register(socket.create_server((self.address, port)), selectors.EVENT_READ, port)

    def cycle(self):
        for key, _ in self.selector.select(0):
            if isinstance(key.data, Client):
                self.receive(key.data)
            else:
                self.accept(key.fileobj, key.data)
        if self.runtime == PLAYING and self.watchdog and self.world.time - self.fed > self.watchdog:
            self.safety = PROTECTIVE_STOP
            self.end_program()
        self.gripper.cycle()
        self.world.advance(self.period)
        if not self.frozen:
            self.outputs = self.measure()
        values = self.outputs | {"output_int_register_0": self.handshake, "runtime_state": self.runtime}
        for client in (client for client in self.clients if client.streaming):
            row = np.hstack([values.get(name, 0) for name in client.outputs]).tolist()
            client.reply(b"U", b"\1" + layout(client.outputs).pack(*(int(x) if x % 1 == 0 else x for x in row)))

    def wrench(self):
        """At the flange, along the axes of `base`."""
        force, torque = self.servo.wrench().reshape(2, 3)
        torque = torque + np.cross(self.world.pose("arm_tcp")[:3, 3] - self.world.pose("tool0")[:3, 3], force)
        return (np.array([force, torque]) * (-1, -1, 1)).ravel()

    def measure(self):
        X = invert(self.world.pose("base")) @ self.world.pose("tool0") @ transform(translation=TOOL)
        X[0, 3] += self.reach_error
        return {
            "timestamp": self.world.time,
            "actual_q": self.servo.positions,
            "actual_qd": self.world.joint_velocities()[:6],
            "actual_TCP_pose": np.append(X[:3, 3], Rotation.from_matrix(X[:3, :3]).as_rotvec()),
            "actual_TCP_force": self.wrench() - self.zero,
            "speed_scaling": 1.0,
            "target_speed_fraction": self.slider,
            "robot_mode": 7,
            "robot_status_bits": 1 | 2 * (self.runtime == PLAYING),
            "safety_status_bits": self.safety,
            **{f"output_double_register_{i}": value for i, value in enumerate(self.registers)},
        }

    def accept(self, server, port):
        client = Client(server.accept()[0], port)
        client.link.setblocking(False)
        client.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.clients.append(client)
        self.selector.register(client.link, selectors.EVENT_READ, client)
        if port == DASHBOARD:
            client.send(b"Connected: Universal Robots Dashboard Server\n")

    def receive(self, client):
        data = b""
        with suppress(OSError):
            data = client.link.recv(1 << 16)
        client.unread += data
        if not data:
            self.selector.unregister(client.link)
            self.clients.remove(client)
            client.link.close()
        elif client.port == RTDE:
            while len(client.unread) >= max(size := int.from_bytes(client.unread[:2]), 3):
                packet, client.unread = client.unread[:size], client.unread[size:]
                self.on_packet(client, packet[2:3], packet[3:])
        elif client.port == SCRIPT:
            if client.unread.rstrip().endswith(b"\nend"):
                client.unread = b""
                self.start_program()
        else:
            *lines, client.unread = client.unread.split(b"\n")
            for line in map(bytes.decode, lines):
                if client.port == DASHBOARD:
                    client.send(f"{self.on_dashboard(line)}\n".encode())
                else:
                    client.send(self.gripper.answer(line.split(), self.safety != EMERGENCY_STOP))

    def on_dashboard(self, line):
        if line == "stop":
            self.end_program()
        elif line == "unlock protective stop" and self.safety == PROTECTIVE_STOP:
            self.safety = NORMAL
        return {
            "PolyscopeVersion": "URSoftware 5.15.0.126572 (Nov 10 2023)",
            "get serial number": "20235500001",
            "is in remote control": "true",
            "stop": "Stopped",
            "unlock protective stop": "Protective stop releasing",
        }[line]

    def on_packet(self, client, kind, payload):
        if kind == b"v":
            client.reply(kind, struct.pack(">4I", 5, 15, 0, 0))
        elif kind in b"VSP":
            client.streaming = kind == b"S"
            client.reply(kind, b"\1")
        elif kind == b"O":
            client.outputs = payload[8:].decode().strip(",").split(",")
            client.reply(kind, b"\1" + ",".join(map(field_type, client.outputs)).encode())
        elif kind == b"I":
            client.inputs.append(names := payload.decode().strip(",").split(","))
            types = ["IN_USE" if self.inputs_taken else field_type(name) for name in names]
            client.reply(kind, bytes([len(client.inputs)]) + ",".join(types).encode())
        elif kind == b"U":
            self.fed = self.world.time
            command, *arguments = layout(client.inputs[payload[0] - 1]).unpack(payload[1:])
            if self.runtime == PLAYING:
                self.on_command(command, arguments)

    def on_command(self, command, arguments):
        if command == SERVOJ:
            assert np.isfinite(arguments).all()
            self.world.state.ctrl[self.actuators], self.servoing = arguments[:6], True
            self.note_braking(arguments[0])
            return
        self.handshake = DONE if command else READY
        if command == SERVO_STOP:
            self.hold()
        elif command == END:
            self.end_program()
        elif command == ZERO_SENSOR:
            self.zero = np.mean([self.wrench() for _ in range(50)], axis=0)
        elif command == PAYLOAD:
            self.facts["payload"] = arguments
        elif command == WATCHDOG:
            self.watchdog = 1 / arguments[0]
        elif command == TCP_OFFSET:
            self.registers = [*TOOL, 0, 0, 0]
        else:
            assert command == 0, command

    def note_braking(self, angle):
        """The first joint's set points have all but stopped advancing, so braking began no later than now."""
        self.set_points = [*self.set_points[-1:], angle]
        if len(self.set_points) == 2 and np.ptp(self.set_points) < 1e-5 and not self.facts["braked_at"]:
            self.facts["braked_at"] = time.time()

    def start_program(self):
        if self.safety == NORMAL:
            self.runtime, self.handshake, self.watchdog = PLAYING, READY, None
            self.facts["uploads"] += 1

    def end_program(self):
        self.runtime = STOPPED
        self.hold()

    def hold(self):
        if self.servoing:
            self.servoing, self.facts["stopped_at"] = False, time.time()
            self.facts["braked_at"] = self.facts["braked_at"] or time.time()
            self.servo.hold()
