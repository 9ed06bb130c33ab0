"""A bracket and a can on a table, seen from 0.6 m above with 1 mm of noise, under the three error measures."""

import numpy as np
import pytest
import trimesh
from pose.scenes import BRACKET, CAN, CAN_SYMMETRIES, IDENTITY

from labhand.evaluation.pose_errors import add, add_s, mssd
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import diameter
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import angle_between, from_xyz_rpy
from labhand.perception.pose import PoseEstimator

CAMERA = Intrinsics(320, 240, 500.0, 500.0, 160.0, 120.0)
X_CAMERA_TABLE = from_xyz_rpy((0, 0, 0.6), (np.pi, 0, 0))
X_CAMERA_BRACKET = X_CAMERA_TABLE @ from_xyz_rpy((-0.06, 0.02, 0), (0, 0, np.radians(35)))
X_CAMERA_CAN = X_CAMERA_TABLE @ from_xyz_rpy((0.08, -0.03, 0.05))


def sampled(mesh, faces, count):
    return trimesh.sample.sample_surface(trimesh.Trimesh(mesh.vertices, mesh.faces[faces]), count, seed=0)[0]


def passes(points, X_estimated, X_true, symmetries):
    errors = {
        "ADD": add(X_estimated, X_true, points),
        "ADD-S": add_s(X_estimated, X_true, points),
        "MSSD": mssd(X_estimated, X_true, points, symmetries),
    }
    return {name for name, error in errors.items() if error < 0.1 * diameter(points)}


def test_a_bracket_turned_by_half_passes_only_add_s():
    # ADD-S is a mean, so it depends on where the points are: as in the example, two thirds are on the foot.
    points = np.vstack([sampled(BRACKET, slice(12), 2666), sampled(BRACKET, slice(12, None), 1334)])
    turned = X_CAMERA_BRACKET @ from_xyz_rpy((0, 0, 0), (0, 0, np.pi))
    assert passes(points, turned, X_CAMERA_BRACKET, IDENTITY) == {"ADD-S"}


@pytest.mark.parametrize("degrees", [30, 90, 180])
def test_a_turned_can_fails_only_add(degrees):
    turned = X_CAMERA_CAN @ from_xyz_rpy((0, 0, 0), (0, 0, np.radians(degrees)))
    assert passes(sampled(CAN, slice(None), 4000), turned, X_CAMERA_CAN, CAN_SYMMETRIES) == {"ADD-S", "MSSD"}


@pytest.mark.parametrize("seed", range(5))
def test_the_estimator_is_within_a_degree_and_a_millimetre(seed):
    parts = render_depth(BRACKET, X_CAMERA_BRACKET, CAMERA) + render_depth(CAN, X_CAMERA_CAN, CAMERA)
    depth = np.where(parts > 0, parts, 0.6) + np.random.default_rng(seed).normal(0, 0.001, parts.shape)
    poses = PoseEstimator({"bracket": BRACKET, "can": CAN}).estimate(depth, CAMERA)
    assert sorted(pose.part for pose in poses) == ["bracket", "can"]
    bracket, can = (pose.X_camera_part for pose in sorted(poses, key=lambda pose: pose.part))
    assert angle_between(bracket, X_CAMERA_BRACKET) < np.radians(1)
    assert np.linalg.norm(bracket[:3, 3] - X_CAMERA_BRACKET[:3, 3]) < 0.001
    assert abs(can[:3, 2] @ X_CAMERA_CAN[:3, 2]) > np.cos(np.radians(1))
    assert np.linalg.norm(can[:3, 3] - X_CAMERA_CAN[:3, 3]) < 0.001
