"""The competition's observations as frames of a cell: selecting grasps on them, and measuring their coverage."""

import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.model import CellModel, load_cell
from labhand.cell.schema import Pose
from labhand.devices.protocols import Frame
from labhand.errors import InputError, LabhandError
from labhand.formats.cloth import MASK_FILE, SIDES, ArmState, Observation, load_observation
from labhand.formats.images import load_mask
from labhand.geometry.arrays import Mask
from labhand.grasping.cloth.approach import Approacher, cloth_hull
from labhand.grasping.cloth.selector import ClothGrasp, ClothSelector, HangingCloth, make_cloth_selector
from labhand.motion.kinematics import Kinematics
from labhand.motion.planner import MotionPlanner
from labhand.motion.request import PlanningError
from labhand.perception.cloth import ClothSegmenter, cloth_points, covered_area, require_cloth

TCP_TOLERANCE = 0.03
MAX_GRASPS_PLANNED = 60


@dataclass(frozen=True, eq=False)
class Selection:
    frame: Frame
    mask: Mask
    grasps: list[ClothGrasp]
    seconds: dict[str, float]


def to_observation(frame: Frame, model: CellModel, left: str, right: str) -> Observation:
    poses = Kinematics(model).poses(frame.joints)
    arms = {
        side: ArmState(
            np.array([frame.joints[joint] for joint in model.arms[name].joints]),
            model.cell.arms[name].pose.matrix,
            poses[model.arms[name].tcp],
        )
        for side, name in zip(SIDES, (left, right), strict=True)
    }
    return Observation(frame.depth, frame.intrinsics, frame.X_world_camera, arms, frame.rgb)


class RecordedCell:
    """The competition's cell, with the arms standing where an observation says."""

    def __init__(self, folder: Path) -> None:
        observation, cell = load_observation(folder), load_cell("cloth").cell
        arms = {}
        for side, arm in observation.arms.items():
            angles = Rotation.from_matrix(arm.X_world_base[:3, :3]).as_euler("xyz")
            pose = Pose(xyz=tuple(arm.X_world_base[:3, 3]), rpy=tuple(angles))
            arms[side] = cell.arms[side].model_copy(update={"pose": pose})
        self._folder, self.model = folder, CellModel(cell.model_copy(update={"arms": arms, "cameras": {}}))
        self._segmenter = ClothSegmenter(self.model, "table")
        self._grippers = left, right = [observation.arms[side].X_world_tcp for side in SIDES]
        stretched = abs(left[2, 3] - right[2, 3]) < 0.1 and left[:3, 2] @ right[:3, 2] < -0.9
        self._holders = SIDES if stretched else SIDES[:1]
        joints: dict[str, float] = {}
        for side, arm_model in self.model.arms.items():
            joints |= dict(zip(arm_model.joints, observation.arms[side].joints.tolist(), strict=True))
            joints[arm_model.finger.name] = arm_model.finger.limits["upper" if side in self._holders else "lower"]
        poses = Kinematics(self.model).poses(joints)
        for side, X_world_tcp in zip(SIDES, self._grippers, strict=True):
            if (error := np.linalg.norm((poses[f"{side}_tcp"] - X_world_tcp)[:3, 3])) > TCP_TOLERANCE:
                raise InputError(
                    f"{folder}: arm_{side}_joints.json and arm_{side}_pose_in_world.json put a UR5e's TCP "
                    f"{error:.2f} m from arm_{side}_tcp_pose_in_world.json; are all three from this observation?"
                )
        self.frame = Frame(
            "camera",
            0.0,
            observation.depth,
            observation.intrinsics,
            observation.X_world_camera,
            joints,
            observation.rgb,
        )

    def segment(self) -> Mask:
        return require_cloth(self.frame, self._segmenter.segment(self.frame, self._holders))

    def measure(self, mask_file: Path | None = None) -> tuple[float, Mask]:
        """The covered area in m², within the given mask, else the folder's own, else ours."""
        if mask_file is None and (self._folder / MASK_FILE).is_file():
            mask_file = self._folder / MASK_FILE
        mask = self.segment() if mask_file is None else load_mask(mask_file, self.frame.depth.shape)
        return covered_area(self.frame.depth, mask, self.frame.intrinsics), mask

    def select(self, selector_name: str, count: int) -> Selection:
        """The best grasps for which the right arm has a collision-free approach."""
        if len(self._holders) > 1:
            raise InputError(f"{self._folder} shows both arms stretching; select on an observation_start")
        selector: ClothSelector = make_cloth_selector(selector_name, self.model)
        approacher, began = self._approacher, time.perf_counter()
        mask = self.segment()
        segmented = time.perf_counter()
        proposals = selector.select(HangingCloth(self.frame, mask, self._grippers[0][:3, 3], "right"))
        ranked = time.perf_counter()
        hull, grasps, reason = cloth_hull(cloth_points(self.frame, mask)), [], "the selector proposes none"
        for grasp in proposals[:MAX_GRASPS_PLANNED]:
            try:
                approacher.plan(self.frame.joints, grasp.X_world_tcp, hull)
            except PlanningError as error:
                reason = str(error)
                continue
            grasps.append(grasp)
            if len(grasps) == count:
                break
        if not grasps:
            raise LabhandError(f"the right arm can reach no grasp of {selector_name!r}: {reason}")
        seconds = {"segment": segmented - began, "rank": ranked - segmented, "plan": time.perf_counter() - ranked}
        return Selection(self.frame, mask, grasps, seconds)

    @cached_property
    def _approacher(self) -> Approacher:
        planner = MotionPlanner(self.model)
        planner.warm_up()
        return Approacher(self.model, planner, "right")
