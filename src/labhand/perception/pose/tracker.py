"""One moving part, followed from frame to frame."""

import numpy as np

from labhand.geometry.arrays import Depth, Floats, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import invert
from labhand.perception.pose.estimate import PoseEstimate
from labhand.perception.pose.inputs import check_shape, checked_depth
from labhand.perception.pose.model import PartModel
from labhand.perception.pose.refinement import final_pose
from labhand.perception.pose.scene import Scene
from labhand.perception.pose.search import Search
from labhand.perception.pose.surfaces import depth_noise
from labhand.perception.pose.threads import Threads

LOST_BELOW = -4.0
"""Log odds. Far lower than a search would accept, since the part is known to have been here a frame ago."""
LARGEST_SLIP = 0.3
"""In diameters: how far from where it was expected the part may turn up."""
WINDOW = 0.95
"""In diameters: how far around the part the image is looked at."""
NUDGES = 0.12 * np.vstack([np.eye(3), -np.eye(3)])
SMALLEST_WINDOW_PIXELS = 16


class PoseTracker:
    def __init__(self, part: Mesh | PartModel, start: PoseEstimate) -> None:
        self._model = part if isinstance(part, PartModel) else PartModel.of(part)
        self._threads = Threads(1)
        self.restart(start)

    def restart(self, start: PoseEstimate) -> None:
        """Follow the part from this pose, which usually comes from a PoseEstimator."""
        self._name = start.part
        self._before = self._last = start.X_camera_part @ invert(self._model.X_model_part)
        self.lost = False

    def track(self, depth: Depth, intrinsics: Intrinsics) -> PoseEstimate | None:
        """The pose in the next frame. None says that the part is lost, and it stays so until `restart`."""
        check_shape("depth image", depth, (intrinsics.height, intrinsics.width))
        pose = None if self.lost else self._follow(depth, intrinsics)
        self.lost = pose is None
        return pose

    def _follow(self, depth: Depth, intrinsics: Intrinsics) -> PoseEstimate | None:
        model = self._model
        expected = self._expected()
        camera, window = _window(expected[:3, 3], WINDOW * model.diameter, intrinsics)
        if min(camera.width, camera.height) < SMALLEST_WINDOW_PIXELS:
            return None
        depth = checked_depth(depth[window], camera)
        search = Search(model, Scene.of(depth, camera, model, float(expected[2, 3])), None, self._threads)
        nudged = np.tile(expected, (len(NUDGES), 1, 1))
        nudged[:, :3, 3] += NUDGES * model.diameter
        for starts in (np.array([expected, self._last]), nudged):
            close = [found for found in search.near(starts) if self._is_close(found.X_camera_model, expected)]
            best = max(close, key=lambda found: found.log_odds, default=None)
            if best and best.log_odds > LOST_BELOW:
                X_camera_part = final_pose(depth, camera, depth_noise(depth, 2)[0], best)
                self._before, self._last = self._last, X_camera_part @ invert(model.X_model_part)
                return PoseEstimate(X_camera_part, best.score, self._name)
        return None

    def _expected(self) -> Transform:
        """At the last frame's speed. The turn is not carried on: about an axis of symmetry nothing would stop it."""
        expected = self._last.copy()
        expected[:3, 3] += self._last[:3, 3] - self._before[:3, 3]
        return expected

    def _is_close(self, X: Transform, expected: Transform) -> bool:
        slip = min(np.linalg.norm(X[:3, 3] - other[:3, 3]) for other in (expected, self._last))
        return bool(slip < LARGEST_SLIP * self._model.diameter)


def _window(centre: Floats, radius: float, intrinsics: Intrinsics) -> tuple[Intrinsics, tuple[slice, slice]]:
    ahead = np.array([centre[0], centre[1], max(centre[2], radius)])
    corners = intrinsics.project(ahead + radius * np.array([[-1, -1, 0], [1, 1, 0]]))
    (left, top), (right, bottom) = np.clip(corners, 0, (intrinsics.width, intrinsics.height)).astype(int).tolist()
    return intrinsics.cropped(left, top, right - left, bottom - top), (slice(top, bottom), slice(left, right))
