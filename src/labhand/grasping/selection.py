"""The interface of grasp selectors, and which one suits the parts and the gripper."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from labhand.cell.model import CellModel
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Transform
from labhand.geometry.mesh import Mesh
from labhand.grasping.grasp import Grasp
from labhand.grasping.known.selector import KnownPartSelector
from labhand.grasping.unknown.selector import HeightMapSelector
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Labels


class GraspSelector(Protocol):
    def select(self, frame: Frame, labels: Labels, poses: Sequence[PoseEstimate]) -> list[Grasp]:
        """The usable grasps, best first, and then the best of those that were refused."""


def make_selector(
    model: CellModel, arm: str, parts: Mapping[str, Mesh], rests: Mapping[str, Transform] | None = None
) -> GraspSelector:
    """Ready for its first frame. `rests` has `X_table_part` for each part that is to be laid down in a given way."""
    by_mesh = parts and not model.arms[arm].suction
    selector = KnownPartSelector(model, arm, parts, rests) if by_mesh else HeightMapSelector(model, arm, parts)
    selector.warm_up()
    return selector
