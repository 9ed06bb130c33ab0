"""Finding a table or a bin in a depth frame, near where the cell file has it."""

import math

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from labhand.cell.schema import Cell, Fixture
from labhand.devices.protocols import Frame
from labhand.errors import InputError, LabhandError
from labhand.geometry.arrays import Floats, Ints, Mask, Transform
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
BROAD = 0.04
"""A surface that is wider than a wall by this much is no rim."""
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
    X = _plane(points)
    # The first plane may lean between the table and the floor, which shifts the rim sideways.
    for _ in range(2):
        X = X @ _rim(apply(invert(X), points), fixture)
        inside = apply(invert(X), points)
        X = X @ _plane(inside[_over(inside, fixture, -0.015)])
    return X


def _rim(points: Floats, fixture: Fixture) -> Transform:
    """The bin's place and heading on the plane z = 0."""
    height, half = fixture.size[2], np.array(fixture.size[:2]) / 2 + fixture.wall / 2
    level = points[np.abs(points[:, 2] - height) < max(0.012, 2 * fixture.wall)]
    rim = level[_narrow(level, half, fixture.wall + BROAD)]

    def in_bin(place: Floats, seen: Floats) -> Floats:
        return np.asarray((seen[:, :2] - place[:2]) @ from_xyz_rpy((0, 0, 0), (0, 0, place[2]))[:2, :2])

    def off_rim(place: Floats, seen: Floats) -> Floats:
        return np.asarray((np.abs(in_bin(place, seen)) - half).max(axis=1))

    place = _match_rim(rim, half)
    for reach in np.array([0.018, 0.008, 0.003]) + fixture.wall / 2:
        near = rim[np.abs(off_rim(place, rim)) < reach]
        if len(near) > 6:
            # Only one face of a wall shows, and it would draw the fit to its side.
            top = near[near[:, 2] > np.median(near[:, 2]) - ON_PLANE]
            place = least_squares(off_rim, place, loss="soft_l1", f_scale=fixture.wall / 2, args=(top,)).x
    shown, clear = (
        _walls_seen(in_bin(place, seen[np.abs(off_rim(place, seen)) < 0.008 + fixture.wall / 2]) / half)
        for seen in (level, rim)
    )
    # One wall may run along a neighbour's top. A rim too low to tell from the floor has no clear wall.
    if min(shown[0], clear[1]) < LEAST_RIM:
        raise FixtureNotFoundError(
            f"no rim of its size and height shows within {100 * SEARCH:g} cm of its place; "
            "check its size, which is measured inside, and that all four walls are in view"
        )
    return from_xyz_rpy((*place[:2], 0), (0, 0, place[2]))


def _from_above(points: Floats, half: Floats) -> tuple[Floats, Ints]:
    """A square picture of where these points lie, with room to move and turn the bin, and each one's place in it."""
    middle = int(np.linalg.norm(half) / GRID) + 3 + int(SEARCH / GRID)
    occupied = np.zeros((2 * middle + 1,) * 2, np.float32)
    places = np.clip(np.rint(points[:, 1::-1] / GRID).astype(int) + middle, 0, 2 * middle)
    occupied[*places.T] = 1
    return occupied, places


def _narrow(points: Floats, half: Floats, width: float) -> Mask:
    """The points that belong to no surface this wide, such as a neighbour's top at the height of the rim."""
    occupied, places = _from_above(points, half)
    filled = cv2.morphologyEx(occupied, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    cells = round(width / GRID) | 1
    cores = cv2.erode(filled, np.ones((cells, cells), np.uint8))
    return np.asarray(cv2.dilate(cores, np.ones((cells + 2, cells + 2), np.uint8))[*places.T] == 0)


def _match_rim(rim: Floats, half: Floats) -> Floats:
    """The x, y and heading at which a rectangle covers the most of the rim's points."""
    occupied = _from_above(rim, half)[0]
    middle = len(occupied) // 2
    radius = middle - int(SEARCH / GRID)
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


def _walls_seen(rim: Floats) -> list[float]:
    """The share of each wall, least first. `rim` is in units of the bin's half length and half width."""
    shares = []
    for across, along in (rim.T, rim.T[::-1]):
        for side in (-1, 1):
            stretches = np.histogram(along[side * across > np.abs(along)], 20, (-1, 1))[0]
            shares.append(float(np.mean(stretches > 0)))
    return sorted(shares)
