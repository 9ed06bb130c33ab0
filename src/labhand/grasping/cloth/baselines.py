"""Two entries of the ICRA 2024 Cloth Competition, as its report describes them, and two floors."""

import zlib

import cv2
import numpy as np
from scipy.spatial import KDTree

from labhand.cell.model import CellModel
from labhand.geometry.arrays import Floats
from labhand.geometry.transforms import apply, invert
from labhand.grasping.cloth.approach import UP, tcp_pose
from labhand.grasping.cloth.selector import ClothGrasp, HangingCloth
from labhand.perception.cloth import cloth_points

GRASP_DEPTH = 0.03
"""The organisers' default of 5 cm, measured as they do to the fingertips, which lie 2 cm beyond our TCP."""
PROPOSALS = 20


def _ranked(points: Floats, approaches: Floats) -> list[ClothGrasp]:
    return [
        ClothGrasp(tcp_pose(point + GRASP_DEPTH * approach, approach), 1 / rank)
        for rank, (point, approach) in enumerate(zip(points[:PROPOSALS], approaches, strict=False), start=1)
    ]


def _forward(cloth: HangingCloth) -> Floats:
    """Level, away from the camera."""
    direction = (cloth.held_point - cloth.frame.X_world_camera[:3, 3]) * (1, 1, 0)
    return np.asarray(direction / np.linalg.norm(direction))


def _from_the_front(cloth: HangingCloth, points: Floats) -> list[ClothGrasp]:
    return _ranked(points, np.tile(_forward(cloth), (len(points), 1)))


def lowest_point_grasps(points: Floats, forward: Floats) -> list[ClothGrasp]:
    """The organisers' grasp, a little above the lowest point: from the front, else from further and further round."""
    bottom = points[points[:, 2] < points[:, 2].min() + 0.015]
    angles = np.radians([0, 30, -30, 60, -60, 90, -90])[:, None]
    approaches = np.cos(angles) * forward + np.sin(angles) * np.cross(UP, forward)
    return _ranked(np.tile(np.median(bottom, axis=0) + 0.01 * UP, (len(angles), 1)), approaches)


class _Baseline:
    def __init__(self, model: CellModel) -> None:
        """A baseline looks at the cloth alone."""


class PolygonSelector(_Baseline):
    """The winner, AIR-jnu: of a coarse polygon around the cloth, the vertex second furthest from the hold."""

    TOLERANCE = 0.02
    """Of the outline's length: the best for this method of five values from 0.005 to 0.03, in simulation."""

    def select(self, cloth: HangingCloth) -> list[ClothGrasp]:
        frame, points = cloth.frame, cloth_points(cloth.frame, cloth.mask)
        solid = cv2.morphologyEx(cloth.mask.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
        outline = max(cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=cv2.contourArea)
        polygon = cv2.approxPolyDP(outline, self.TOLERANCE * cv2.arcLength(outline, True), True)[:, 0]
        pixels = frame.intrinsics.project(apply(invert(frame.X_world_camera), points))
        vertices = np.median(points[KDTree(pixels).query(polygon, k=min(20, len(points)))[1]], axis=1)
        order = np.argsort(-np.linalg.norm(vertices - cloth.held_point, axis=1))
        return _from_the_front(cloth, vertices[np.roll(order, -1)])


class SharpEdgeSelector(_Baseline):
    """Ewha Glab: the sharp point of the cloud that is nearest to the camera.

    A point is sharp where the normals around it disagree (Weber et al., 2010), or where the cloud ends. The gripper
    comes along the normal, or at an edge towards the mean of the neighbours.
    """

    VOXEL, NEIGHBOURS, SPREAD, OFF_CENTRE, GRIPPER_ROOM = 0.007, 20, 0.1, 0.007, 0.12

    def select(self, cloth: HangingCloth) -> list[ClothGrasp]:
        points, camera = cloth_points(cloth.frame, cloth.mask), cloth.frame.X_world_camera[:3, 3]
        _, voxel, counts = np.unique(points // self.VOXEL @ (1, 1e4, 1e8), return_inverse=True, return_counts=True)
        points = np.column_stack([np.bincount(voxel, axis) for axis in points.T]) / counts[:, None]
        near = KDTree(points).query(points, k=min(self.NEIGHBOURS, len(points)))[1]
        inward = points[near].mean(axis=1) - points
        spread = points[near] - (points + inward)[:, None]
        normals = np.linalg.eigh(spread.transpose(0, 2, 1) @ spread)[1][..., 0]
        normals *= np.sign(np.sum(normals * (points - camera), axis=1, keepdims=True))
        offsets = np.linalg.norm(inward, axis=1, keepdims=True)
        on_edge = offsets > self.OFF_CENTRE
        sharp = on_edge[:, 0] | (1 - np.linalg.norm(normals[near].mean(axis=1), axis=1) > self.SPREAD)
        chosen = np.flatnonzero(sharp & (np.linalg.norm(points - cloth.held_point, axis=1) > self.GRIPPER_ROOM))
        # The camera looks down, so by straight distance the nearest point would always be next to the other gripper.
        chosen = chosen[np.argsort(points[chosen] @ _forward(cloth))]
        return _ranked(points[chosen], np.where(on_edge, inward / (offsets + 1e-12), normals)[chosen])


class LowestSelector(_Baseline):
    def select(self, cloth: HangingCloth) -> list[ClothGrasp]:
        return lowest_point_grasps(cloth_points(cloth.frame, cloth.mask), _forward(cloth))


class RandomSelector(_Baseline):
    """Any visible point, from the front. The same image gives the same points."""

    def select(self, cloth: HangingCloth) -> list[ClothGrasp]:
        points = cloth_points(cloth.frame, cloth.mask)
        return _from_the_front(cloth, np.random.default_rng(zlib.crc32(points.tobytes())).choice(points, PROPOSALS))
