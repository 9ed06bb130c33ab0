"""Looking at cloth, on the table or in the grippers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labhand.cell.model import CellModel
from labhand.cell.schema import ClothUnfoldingSettings
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Mask
from labhand.perception.cloth import ClothSegmenter, cloth_points, has_moved, shows_cloth
from labhand.perception.segmentation import Label
from labhand.tasks.rig import Rig
from labhand.tasks.robot import Robot
from labhand.tasks.stopwatch import Stopwatch

SETTLING_PAUSES = (3.5, *[0.65] * 17)
"""Half a swing apart, for the 15 s that the organisers wait at most."""
NEAR_GRIPPER, FEW_POINTS = 0.09, 20


@dataclass(frozen=True, eq=False)
class View:
    frame: Frame
    mask: Mask

    @cached_property
    def points(self) -> Floats:
        return cloth_points(self.frame, self.mask)

    def tcp_of(self, robot: Robot) -> Floats:
        return robot.X_world_tcp(self.frame.joints)[:3, 3]

    def is_held_by(self, robot: Robot) -> bool:
        """By sight: the gripper's own width cannot tell a layer of cloth from none."""
        near = np.linalg.norm(self.points - self.tcp_of(robot), axis=1) < NEAR_GRIPPER
        return shows_cloth(self.frame, self.mask) and bool(near.sum() > FEW_POINTS)


class Eyes:
    def __init__(self, rig: Rig, settings: ClothUnfoldingSettings, model: CellModel, watch: Stopwatch) -> None:
        self._camera, self._clock, self._watch, self._table = (
            rig.camera(settings.camera),
            rig.clock,
            watch,
            settings.table,
        )
        self._pile_segmenter, self._segmenter = rig.segmenter(), ClothSegmenter(model, settings.table)

    def look_at_table(self) -> View:
        frame = self._capture()
        with self._watch("segment"):
            return View(frame, self._pile_segmenter.segment(frame, self._table) == Label.OBJECT)

    def look(self, *holders: Robot) -> View:
        frame = self._capture()
        with self._watch("segment"):
            return View(frame, self._segmenter.segment(frame, [robot.name for robot in holders]))

    def look_when_still(self, holder: Robot) -> View:
        last = None
        for pause in SETTLING_PAUSES:
            with self._watch("settle"):
                self._clock.sleep(pause)
            view = self.look(holder)
            if last and not has_moved(last.mask, view.mask):
                break
            last = view
        return view

    def _capture(self) -> Frame:
        with self._watch("look"):
            return self._camera.capture()
