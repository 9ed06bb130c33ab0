"""Looking into a bin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labhand.cell.schema import BinPickingSettings, Fixture
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Mask, Transform
from labhand.geometry.convex import Hull, RoundedBox
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, invert, transform
from labhand.perception.datum import correction
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import Label, Labels, world_points
from labhand.tasks.rig import Rig
from labhand.tasks.stopwatch import Stopwatch


@dataclass(frozen=True, eq=False)
class View:
    """What is in or on one fixture."""

    name: str
    fixture: Fixture
    frame: Frame
    labels: Labels
    poses: Sequence[PoseEstimate]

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
        return RoundedBox(X_world_floor @ transform(translation=(low + high) / 2), (high - low) / 2).hull


class Eyes:
    def __init__(
        self,
        rig: Rig,
        settings: BinPickingSettings,
        fixtures: Mapping[str, Fixture],
        parts: Mapping[str, Mesh],
        watch: Stopwatch,
    ) -> None:
        self._settings, self._fixtures, self._watch = settings, fixtures, watch
        self._camera, self._segmenter = rig.camera(settings.camera), rig.segmenter()
        self._finder = rig.pose_finder(parts) if parts else None
        self.forget()

    def forget(self) -> None:
        self._X_camera_true: Transform | None = None if self._settings.source_is_datum else np.eye(4)
        self._last: dict[str, Sequence[PoseEstimate]] = {}

    def look(self, name: str, afresh: bool = False) -> View:
        """Parts that lie as they did at the last look are not sought again, unless `afresh`."""
        with self._watch("capture"):
            frame = self._camera.capture()
        with self._watch("segment"):
            if self._X_camera_true is None:
                self._X_camera_true = correction(frame, self._fixtures[self._settings.source])
            frame = replace(frame, X_world_camera=frame.X_world_camera @ self._X_camera_true)
            view = View(name, self._fixtures[name], frame, self._segmenter.segment(frame, name), [])
        with self._watch("pose"):
            if self._finder is not None and not view.is_empty:
                expected = () if afresh else self._last.get(name, ())
                view = replace(view, poses=self._finder.find(frame, view.objects, expected))
            self._last[name] = view.poses
        return view
