"""Looking for the base and the pieces, and measuring the one against the other."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.schema import Area, Fixture, InsertionSettings
from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Mask, Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, invert, transform
from labhand.perception.locating import Location
from labhand.perception.pose import PoseEstimate
from labhand.perception.segmentation import object_points
from labhand.tasks.insertion.kit import Kit, Piece
from labhand.tasks.insertion.second_look import half_turns
from labhand.tasks.rig import Rig
from labhand.tasks.stopwatch import Stopwatch

CONVINCING = 0.5
CERTAIN = 0.72
"""A peg on the table must score this much: one that is found the wrong way up still scores above half."""
CLEAR_LEAD = 0.1
"""By which a lying peg must outscore itself turned round."""
ASSEMBLY_SPREAD = 0.05
"""How much further than one peg the pieces of an assembly may lie from the middle of the peg area."""
CLUTTER_REACH, CLUTTER_HEIGHTS = 0.08, (0.02, 0.2)
OWN_SURFACE = 0.02
"""Measured points this near a piece's box belong to it."""


@dataclass(frozen=True, eq=False)
class View:
    frame: Frame
    found: Mapping[str, Location]

    @property
    def poses(self) -> list[PoseEstimate]:
        return [at.seen_in(self.frame, part) for part, at in self.found.items()]


def where_to_look(settings: InsertionSettings, kit: Kit, part: str) -> tuple[Floats, bool]:
    """The area in which a part of the kit rests at the start, and whether it stands upright."""
    if part == kit.base_name:
        return _bounds(settings.board_area), True
    return _bounds(settings.peg_area, ASSEMBLY_SPREAD * kit.is_assembly), kit.is_assembly


class Eyes:
    def __init__(
        self, rig: Rig, settings: InsertionSettings, table: Fixture, parts: Mapping[str, Mesh], watch: Stopwatch
    ) -> None:
        self._settings, self._parts, self._watch, self._X_world_table = settings, parts, watch, table.X_world_floor
        self._locator = rig.locator(parts)
        self._wrist, self._side = rig.camera(settings.wrist_camera), rig.camera(settings.side_camera)

    def find(self, kit: Kit, part: str) -> View:
        """The base with the side camera, or a piece with the wrist camera."""
        with self._watch("look"):
            frame = (self._side if part == kit.base_name else self._wrist).capture()
            area, upright = where_to_look(self._settings, kit, part)
            return View(frame, {part: self._locator.find(frame, part, self._settings.table, area, upright)})

    def capture(self) -> Frame:
        with self._watch("look"):
            return self._wrist.capture()

    def refine(self, frame: Frame, X_world_parts: Mapping[str, Transform]) -> View:
        with self._watch("look"):
            return View(frame, {part: self._locator.refine(frame, part, X) for part, X in X_world_parts.items()})

    def may_be_reversed(self, view: View, part: str) -> bool:
        peg = view.found[part]
        if peg.score < CERTAIN or peg.X_world_part[2, 2] > 0.5:
            return False
        with self._watch("look"):
            guesses = [peg.X_world_part, *half_turns(self._parts[part], peg.X_world_part)]
            own, *reversed_ = (self._locator.refine(view.frame, part, guess).score for guess in guesses)
        return max(reversed_, default=0.0) > own - CLEAR_LEAD

    def clutter(self, view: View, kit: Kit, part: str) -> Floats:
        """What else stands in and around the peg area."""
        with self._watch("look"):
            every_third = np.zeros(view.frame.depth.shape, bool)
            every_third[::3, ::3] = True
            points = object_points(view.frame, every_third, spacing=0.006)
            area, vertices = where_to_look(self._settings, kit, part)[0], self._parts[part].vertices
            nearby = _within(points[:, :2], area[:2], area[2:], CLUTTER_REACH)
            standing = _within(apply(invert(self._X_world_table), points)[:, 2:], *CLUTTER_HEIGHTS)
            own = apply(invert(view.found[part].X_world_part), points)
            itself = _within(own, vertices.min(axis=0), vertices.max(axis=0), OWN_SURFACE)
            return np.asarray(points[nearby & standing & ~itself])

    def levelling(self, frame: Frame, X_world_base: Transform) -> Transform:
        """What corrects the poses in a frame. The base lies flat, so any tilt or lift is the calibration's."""
        eye, up = frame.X_world_camera[:3, 3], self._X_world_table[:3, 2]
        turn = Rotation.align_vectors(up, X_world_base[:3, 2])[0].as_matrix()
        correction = transform(turn, eye - turn @ eye)
        correction[:3, 3] -= up * (invert(self._X_world_table) @ correction @ X_world_base)[2, 3]
        return correction


def seen_free_to(view: View, base: str, piece: Piece) -> float:
    """The least height above the piece's seat that the camera sees down to, under the piece's foot."""
    frame = view.frame
    X_camera_seat = view.found[base].seen_in(frame, base).X_camera_part @ piece.X_base_seat
    points = apply(invert(X_camera_seat), frame.intrinsics.unproject(frame.depth)[frame.depth > 0][::3])
    foot = np.reshape(piece.solid.layers[0].section.offset(piece.clearance + 0.001).bounds(), (2, 2))
    heights = np.sort(points[_within(points[:, :2], foot[0], foot[1]), 2])
    # The very lowest points are noise.
    return float(heights[10]) if len(heights) > 10 else math.inf


def _bounds(area: Area, extra: float = 0.0) -> Floats:
    half = np.array(area.size) / 2 + extra
    return np.concatenate([area.centre - half, area.centre + half])


def _within(points: Floats, low: Floats | float, high: Floats | float, margin: float = 0.0) -> Mask:
    return np.asarray(((low - margin < points) & (points < high + margin)).all(axis=1))
