"""franky-sim, with what it lacks: an external wrench, reflexes, and a link that fails."""

import dataclasses
import socket
import time

import numpy as np
from franky_sim import franka_robot_protocol as protocol
from franky_sim import franka_server
from franky_sim.franka_gripper_server import FrankaGripperServer
from franky_sim.franka_robot_server import FrankaRobotServer
from franky_sim.mujoco_simulator import MujocoSimulator

from labhand.cell.model import load_cell

REFLEXES = {"reflex": 6, "discontinuity reflex": 15}
"""Places in the protocol's list of errors."""


class LoopbackSocket(socket.socket):
    """franky-sim opens its UDP port on every interface."""

    def bind(self, address):
        super().bind(("127.0.0.1", address[1]) if address[0] == "0.0.0.0" else address)


class FrankaController:
    period = 0.001

    def __init__(self, address):
        franka_server.socket.socket = LoopbackSocket
        self.simulator = MujocoSimulator(enable_visualization=False)
        self.simulator.init()
        self.robot = self.simulator.add_robot(initial_q=load_cell("fr3_bin_stock").cell.arms["arm"].home)
        self.link = FrankaRobotServer(self.robot, [address])
        self.link.init()
        self.simulator.start()
        self.force, self.errors, self.frozen, self.plugged, self.moving = np.zeros(3), None, False, True, False
        self.facts = {"stopped_at": 0.0, "recoveries": 0, "gripper_commands": 0}
        self.extend()

    def extend(self):
        plain_state, send_state = FrankaRobotServer.robot_state.fget, self.link.send_state
        FrankaRobotServer.robot_state = property(lambda link: self.amended(plain_state(link)))
        self.link.send_state = lambda: self.frozen or send_state()
        recover, set_goal = protocol.AutomaticErrorRecoveryCommand.handle, self.robot.set_hand_goal

        def on_recovery(command, link):
            self.errors = None
            self.facts["recoveries"] += 1
            recover(command, link)

        def on_hand_goal(*arguments, **keywords):
            self.facts["gripper_commands"] += 1
            set_goal(*arguments, **keywords)

        def on_grasp(hand, width, speed, force, inner, outer, *reply):
            """A real hand fails a grasp while it is holding something."""
            if hand._is_grasping:
                inner = outer = -1.0
            grasp(hand, width, speed, force, inner, outer, *reply)

        grasp, FrankaGripperServer.start_grasp = FrankaGripperServer.start_grasp, on_grasp
        protocol.AutomaticErrorRecoveryCommand.handle, self.robot.set_hand_goal = on_recovery, on_hand_goal

    def amended(self, state):
        R_base_hand = np.reshape(state.O_T_EE, (4, 4)).T[:3, :3]
        self.tcp = np.array(state.O_T_EE[12:15])
        changes = {"K_F_ext_hat_K": (*(-R_base_hand.T @ self.force), 0, 0, 0)}
        if self.errors:
            changes |= {"robot_mode": protocol.RobotMode.kReflex, "errors": self.errors, "reflex_reason": self.errors}
        return dataclasses.replace(state, **changes)

    def cycle(self):
        if self.plugged:
            self.link.process_commands()
            self.held = self.robot.inner_state.q
        else:
            self.robot.joint_position_control(self.held)
        if self.force.any():
            data, hand = self.simulator.data, self.hand_body()
            data.xfrc_applied[hand] = [*self.force, *np.cross(self.tcp - data.xipos[hand], self.force)]
        self.simulator.step()
        if self.plugged:
            self.link.send_state()
        was_moving, self.moving = self.moving, bool(self.link.current_motion_id)
        if was_moving and not self.moving:
            self.facts["stopped_at"] = time.time()

    def hand_body(self):
        model = self.simulator.model
        return next(body for body in range(model.nbody) if model.body(body).name.endswith("link7"))

    def report(self):
        truth = {"positions": np.array(self.robot.inner_state.q), "width": self.robot.hand_width}
        return self.facts | truth | {"moving": self.moving, "time": self.simulator.data.time}

    def push(self, force):
        self.force = np.array(force, dtype=float)
        self.simulator.data.xfrc_applied[:] = 0

    def inject(self, fault):
        link = self.link
        if fault == "lost link":
            link.stop_motion(send_preemption_signal=False)
            link.reset_current_motion_id()
            link.cleanup()
            self.plugged = False
        elif fault == "frozen state":
            self.frozen = True
        else:
            self.errors = tuple(place == REFLEXES[fault] for place in range(41))
            link.stop_motion(send_preemption_signal=False)
            if link.current_motion_id:
                move, status = protocol.RobotCommand.kMove, protocol.MoveStatus.kReflexAborted
                protocol.BaseCommand.send_response(link._tcp_socket, move, link.current_motion_id, status)
                link.reset_current_motion_id()
        return time.time()

    def mend(self):
        """A reflex stays until the client recovers from it."""
        self.frozen = False
        if not self.plugged:
            self.link.init()
            self.plugged = True
