"""Writes the run's bag. It holds no command, so playing it moves nothing."""

import signal
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, WrenchStamped
from labhand_ros.msg import GraspCandidates, Look, Search
from rclpy.serialization import deserialize_message, serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from labhand.folders import new_folder, numbered
from labhand.formats.bags.decoding import without_slack
from labhand.formats.bags.frames import JOINTS, POSE, WORLD
from labhand.formats.bags.writer import BagWriter
from labhand.jobs.recordings import BAG_FOLDER, describe_run
from labhand.nodes.launching.graph import joint_topic
from labhand.nodes.recording import looks
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.mailboxes import Mailbox, latched
from labhand.nodes.views.display_topics import MARKERS
from labhand.nodes.wire.definitions import definition, type_name

PERIOD = 0.25
"""At most this much of a run is lost when the recorder is killed."""
BACKLOG = 2000


def run(host: Host) -> None:
    folder = host.parameter("run_folder", "", "The folder in which the launcher has begun this run")
    folder = folder or new_folder(Path("runs"), numbered(time.strftime("recording-%Y%m%d-%H%M%S")))
    with closing(BagWriter(Path(folder) / BAG_FOLDER, describe_run(host.job))) as bag:
        recorder = _Recorder(host, bag)
        # An interrupt in the middle of a write would spoil the bag.
        stopping: list[int] = []
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda number, _: stopping.append(number))
        last_round = False
        while not last_round:
            # The other nodes end at the same time, and their last messages are still on the way.
            last_round = bool(stopping)
            time.sleep(PERIOD)
            recorder.collect()


class _Recorder:
    def __init__(self, host: Host, bag: BagWriter) -> None:
        self._node, self._bag = host.node, bag
        streamed = {
            "/clock": Clock,
            "/tf": TFMessage,
            joint_topic(host.job): JointState,
            "/diagnostics": DiagnosticArray,
            **{f"{arm}/wrench": WrenchStamped for arm in host.job.model.arms},
            "searches": Search,
            "labels": Image,
            "detections": Detection3DArray,
            "grasp_candidates": GraspCandidates,
            "planned_path": JointTrajectory,
        }
        kept = {"/tf_static": TFMessage, "robot_description": String, looks.TOPIC: Look}
        kept |= dict.fromkeys(MARKERS, MarkerArray)
        self._mailboxes = [
            Mailbox(host, kind, topic, latched(BACKLOG) if topic in kept else BACKLOG, raw=True)
            for topic, kind in (streamed | kept).items()
        ]

    def collect(self) -> None:
        batch = [(sent, mailbox, data) for mailbox in self._mailboxes for sent, data in mailbox.take_timed()]
        for sent, mailbox, data in sorted(batch, key=lambda entry: entry[0]):
            if mailbox.kind is not Look:
                self._write(mailbox.topic, mailbox.kind, sent, data, mailbox.latched)
                continue
            look = deserialize_message(data, Look)
            for name, part in _parts(look):
                topic = self._node.resolve_topic_name(f"{look.frame.depth.header.frame_id}/{name}")
                self._write(topic, type(part), sent, without_slack(serialize_message(part), type_name(type(part))))
        if batch:
            self._bag.flush()

    def _write(self, topic: str, kind: Any, sent: int, data: bytes, kept: bool = False) -> None:
        if topic not in self._bag:
            self._bag.add_topic(topic, type_name(kind), definition(kind), kept)
        self._bag.write(topic, sent, data)


def _parts(look: Look) -> Iterator[tuple[str, Any]]:
    """Standard messages on the camera's own topics. The depth is last, so a bag that has it has the whole look."""
    frame = look.frame
    yield POSE, PoseStamped(header=Header(stamp=frame.depth.header.stamp, frame_id=WORLD), pose=frame.camera_pose)
    yield JOINTS, frame.joints
    yield "camera_info", frame.camera_info
    if len(look.color.data):
        yield "color", look.color
    yield "depth", frame.depth
