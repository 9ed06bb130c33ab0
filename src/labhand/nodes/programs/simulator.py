"""The simulated cell in real time: the clock, each arm, each camera and the referee."""

import array
import time
from contextlib import closing

from labhand_ros.action import Referee
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from labhand.devices.protocols import Shot
from labhand.errors import LabhandError
from labhand.nodes import convert
from labhand.nodes.arm_server import ArmServer
from labhand.nodes.camera_topics import CameraTopics
from labhand.nodes.host import Host
from labhand.sim.simulator import Simulator

STATE_PERIOD = 0.02
FRAME_PERIOD = 0.1
MAX_LAG = 0.1
"""A simulation that has fallen further behind than this does not hurry to catch up."""


def run(host: Host) -> None:
    if host.job.options.backend == "real":
        raise LabhandError("the simulator does not run with backend:=real")
    with closing(host.job.simulator()) as simulator:
        _require_own_domain(host, own_publishers=0)
        _SimulatorNode(host, simulator).run()


def _require_own_domain(host: Host, own_publishers: int) -> None:
    if max(host.node.count_publishers(topic) for topic in ("joint_states", "/clock")) > own_publishers:
        raise LabhandError(
            "a robot or another simulation is already on this ROS domain; "
            "unset ROS_DOMAIN_ID to give the simulation a domain of its own"
        )


class _SimulatorNode:
    def __init__(self, host: Host, simulator: Simulator) -> None:
        self._host, self._simulator = host, simulator
        self._world = world = simulator.world
        simulator.reset(host.job.options.seed)
        self._clock = host.node.create_publisher(Clock, "/clock", 10)
        self._joints = host.node.create_publisher(JointState, "joint_states", 10)
        self._cameras = {camera: CameraTopics(host, name) for name, camera in simulator.cameras.items()}
        self._arms = [
            ArmServer(host, arm, world.arms[name], world.grippers[name], lambda: world.time)
            for name, arm in world.model.arms.items()
        ]
        host.serve(Referee, "sim/referee", self._referee)

    def run(self) -> None:
        try:
            due, frame_due = time.monotonic(), 0.0
            while True:
                self._advance()
                if self._world.time >= frame_due:
                    frame_due = self._world.time + FRAME_PERIOD - 1e-6
                    self._publish_frames()
                    # Discovery can take longer than starting up does.
                    _require_own_domain(self._host, own_publishers=1)
                due = max(due + STATE_PERIOD, time.monotonic() - MAX_LAG)
                self._host.work(patience=max(due - time.monotonic(), 0))
                self._host.work(patience=0)
                time.sleep(max(due - time.monotonic(), 0))
        finally:
            for arm in self._world.arms.values():
                arm.stop("the simulator is shutting down")
            while any(arm.busy for arm in self._world.arms.values()):
                self._advance()

    def _publish_frames(self) -> None:
        for camera, topics in self._cameras.items():
            if topics.wanted:
                frame = camera.capture()
                topics.publish(Shot(frame.stamp, frame.intrinsics, frame.depth, frame.rgb))

    def _advance(self) -> None:
        world = self._world
        world.advance(STATE_PERIOD)
        state = convert.to_joint_state(world.joint_positions(), convert.to_header(world.time))
        state.velocity = array.array("d", world.joint_velocities())
        self._clock.publish(Clock(clock=state.header.stamp))
        self._joints.publish(state)
        for arm in self._arms:
            arm.tick()

    def _referee(self, goal: Referee.Goal) -> Referee.Result:
        if goal.request == Referee.Goal.FILM:
            return Referee.Result(film=array.array("B", self._simulator.film()))
        if goal.request == Referee.Goal.RESET:
            self._simulator.reset(abs(goal.seed))
            # The clock has jumped, and the task must hear of that before it times anything.
            self._advance()
        score = self._simulator.score()
        return Referee.Result(names=list(score), values=[float(value) for value in score.values()])
