"""What a simulator's node offers the graph besides its devices: the clock, the joints and the referee."""

import array
from collections.abc import Callable, Sequence

from labhand_ros.action import Referee
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty

from labhand.cell.model import JointPositions
from labhand.errors import LabhandError
from labhand.jobs import job
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert

STATE_PERIOD = 0.02
RETRIGGER = 0.5
"""A frame is asked for again after this long. A trigger is lost if its topic has only just been made."""


def trigger_topic(camera: str) -> str:
    """On which a task says that it is waiting for a frame."""
    return f"sim/{camera}/trigger"


def on_trigger(host: Host, camera: str, act: Callable[[], None]) -> None:
    host.node.create_subscription(Empty, trigger_topic(camera), lambda _: act(), 1)


class CellTopics:
    def __init__(self, host: Host) -> None:
        self._node = host.node
        self.require_own_domain(own_publishers=0)
        self._clock = host.node.create_publisher(Clock, "/clock", 10)
        self._joints = host.node.create_publisher(JointState, "joint_states", 10)

    def publish(self, time: float, positions: JointPositions, velocities: Sequence[float]) -> None:
        state = convert.to_joint_state(positions, convert.to_header(time))
        state.velocity = array.array("d", velocities)
        self._clock.publish(Clock(clock=state.header.stamp))
        self._joints.publish(state)

    def require_own_domain(self, own_publishers: int = 1) -> None:
        """To be asked again and again, since discovery can take longer than starting up does."""
        topics = map(self._node.resolve_topic_name, ("joint_states", "/clock"))
        if max(map(self._node.count_publishers, topics)) > own_publishers:
            raise LabhandError(
                "a robot or another simulation is already on this ROS domain; "
                "give this one namespace:=NAME, or another ROS_DOMAIN_ID"
            )


def serve_referee(host: Host, referee: job.Referee) -> None:
    def answer(goal: Referee.Goal) -> Referee.Result:
        if goal.request == Referee.Goal.FILM:
            return Referee.Result(film=array.array("B", referee.film()))
        if goal.request == Referee.Goal.RESET:
            referee.reset(abs(goal.seed))
        score = referee.score()
        return Referee.Result(names=list(score), values=[float(value) for value in score.values()])

    host.serve(Referee, "sim/referee", answer)
