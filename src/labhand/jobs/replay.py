"""A task's perception and grasp selection over a recording. Nothing here can reach a device."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from labhand.devices.protocols import Frame
from labhand.errors import InputError
from labhand.evaluation.results import RunFolder, Step
from labhand.formats.bags.frames import BagFrame, read_frames
from labhand.formats.bags.reader import Bag, Source
from labhand.formats.files import writing_to
from labhand.formats.geometry_messages import from_pose
from labhand.geometry.transforms import angle_between
from labhand.jobs.job import Job
from labhand.jobs.observer import MEANINGS, Findings, Sighting
from labhand.jobs.recordings import SEARCH, RecordedAnswers, find_cameras, was_simulated
from labhand.motion.kinematics import Kinematics
from labhand.perception.pose import PoseEstimate
from labhand.tasks.rig import Perception

FRAMES_FILE = "frames.jsonl"
REPORTED_FRAMES = 100
"""The report shows these, and the file of frames has them all."""
SAME_PLACE, SAME_TURN = 1e-4, 1e-3


def replay(
    job: Job[Any], rig: Perception, source: Source, folder: RunFolder, show: Callable[[Frame], None] = lambda _: None
) -> None:
    observe, kinematics = job.observer(rig), Kinematics(job.model)
    cameras = find_cameras(job, source)
    searches = RecordedAnswers(source, SEARCH, "searches")
    detections = RecordedAnswers(source, "vision_msgs/msg/Detection3DArray", "detections")
    totals = dict.fromkeys(["frames", "poses", "grasps", *(["recorded_poses", "reproduced"] if detections else [])], 0)
    folder.begin_trial(job.options.seed, {})
    folder.save({"simulated": was_simulated(job), "headline": list(totals), **totals})
    saved = time.monotonic()
    try:
        for recorded in islice(read_frames(source, list(cameras), placed=True), job.options.frames or None):
            frame = _placed(recorded, cameras[recorded.stream], job, kinematics)
            show(frame)
            began, asked = time.monotonic(), searches.about(frame.camera, frame.stamp) if searches else None
            sighting = Sighting(frame, recorded.X_world_camera is not None, set(recorded.joints), asked)
            findings = observe(sighting)
            seconds = time.monotonic() - began
            _append(folder, _line(totals["frames"], findings))
            counts = {"frames": 1, "poses": len(findings.poses), "grasps": len(findings.grasps)}
            if detections:
                counts |= _compared(findings.poses, detections.about(frame.camera, frame.stamp))
            totals = {name: total + counts[name] for name, total in totals.items()}
            folder.result |= totals
            if reported := totals["frames"] <= REPORTED_FRAMES:
                folder.add_step(_step(findings, sighting.placed, seconds), {})
            if reported or time.monotonic() > saved + 1:
                folder.save({})
                saved = time.monotonic()
                found = f"{counts['poses']:3} poses {counts['grasps']:4} grasps"
                print(f"  {totals['frames']:5}  {findings.outcome:14}{found} {seconds:5.1f} s", file=sys.stderr)
    finally:
        for note in source.notes if isinstance(source, Bag) else ():
            print(note, file=sys.stderr)
    folder.finish()


def _placed(recorded: BagFrame, camera: str, job: Job[Any], kinematics: Kinematics) -> Frame:
    """The cell file stands in for what the bag does not say."""
    model, X_world_camera = job.model, recorded.X_world_camera
    joints = {name: recorded.joints.get(name, home) for name, home in model.home.items()}
    if X_world_camera is None:
        if unknown := [joint.name for joint in model.joints_above(camera) if joint.name not in recorded.joints]:
            raise InputError(
                f"{camera!r} rides on an arm, but at {recorded.stamp:.3f} s the bag has neither a transform from world "
                f"to {recorded.stream.frame!r} nor the joint {unknown[0]}; `labhand pose BAG` needs neither"
            )
        X_world_camera = kinematics.poses(joints)[camera]
    return Frame(camera, recorded.stamp, recorded.depth, recorded.intrinsics, X_world_camera, joints, recorded.rgb)


def _compared(poses: Sequence[PoseEstimate], answers: Sequence[Any]) -> dict[str, int]:
    recorded = [
        from_pose(result.pose.pose) for answer in answers for d in answer.detections for result in d.results[:1]
    ]
    same = [
        any(
            np.linalg.norm((X - pose.X_camera_part)[:3, 3]) < SAME_PLACE
            and angle_between(X, pose.X_camera_part) < SAME_TURN
            for pose in poses
        )
        for X in recorded
    ]
    return {"recorded_poses": len(recorded), "reproduced": sum(same)}


def _line(number: int, findings: Findings) -> dict[str, Any]:
    frame = findings.frame
    return {
        "frame": number,
        "stamp": frame.stamp,
        "camera": frame.camera,
        "outcome": findings.outcome,
        "X_world_camera": frame.X_world_camera.tolist(),
        "poses": [
            {"X_camera_part": p.X_camera_part.tolist(), "score": p.score, "part": p.part} for p in findings.poses
        ],
        "grasps": [{"X_world_tcp": g.X_world_tcp.tolist(), "score": float(g.score)} for g in findings.grasps],
    }


def _append(folder: RunFolder, line: dict[str, Any]) -> None:
    path = folder.path / FRAMES_FILE
    with writing_to(path), path.open("a") as file:
        print(json.dumps(line), file=file)


def _step(findings: Findings, placed: bool, seconds: float) -> Step:
    frame = findings.frame
    facts = {
        "camera": frame.camera,
        "placed by": "the bag" if placed else "the cell file",
        "stamp": f"{frame.stamp:.3f}",
    }
    counts = {"poses": len(findings.poses), "grasps": len(findings.grasps)}
    outcome, good = findings.outcome, findings.outcome in ("found", "empty", "idle")
    return Step("frame", outcome, good, MEANINGS[outcome], {"perceive": seconds}, facts | counts, findings.draw())
