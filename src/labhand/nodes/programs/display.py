"""Draws what the other nodes publish, on the topics under `display/`."""

import time
from collections import deque
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from labhand_ros.msg import GraspCandidates, Look
from sensor_msgs.msg import Image, JointState
from trajectory_msgs.msg import JointTrajectory
from vision_msgs.msg import Detection3DArray

from labhand.devices.protocols import Frame
from labhand.evaluation.overlay import backdrop, draw_poses
from labhand.formats.sensor_messages import stamp_of
from labhand.geometry.arrays import Floats
from labhand.motion.kinematics import Kinematics
from labhand.nodes.launching.graph import joint_topic
from labhand.nodes.recording import looks
from labhand.nodes.runtime.host import Host
from labhand.nodes.runtime.mailboxes import Mailbox, latched
from labhand.nodes.views import markers
from labhand.nodes.views.display_topics import CLOUD, DISPLAY_TOPICS, GRASPS, MASKS, PARTS, PATH, WRENCH
from labhand.nodes.wire import convert, messages
from labhand.nodes.wire.detections import from_detections
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Label

PERIOD = 0.1
PATH_POINTS = 60
LABEL_COLOURS = {Label.FIXTURE: (70, 110, 220), Label.ROBOT: (255, 150, 0), Label.OBJECT: (0, 220, 90)}


def run(host: Host) -> None:
    topics = {topic: host.node.create_publisher(kind, topic, latched()) for topic, kind in DISPLAY_TOPICS.items()}
    displays = _Perception(host, topics), _Motion(host, topics)
    while True:
        for display in displays:
            display.update()
        time.sleep(PERIOD)


class _Perception:
    """An answer may overtake the frame that it is about, and stays in view while the next frame is worked on."""

    def __init__(self, host: Host, topics: dict[str, Any]) -> None:
        options, self._topics, self._parts = host.job.options, topics, host.job.parts
        self._watched, self._part_markers = options.rviz or options.view, markers.PartMarkers(self._parts)
        self._looks = Mailbox(host, Look, looks.TOPIC, latched(2))
        kinds = {"labels": Image, "detections": Detection3DArray, "grasp_candidates": GraspCandidates}
        self._mailboxes = [Mailbox(host, kind, topic, 10) for topic, kind in kinds.items()]
        self._frames, self._answers = deque[Frame](maxlen=2), deque[Any](maxlen=40)
        self._shown: dict[str, tuple[float, ...]] = {}

    def update(self) -> None:
        frames = [looks.from_look(look) for look in self._looks.take()]
        answers = [answer for mailbox in self._mailboxes for answer in mailbox.take()]
        self._frames += frames
        self._answers += answers
        if not (self._frames and (frames or answers)):
            return
        frame = self._frames[-1]
        if frames and self._wanted(CLOUD):
            self._topics[CLOUD].publish(markers.to_cloud(frame, backdrop(frame.depth, frame.rgb)))
        labels = [messages.from_labels(image, frame) for image in self._about(frame, Image)]
        if labels and not (labels[-1] == Label.OBJECT).any():
            self._frames = deque([frame], maxlen=2)
        frame, found = self._latest(Detection3DArray)
        if self._is_news(PARTS, frame, found):
            self._topics[PARTS].publish(markers.replacing(self._part_markers(_poses(found), frame.X_world_camera)))
        frame, candidates = self._latest(GraspCandidates)
        if self._is_news(GRASPS, frame, candidates):
            grasps = [messages.from_grasp(grasp) for answer in candidates[-1:] for grasp in answer.grasps]
            self._topics[GRASPS].publish(markers.replacing(markers.grasp_markers(grasps)))
        if self._wanted(MASKS):
            self._show_masks()

    def _show_masks(self) -> None:
        """Where no node labels the pixels, the masks are those of the parts that were found."""
        frame, images = self._latest(Image)
        if images:
            picture, labels = backdrop(frame.depth, frame.rgb), messages.from_labels(images[-1], frame)
            for label, colour in LABEL_COLOURS.items():
                picture[labels == label] = picture[labels == label] // 2 + np.array(colour, np.uint8) // 2
        else:
            frame, found = self._latest(Detection3DArray)
            poses = [pose for pose in _poses(found) if pose.part in self._parts]
            picture = draw_poses(backdrop(frame.depth, frame.rgb), frame.intrinsics, poses, self._parts)
        self._topics[MASKS].publish(convert.to_image(picture, "rgb8", convert.to_header(frame.stamp, frame.camera)))

    def _is_news(self, topic: str, frame: Frame, answers: list[Any]) -> bool:
        before, self._shown[topic] = self._shown.get(topic), (frame.stamp, len(answers)) if answers else ()
        return before != self._shown[topic]

    def _wanted(self, topic: str) -> bool:
        return bool(self._watched or self._topics[topic].get_subscription_count())

    def _about(self, frame: Frame, kind: Any) -> list[Any]:
        return [
            answer
            for answer in self._answers
            if isinstance(answer, kind)
            and stamp_of(answer) == frame.stamp
            and answer.header.frame_id in (frame.camera, "world")
        ]

    def _latest(self, kind: Any) -> tuple[Frame, list[Any]]:
        answered = ((frame, self._about(frame, kind)) for frame in reversed(self._frames))
        return next((pair for pair in answered if pair[1]), (self._frames[-1], []))


def _poses(answers: list[Detection3DArray]) -> list[PoseEstimate]:
    """A part that was sought several times in a frame is shown where it scored best."""
    best: dict[tuple[str, ...], list[PoseEstimate]] = {}
    for poses in filter(None, map(from_detections, answers)):
        key = tuple(sorted({pose.part for pose in poses}))
        best[key] = max(poses, best.get(key, poses), key=lambda found: float(found[0].score))
    return [pose for poses in best.values() for pose in poses]


class _Motion:
    def __init__(self, host: Host, topics: dict[str, Any]) -> None:
        self._model, self._topics, self._kinematics = host.job.model, topics, Kinematics(host.job.model)
        self._joints, self._positions = Mailbox(host, JointState, joint_topic(host.job), 4), self._model.home
        self._plans = Mailbox(host, JointTrajectory, "planned_path", 4)
        self._sensors = {arm: Mailbox(host, WrenchStamped, f"{arm}/wrench", 1) for arm in self._model.arms}
        self._wrenches: dict[str, Any] = {}
        self._paths: dict[str, list[Floats]] = {}
        for topic in (PATH, WRENCH):
            topics[topic].publish(markers.replacing([]))

    def update(self) -> None:
        for state in self._joints.take():
            self._positions |= convert.from_joint_state(state)
        if plans := self._plans.take():
            for plan in plans:
                self._add(plan)
            lines = [markers.path_marker(arm, *leg) for arm, legs in self._paths.items() for leg in enumerate(legs)]
            self._topics[PATH].publish(markers.replacing(lines))
        if news := {arm: message.wrench for arm, mailbox in self._sensors.items() for message in mailbox.take()}:
            self._wrenches |= news
            links, arrows = self._kinematics.poses(self._positions), []
            for arm, wrench in self._wrenches.items():
                force, torque = convert.from_wrench(wrench).reshape(2, 3)
                arrows += markers.wrench_markers(arm, links[self._model.arms[arm].tcp][:3, 3], force, torque)
            self._topics[WRENCH].publish(markers.replacing(arrows))

    def _add(self, plan: JointTrajectory) -> None:
        """A plan that goes on from the one before is shown with it."""
        for name, arm in self._model.arms.items():
            if arm.joints[0] in plan.joint_names and len(plan.points) > 1:
                samples = np.unique(np.linspace(0, len(plan.points) - 1, PATH_POINTS).astype(int))
                steps = (dict(zip(plan.joint_names, plan.points[index].positions, strict=True)) for index in samples)
                path = np.array([self._kinematics.poses(self._positions | step)[arm.tcp][:3, 3] for step in steps])
                before = [leg for leg in self._paths.get(name, [])[-1:] if np.linalg.norm(leg[-1] - path[0]) < 0.002]
                self._paths[name] = [*before, path]
