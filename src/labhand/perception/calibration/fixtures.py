"""Finding a table or a bin in a depth frame, near where the cell file has it."""

import math

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from labhand.cell.schema import Cell, Fixture
from labhand.devices.protocols import Frame
from labhand.errors import InputError, LabhandError
from labhand.geometry.arrays import Floats, Mask, Transform
from labhand.geometry.transforms import apply, from_xyz_rpy, invert, transform
from labhand.perception.segmentation import object_points
from labhand.validation import suggest

SEARCH = 0.15
"""Metres around the pose in the cell file."""
GRID = 0.004
ON_PLANE = 0.003
MAX_TILT = math.radians(10)
LEVEL = math.radians(0.5)
"""A smaller tilt is more likely the camera's calibration than the fixture."""
LEAST_POINTS = 300
LEAST_RIM = 0.4
"""The share of each of a bin's four walls that must show."""


class FixtureNotFoundError(LabhandError):
    """The frame does not show the fixture near its place."""


def locate_fixture(cell: Cell, name: str, frame: Frame) -> Transform:
    """The fixture's pose. Of a box only the top is measured, so it keeps its place along that."""
    if name not in cell.fixtures:
        raise InputError(f"no fixture {name!r}; {suggest(name, cell.fixtures)}")
    fixture = cell.fixtures[name]
    if fixture.shape not in ("box", "bin"):
        raise InputError(f"{name} is a {fixture.shape}; only a box or a bin can be located")
    points = object_points(frame, frame.depth > 0, spacing=GRID / 2)
    if fixture.shape == "box":
        for other in cell.fixtures.values():
            if other.X_world_floor[2, 3] > fixture.X_world_floor[2, 3] - 0.01 and other is not fixture:
                points = points[~_over(apply(invert(other.pose.matrix), points), other, 0.03)]
    points = apply(invert(fixture.X_world_floor), points)
    try:
        if fixture.shape == "bin":
            X_floor_found = _bin(points[_over(points, fixture, SEARCH)], fixture)
        else:
            X_floor_found = _plane(points[_over(points, fixture, 0)])
    except FixtureNotFoundError as error:
        raise FixtureNotFoundError(f"{frame.camera} does not find {name}: {error}") from None
    return fixture.X_world_floor @ X_floor_found @ invert(fixture.X_world_floor) @ fixture.pose.matrix


def _over(points: Floats, fixture: Fixture, margin: float) -> Mask:
    return np.asarray((np.abs(points[:, :2]) < np.array(fixture.size[:2]) / 2 + margin).all(axis=1))


def _plane(points: Floats) -> Transform:
    """The nearly level plane with the most points, as a frame above or below the origin."""
    points = points[np.abs(points[:, 2]) < SEARCH]
    missing = FixtureNotFoundError(f"no flat surface shows within {100 * SEARCH:g} cm of its place; clear the view")
    if len(points) < LEAST_POINTS:
        raise missing
    rng = np.random.default_rng(0)
    points = rng.permutation(points)[:5000]
    terms, heights = np.column_stack([points[:, :2], np.ones(len(points))]), points[:, 2]
    draws = rng.integers(len(points), size=(300, 3))
    planes = (np.linalg.pinv(terms[draws]) @ heights[draws][..., None])[..., 0]
    support = np.abs(planes @ terms.T - heights) < ON_PLANE
    on_plane = support[np.argmax(support.sum(axis=1) * (np.hypot(*planes[:, :2].T) < MAX_TILT))]
    for _ in range(3):
        plane = np.linalg.lstsq(terms[on_plane], heights[on_plane])[0]
        on_plane = np.abs(terms @ plane - heights) < ON_PLANE
    if on_plane.mean() < 0.25 or np.hypot(*plane[:2]) > MAX_TILT:
        raise missing
    if np.hypot(*plane[:2]) < LEVEL:
        return transform(translation=(0, 0, np.median(heights[on_plane])))
    tilt = Rotation.align_vectors([[-plane[0], -plane[1], 1]], [[0, 0, 1]])[0]
    return transform(tilt.as_matrix(), (0, 0, plane[2]))


def _bin(points: Floats, fixture: Fixture) -> Transform:
    """The rim gives the place and the heading, and the floor inside it the height."""
    X_ground = _plane(points)
    points = apply(invert(X_ground), points)
    height, half = fixture.size[2], np.array(fixture.size[:2]) / 2 + fixture.wall / 2
    rim = points[np.abs(points[:, 2] - height) < max(0.012, 2 * fixture.wall), :2]

    def in_bin(place: Floats, xy: Floats) -> Floats:
        return np.asarray((xy - place[:2]) @ from_xyz_rpy((0, 0, 0), (0, 0, place[2]))[:2, :2])

    def off_rim(place: Floats, xy: Floats) -> Floats:
        return np.asarray((np.abs(in_bin(place, xy)) - half).max(axis=1))

    place = _match_rim(rim, half)
    for reach in (0.02, 0.008 + fixture.wall / 2):
        rim = rim[np.abs(off_rim(place, rim)) < reach]
        if len(rim) > 3:
            place = least_squares(off_rim, place, loss="soft_l1", f_scale=fixture.wall / 2, args=(rim,)).x
    if _least_wall_seen(in_bin(place, rim) / half) < LEAST_RIM:
        raise FixtureNotFoundError(
            f"no rim of its size and height shows within {100 * SEARCH:g} cm of its place; "
            "check its size, which is measured inside, and that all four walls are in view"
        )
    X_ground_bin = from_xyz_rpy((*place[:2], 0), (0, 0, place[2]))
    inside = apply(invert(X_ground_bin), points)
    return X_ground @ X_ground_bin @ _plane(inside[_over(inside, fixture, -0.015)])


def _match_rim(rim: Floats, half: Floats) -> Floats:
    """The x, y and heading at which a rectangle covers the most of the rim's points."""
    radius = int(np.linalg.norm(half) / GRID) + 3
    middle = radius + int(SEARCH / GRID)
    occupied = np.zeros((2 * middle + 1,) * 2, np.float32)
    columns, rows = np.clip(np.rint(rim / GRID).astype(int) + middle, 0, 2 * middle).T
    occupied[rows, columns] = 1
    best = (-1.0, np.zeros(3))
    # Of headings that fit equally, as a square bin's do, the least turn wins.
    for heading in sorted(np.radians(np.arange(-90, 90, 2.0)), key=abs):
        corners = cv2.boxPoints(((radius, radius), tuple(2 * half / GRID), math.degrees(heading)))
        outline = np.zeros((2 * radius + 1,) * 2, np.float32)
        cv2.polylines(outline, [np.rint(corners).astype(np.int32)], True, (1.0,), 3)
        _, score, _, (column, row) = cv2.minMaxLoc(cv2.matchTemplate(occupied, outline, cv2.TM_CCORR))
        if score > 1.02 * best[0]:
            best = (score, np.array([(column + radius - middle) * GRID, (row + radius - middle) * GRID, heading]))
    return best[1]


def _least_wall_seen(rim: Floats) -> float:
    """`rim` is in units of the bin's half length and half width."""
    shares = []
    for across, along in (rim.T, rim.T[::-1]):
        for side in (-1, 1):
            stretches = np.histogram(along[side * across > np.abs(along)], 20, (-1, 1))[0]
            shares.append(np.mean(stretches > 0))
    return float(min(shares))
