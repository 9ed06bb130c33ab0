"""The ChArUco board: printing it, and finding it in a picture."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.convex import Hull, RoundedBox
from labhand.geometry.transforms import apply, from_xyz_rotvec

COLUMNS, ROWS = 7, 5
DEFAULT_SQUARE = 0.035
"""The board then fits both A4 and Letter."""
PAPERS = {"a4": (0.297, 0.21), "letter": (0.2794, 0.2159), "a3": (0.42, 0.297)}
PIXELS_PER_METRE = 20_000
LEAST_MARGIN = 0.015
LEAST_CORNERS = 12
MAX_REPROJECTION_ERROR = 1.5
"""Pixels."""


@dataclass(frozen=True)
class Board:
    """Its frame is at its centre: x to the right, y down and z into the paper, as a camera's that faces it."""

    square: float = DEFAULT_SQUARE

    def __post_init__(self) -> None:
        if not 0.005 <= self.square <= 0.2:
            raise InputError(f"a square's edge is in metres, from 0.005 to 0.2, not {self.square:g}")

    @property
    def size(self) -> Floats:
        return np.array([COLUMNS * self.square, ROWS * self.square])

    @property
    def outline(self) -> Floats:
        return np.asarray([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]] * np.append(self.size / 2, 0))

    def hull(self, X_frame_board: Transform, margin: float) -> Hull:
        return RoundedBox(X_frame_board, np.append(self.size / 2, 0) + margin).hull

    @cached_property
    def _pattern(self) -> cv2.aruco.CharucoBoard:
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        return cv2.aruco.CharucoBoard((COLUMNS, ROWS), self.square, 0.75 * self.square, markers)

    def page(self, paper: str = "a4") -> Image.Image:
        """With the board at its centre, at PIXELS_PER_METRE."""
        if (self.size + 2 * LEAST_MARGIN > PAPERS[paper]).any():
            raise InputError(f"squares of {1000 * self.square:g} mm do not fit on {paper}; choose larger paper")
        page = Image.new("L", _pixels(np.array(PAPERS[paper])), 255)
        pattern = Image.fromarray(self._pattern.generateImage(_pixels(self.size)))
        left, top = (page.width - pattern.width) // 2, (page.height - pattern.height) // 2
        page.paste(pattern, (left, top))
        caption = (
            f"labhand ChArUco {COLUMNS} x {ROWS}, DICT_4X4_50, {1000 * self.square:g} mm squares. Print at 100%: "
            f"the pattern must measure {1000 * self.size[0]:g} x {1000 * self.size[1]:g} mm."
        )
        ImageDraw.Draw(page).text((left, top + pattern.height + 120), caption, 0, ImageFont.load_default(64))
        return page.convert("1", dither=Image.Dither.NONE)

    def find(self, rgb: Picture, lens: Intrinsics) -> Transform | None:
        """`X_camera_board`, if enough of it shows sharply."""
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        corners, ids, _, _ = cv2.aruco.CharucoDetector(self._pattern).detectBoard(grey)
        if ids is None or len(ids) < LEAST_CORNERS:
            return None
        points = np.array(self._pattern.getChessboardCorners(), dtype=float)[ids.ravel().astype(int)] + self.outline[0]
        pixels = np.reshape(corners, (-1, 2)).astype(float)
        X_camera_board = planar_pose(points, pixels, lens)
        error = np.linalg.norm(lens.project(apply(X_camera_board, points)) - pixels, axis=1)
        return X_camera_board if np.sqrt(np.mean(error**2)) < MAX_REPROJECTION_ERROR else None

    def fits(self, X_camera_board: Transform, lens: Intrinsics) -> bool:
        pixels = lens.project(apply(X_camera_board, self.outline))
        return bool(((pixels > 5) & (pixels < (lens.width - 5, lens.height - 5))).all())


def planar_pose(points: Floats, pixels: Floats, lens: Intrinsics) -> Transform:
    K = lens.matrix
    _, turn, shift = cv2.solvePnP(points, pixels, K, np.zeros(5), flags=cv2.SOLVEPNP_SQPNP)
    turn, shift = cv2.solvePnPRefineLM(points, pixels, K, np.zeros(5), turn, shift)
    return from_xyz_rotvec(shift.ravel(), turn.ravel())


def _pixels(size: Floats) -> tuple[int, int]:
    return round(size[0] * PIXELS_PER_METRE), round(size[1] * PIXELS_PER_METRE)
