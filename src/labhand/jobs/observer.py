"""What a task makes of one recorded frame, short of moving."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Picture
from labhand.grasping.cloth.selector import ClothGrasp
from labhand.grasping.grasp import Grasp
from labhand.perception.pose import PoseEstimate

MEANINGS = {
    "found": "The frame has what the task looks for.",
    "empty": "Nothing is in the bin.",
    "idle": "The task asks nothing of a frame like this.",
    "unrecognised": "Nothing in the frame matches: check the mesh and its unit, or the cell file.",
    "ungraspable": "No grasp is free.",
    "unseen": "The bin is not where the cell file has it, so no grasp was sought. Give cell:= the recorded cell.",
}


@dataclass(frozen=True, eq=False)
class Sighting:
    frame: Frame
    placed: bool
    """Whether the camera's pose is the bag's, rather than the cell file's."""
    recorded_joints: Collection[str]
    searches: Sequence[Any] | None
    """What the recorded task asked about this frame, if the bag tells."""


@dataclass(frozen=True, eq=False)
class Findings:
    frame: Frame
    """With any correction of its pose."""
    outcome: str
    poses: Sequence[PoseEstimate]
    grasps: Sequence[Grasp | ClothGrasp]
    draw: Callable[[], Picture]


Observer: TypeAlias = Callable[[Sighting], Findings]
