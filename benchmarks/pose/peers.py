"""The same jobs done by Open3D, OpenCV and small_gicp, at ordinary settings: voxels of 5% of the diameter."""

import os
from functools import partial

import cv2
import numpy as np
import open3d as o3d
import small_gicp

from labhand.geometry.arrays import Depth, Floats, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh, diameter

registration = o3d.pipelines.registration
VOXEL = 0.05


def cloud_of(points: Floats) -> o3d.geometry.PointCloud:
    return o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.asarray(points, float)))


def sampled(mesh: Mesh, count: int) -> o3d.geometry.PointCloud:
    solid = o3d.geometry.TriangleMesh(o3d.utility.Vector3dVector(mesh.vertices), o3d.utility.Vector3iVector(mesh.faces))
    return solid.sample_points_uniformly(count, use_triangle_normal=True)


def scene_without_floor(depth: Depth, intrinsics: Intrinsics, voxel: float) -> o3d.geometry.PointCloud:
    cloud = cloud_of(intrinsics.unproject(depth)[depth > 0]).voxel_down_sample(voxel)
    cloud = cloud.select_by_index(cloud.segment_plane(voxel, 3, 200)[1], invert=True)
    cloud.estimate_normals(o3d.geometry.KDTreeSearchParamHybrid(2 * voxel, 30))
    cloud.orient_normals_towards_camera_location()
    return cloud


class Open3dPoses:
    """FPFH, RANSAC and ICP, once for each instance, taking its points out of the scene each time."""

    def __init__(self, mesh: Mesh) -> None:
        self.voxel = VOXEL * diameter(mesh.vertices)
        self.part = sampled(mesh, 20_000).voxel_down_sample(self.voxel).normalize_normals()
        self.features = self._features(self.part)

    def _features(self, cloud: o3d.geometry.PointCloud) -> registration.Feature:
        return registration.compute_fpfh_feature(cloud, o3d.geometry.KDTreeSearchParamHybrid(5 * self.voxel, 100))

    def __call__(self, depth: Depth, intrinsics: Intrinsics, count: int) -> list[Transform]:
        scene, reach = scene_without_floor(depth, intrinsics, self.voxel), 1.5 * self.voxel
        features = self._features(scene)
        checks = [
            registration.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            registration.CorrespondenceCheckerBasedOnDistance(reach),
        ]
        poses = []
        for _ in range(count):
            rough = registration.registration_ransac_based_on_feature_matching(
                self.part, scene, self.features, features, False, reach, checkers=checks
            )
            fine = registration.registration_icp(
                self.part, scene, self.voxel, rough.transformation, registration.TransformationEstimationPointToPlane()
            )
            poses.append(np.array(fine.transformation))
            apart = scene.compute_point_cloud_distance(o3d.geometry.PointCloud(self.part).transform(poses[-1]))
            left = np.flatnonzero(np.asarray(apart) > self.voxel).tolist()
            scene, features = scene.select_by_index(left), features.select_by_index(left)
        return poses


class OpenCvPoses:
    """`ppf_match_3d` and its ICP."""

    def __init__(self, mesh: Mesh, voxel: float = VOXEL) -> None:
        self.voxel = voxel * diameter(mesh.vertices)
        self.part = self._rows(sampled(mesh, 3000))
        self.detector = cv2.ppf_match_3d_PPF3DDetector(voxel, voxel)
        self.detector.trainModel(self.part)

    @staticmethod
    def _rows(cloud: o3d.geometry.PointCloud) -> Floats:
        return np.hstack([cloud.points, cloud.normals]).astype(np.float32)

    def __call__(self, depth: Depth, intrinsics: Intrinsics, count: int) -> list[Transform]:
        scene = self._rows(scene_without_floor(depth, intrinsics, self.voxel))
        # Its sampling step is a share of the scene's size, not the part's.
        rough = self.detector.match(scene, 1 / 5, self.voxel / np.ptp(scene[:, :3], axis=0).max())[:count]
        return [pose.pose for pose in cv2.ppf_match_3d_ICP(30).registerModelToScene(self.part, scene, rough)[1]]


def icp_peers(surface: o3d.geometry.PointCloud, reach: float) -> dict:
    """For each peer, a function from points to the transform that brings them onto the surface."""
    target = small_gicp.PointCloud(np.asarray(surface.points))
    tree = small_gicp.KdTree(target)
    small_gicp.estimate_normals_covariances(target, tree)

    def with_open3d(points: Floats) -> Transform:
        method = registration.TransformationEstimationPointToPlane()
        return registration.registration_icp(cloud_of(points), surface, reach, np.eye(4), method).transformation

    def with_small_gicp(threads: int, points: Floats) -> Transform:
        options = {"max_correspondence_distance": reach, "num_threads": threads, "translation_epsilon": 1e-5}
        return small_gicp.align(
            target, small_gicp.PointCloud(points), tree, registration_type="PLANE_ICP", **options
        ).T_target_source

    return {
        "Open3D": with_open3d,
        "small_gicp": partial(with_small_gicp, os.cpu_count()),
        "small_gicp, one thread": partial(with_small_gicp, 1),
    }
