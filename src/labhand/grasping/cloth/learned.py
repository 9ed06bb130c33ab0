"""The default selector: of the ways to grasp each edge of the cloth, the one with the most coverage to expect."""

import numpy as np
from scipy.special import expit

from labhand.cell.model import CellModel
from labhand.geometry.arrays import Floats
from labhand.grasping.cloth.network import Network
from labhand.grasping.cloth.relief import Relief
from labhand.grasping.cloth.selector import ClothGrasp, HangingCloth
from labhand.perception.cloth import cloth_points

WORTH_OF_A_MISS = 0.15
"""Less than the third or so that hanging cloth covers, so that of two grasps that are nearly as good the safer wins."""
PROPOSALS = 40
APART = 0.02


def expected_coverage(outputs: Floats) -> Floats:
    """For each way to grasp, the ranker gives the log odds of holding, and the coverage if it holds."""
    odds, coverage = np.split(outputs, 2, axis=-1)
    return np.asarray(WORTH_OF_A_MISS + expit(odds) * (coverage - WORTH_OF_A_MISS))


class LearnedSelector:
    def __init__(self, model: CellModel) -> None:
        self._arms, self._ranker = model.cell.arms, Network.load("ranker")

    def select(self, cloth: HangingCloth) -> list[ClothGrasp]:
        camera, base = cloth.frame.X_world_camera[:3, 3], np.array(self._arms[cloth.arm].pose.xyz)
        relief = Relief(cloth_points(cloth.frame, cloth.mask), cloth.held_point, camera, base)
        if not len(cells := relief.edge_cells()):
            return []
        scores = expected_coverage(self._ranker(relief.features(cells))).ravel()
        poses = relief.grasps(cells).reshape(-1, 4, 4)
        grasps: list[ClothGrasp] = []
        while len(grasps) < PROPOSALS and scores[best := np.argmax(scores)] > -np.inf:
            grasps.append(ClothGrasp(poses[best], float(scores[best])))
            # If the planner refuses a grasp, it will refuse its near copies too.
            near = np.linalg.norm(poses[:, :3, 3] - poses[best, :3, 3], axis=1) < APART
            scores[near & (poses[:, :3, 2] @ poses[best, :3, 2] > 0.99)] = -np.inf
        return grasps
