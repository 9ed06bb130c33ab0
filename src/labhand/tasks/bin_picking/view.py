"""Looking into a bin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from labhand.cell.schema import BinPickingSettings, Fixture
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Depth, Floats, Mask, Transform
from labhand.geometry.convex import Hull, RoundedBox
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, invert
from labhand.perception.datum import correction
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Label, Labels, world_points
from labhand.tasks.rig import Rig
from labhand.tasks.stopwatch import Stopwatch

STIRRING_TIME = 0.2
LEAST_RISE = 0.005


@dataclass(frozen=True, eq=False)
class View:
    """What is in or on one fixture."""

    name: str
    fixture: Fixture
    frame: Frame
    labels: Labels
    poses: Sequence[PoseEstimate]
    settled: bool = False
    """Whether nothing has come to lie anywhere new since the look before."""

    @cached_property
    def objects(self) -> Mask:
        return np.asarray(self.labels == Label.OBJECT)

    @property
    def is_empty(self) -> bool:
        return not self.objects.any()

    @property
    def shows_fixture(self) -> bool:
        return bool(np.count_nonzero(self.labels == Label.FIXTURE) > 0.01 * self.labels.size)

    @cached_property
    def pile(self) -> Hull:
        """A box from the floor up around all that was measured."""
        X_world_floor = self.fixture.X_world_floor
        points = apply(invert(X_world_floor), world_points(self.frame, self.objects))
        low, high = points.min(axis=0) * (1, 1, 0), points.max(axis=0)
        return RoundedBox.between(low, high).moved(X_world_floor).hull


class Eyes:
    def __init__(
        self,
        rig: Rig,
        settings: BinPickingSettings,
        fixtures: Mapping[str, Fixture],
        parts: Mapping[str, Mesh],
        watch: Stopwatch,
    ) -> None:
        self._settings, self._fixtures, self._watch, self._clock = settings, fixtures, watch, rig.clock
        self._camera, self._segmenter = rig.camera(settings.camera), rig.segmenter()
        self._finder = rig.pose_finder(parts) if parts else None
        self.forget()

    def forget(self) -> None:
        self._X_camera_true: Transform | None = None if self._settings.source_is_datum else np.eye(4)
        self._last: dict[str, View] = {}

    def look(self, name: str, afresh: bool = False) -> View:
        """Parts that lie as they did at the last look are not sought again, unless `afresh`."""
        with self._watch("capture"):
            frame = self._camera.capture()
        with self._watch("segment"):
            if self._X_camera_true is None:
                self._X_camera_true = correction(frame, self._fixtures[self._settings.source])
            frame = replace(frame, X_world_camera=frame.X_world_camera @ self._X_camera_true)
            labels, last = self._segmenter.segment(frame, name), self._last.get(name)
            settled = (
                last is not None and not (_risen(last.frame.depth, frame.depth, 3) & (labels == Label.OBJECT)).any()
            )
            view = View(name, self._fixtures[name], frame, labels, [], settled)
        with self._watch("pose"):
            if self._finder is not None and not view.is_empty:
                expected = () if afresh or last is None else last.poses
                view = replace(view, poses=self._finder.find(frame, view.objects, expected))
            self._last[name] = view
        return view

    def stirring(self, view: View) -> Floats:
        """Points of whatever still rolls or slides. Unless the view was settled, that takes another frame."""
        if view.settled or view.is_empty:
            return np.empty((0, 3))
        with self._watch("capture"):
            frame = self._camera.capture()
            if (early := view.frame.stamp + STIRRING_TIME - frame.stamp) > 0:
                self._clock.sleep(early)
                frame = self._camera.capture()
            later = replace(view.frame, depth=frame.depth)
            points = world_points(later, _risen(view.frame.depth, later.depth, 1))
        inside = np.abs(apply(invert(view.fixture.pose.matrix), points)[:, :2]) < np.array(view.fixture.size[:2]) / 2
        return np.asarray(points[inside.all(axis=1) & (points[:, 2] < view.pile.points[:, 2].max() + 0.01)])


def _risen(before: Depth, after: Depth, slack: int) -> Mask:
    """Where the depth is nearer than any was within `slack` pixels, other than by a stray pixel or two."""
    nearest = cv2.erode(np.where(before > 0, before, np.float32(np.inf)), np.ones((2 * slack + 1,) * 2, np.uint8))
    risen = (before > 0) & (after > 0) & (after < nearest - LEAST_RISE)
    return np.asarray(risen & (cv2.boxFilter(risen.astype(np.uint8), -1, (15, 15), normalize=False) >= 5))
