"""Takes the task's place: passes a recording's frames through the perception and grasp nodes, and ends."""

import time

from sensor_msgs.msg import JointState

from labhand.devices.protocols import Frame
from labhand.jobs.recordings import open_bag
from labhand.jobs.replay import replay
from labhand.nodes.clients.rig import RosRig
from labhand.nodes.recording.looks import LookTopic
from labhand.nodes.recording.played_topics import PlayedTopics
from labhand.nodes.runtime.host import Host
from labhand.nodes.wire import convert

LONGEST_PAUSE = 4.0


def run(host: Host) -> None:
    folder = host.open_run()
    with folder.recording_failure():
        rig = RosRig(host)
        if host.job.options.bag:
            replay(host.job, rig, open_bag(host.job), folder, _Showing(host, rig.clock.looks))
        else:
            replay(host.job, rig, PlayedTopics(host), folder, rig.clock.looks.publish)


class _Showing:
    """For someone who watches, frames come no faster than they were recorded."""

    def __init__(self, host: Host, looks: LookTopic) -> None:
        self._looks, self._watched = looks, host.job.options.rviz or host.job.options.view
        self._joints = host.node.create_publisher(JointState, "joint_states", 10)
        self._last: tuple[float, float] | None = None

    def __call__(self, frame: Frame) -> None:
        if self._watched and self._last:
            stamp, shown = self._last
            time.sleep(max(shown + min(frame.stamp - stamp, LONGEST_PAUSE) - time.monotonic(), 0))
        self._last = frame.stamp, time.monotonic()
        # The bag's own stamps may run backwards, and tf would drop those.
        self._joints.publish(convert.to_joint_state(frame.joints, convert.to_header(time.time())))
        self._looks.publish(frame)
