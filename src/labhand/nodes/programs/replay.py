"""Takes the task's place: passes a recording's frames through the perception and grasp nodes, and ends."""

import time
from pathlib import Path

from sensor_msgs.msg import JointState

from labhand.devices.protocols import Frame
from labhand.evaluation.results import RunFolder
from labhand.jobs.recordings import open_bag
from labhand.jobs.replay import replay
from labhand.nodes import convert
from labhand.nodes.host import Host
from labhand.nodes.played_topics import PlayedTopics
from labhand.nodes.rig import RosRig


def run(host: Host) -> None:
    begun = host.parameter("run_folder", "", "The folder in which the launcher has begun this run")
    folder = RunFolder(Path(begun)) if begun else host.job.begin_run()
    with folder.recording_failure():
        rig = RosRig(host)
        if not host.job.options.bag:
            replay(host.job, rig, PlayedTopics(host), folder, rig.clock.looks.publish)
            return
        joints = host.node.create_publisher(JointState, "joint_states", 10)

        def show(frame: Frame) -> None:
            # The bag's own stamps may run backwards, and tf would drop those.
            joints.publish(convert.to_joint_state(frame.joints, convert.to_header(time.time())))
            rig.clock.looks.publish(frame)

        replay(host.job, rig, open_bag(host.job), folder, show)
