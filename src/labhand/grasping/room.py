"""Which of many grasps leave the gripper room, among the cell's fixtures and the measured pile."""

from typing import NamedTuple, Self

import numpy as np

from labhand.cell.model import CellModel
from labhand.geometry.arrays import Floats, Ints, Mask
from labhand.geometry.convex import hull_distance
from labhand.geometry.kernels import Vector, dot, kernel, minus, moved, origin, read, subkernel, turned_back, write
from labhand.grasping.fingers import Envelope, distance_to_sweep
from labhand.grasping.grasp import ALIKE_COSINE, ALIKE_DISTANCE, NO_POSE, Grasp, least_widths
from labhand.motion.jaws import Jaws
from labhand.motion.kinematics import Kinematics

ROOMY = 0.005
"""Clearance from the rest of the pile beyond which more does not help."""
LEAST_ROOM = 0.0008
TIGHT_OPENING = 0.55
"""What a grasp keeps of its score if the fingers cannot open as far as they would like."""
FAR_WORSE = 0.4
"""Once two are free, grasps with less than this share of the best one's score are not tried."""
REFUSALS_KEPT = 2
SWEEP = 0.15
_CUBE = 0.012
_CUBE_RADIUS = _CUBE * 3**0.5 / 2
_FIXTURE, _NEIGHBOUR = -1.0, -2.0


class Candidates(NamedTuple):
    X_world_tcp: Floats
    widths: Floats
    scores: Floats
    openings: Ints
    """Each row has the envelope's openings to try in turn; -1 for one that would hit the part itself."""

    def rows(self, rows: Ints) -> "Candidates":
        return Candidates(self.X_world_tcp[rows], self.widths[rows], self.scores[rows], self.openings[rows])


class Cloud(NamedTuple):
    """Points, sorted into cubes so that most can be ruled out together."""

    points: Floats
    centres: Floats
    starts: Ints
    order: Ints

    @classmethod
    def of(cls, points: Floats) -> Self:
        cubes = np.floor(points / _CUBE).astype(np.int64)
        keys = cubes @ (1, 1 << 20, 1 << 40)
        order = np.argsort(keys)
        starts = np.unique(keys[order], return_index=True)[1]
        return cls(points[order], (cubes[order[starts]] + 0.5) * _CUBE, np.append(starts, len(points)), order)

    def only(self, kept: Mask) -> "Cloud":
        """`kept` goes by the points as they were given. This spares sorting a whole pile again for each part."""
        rows = np.flatnonzero(kept[self.order])
        starts = np.searchsorted(rows, self.starts)
        filled = np.diff(starts) > 0
        starts = np.append(starts[:-1][filled], len(rows))
        return Cloud(self.points.take(rows, axis=0), self.centres[filled], starts, self.order[rows])


class _Hand(NamedTuple):
    widths: Floats
    pad: Floats
    boxes: Floats
    corners: Floats


class Room:
    def __init__(self, model: CellModel, arm: str) -> None:
        kinematics = Kinematics(model)
        self.envelope = envelope = Envelope(Jaws(kinematics, model.arms[arm]))
        self._suction = model.arms[arm].suction
        self.clearance = model.cell.clearance + 0.0002
        poses = kinematics.poses(model.home)
        self._fixtures = np.array(
            [shape.moved(poses[name]).corners for name in model.cell.fixtures for shape in model.links[name].shapes]
        ).reshape(-1, 8, 3)
        self._extents = np.stack([self._fixtures.min(axis=1), self._fixtures.max(axis=1)], axis=1)
        self._hand = _Hand(envelope.openings, envelope.jaws.pad_half_size, envelope.boxes, envelope.corners)

    def warm_up(self) -> None:
        none = Candidates(np.zeros((0, 4, 4)), np.zeros(0), np.zeros(0), np.zeros((0, 2), int))
        self.sift(none, Cloud.of(np.zeros((0, 3))), 1)

    def floor_under(self, point: Floats) -> float:
        low, high = self._extents[:, 0], self._extents[:, 1]
        under = ((low[:, :2] < point[:2]) & (point[:2] < high[:, :2])).all(axis=1) & (high[:, 2] < point[2] + 0.003)
        return float(high[under, 2].max(initial=-np.inf))

    def shortfall(self, X_world_tcp: Floats, widths: Floats, floor: float, pose_index: int = NO_POSE) -> Floats:
        """How far back along its approach each grasp would have to be to stay off a floor at this height."""
        envelope, down = self.envelope, -X_world_tcp[:, 2, :3]
        ends = envelope.openings_for(widths)[:, 0], envelope.squeezed(least_widths(widths, pose_index))
        lowest = X_world_tcp[:, 2, 3] - np.maximum(*(envelope.reach(openings, down) for openings in ends))
        return np.asarray(np.maximum(floor + self.clearance + 1e-4 - lowest, 0) / down[:, 2])

    def sift(self, candidates: Candidates, others: Cloud, most: int, pose_index: int = NO_POSE) -> list[Grasp]:
        """Up to `most` unlike grasps that stay clear of the points `others`, and the best of those that do not."""
        X_world_tcp, widths, scores, openings = candidates.rows(np.argsort(-candidates.scores))
        squeezed = self.envelope.squeezed(least_widths(widths, pose_index))
        cell = self._fixtures, self._extents, self.clearance
        room, tries = _sift(X_world_tcp, scores, openings, squeezed, self._hand, *cell, others, most)

        def grasp(i: np.intp, share: float, refusal: str = "") -> Grasp:
            opening = 0.0 if self._suction else float(self.envelope.openings[openings[i, tries[i]]])
            return Grasp(X_world_tcp[i], float(widths[i]), opening, float(scores[i] * share), pose_index, refusal)

        grasps = [grasp(i, (0.2 + 0.8 * room[i] / ROOMY) * TIGHT_OPENING ** tries[i]) for i in np.flatnonzero(room > 0)]
        for refusal, code in (("fixture", _FIXTURE), ("neighbour", _NEIGHBOUR)):
            grasps += [grasp(i, 1, refusal) for i in np.flatnonzero(room == code)[:REFUSALS_KEPT]]
        return grasps


@kernel
def _sift(
    X_world_tcps: Floats,
    scores: Floats,
    openings: Ints,
    squeezed: Ints,
    hand: _Hand,
    fixtures: Floats,
    extents: Floats,
    clearance: float,
    others: Cloud,
    most: int,
) -> tuple[Floats, Ints]:
    """Each grasp's distance from `others`, or what blocks it, or 0 if it was passed over; and the opening to use."""
    room, tries = np.zeros(len(openings)), np.zeros(len(openings), np.int64)
    kept, count = np.empty(most, np.int64), 0
    swept, reach, cubes = np.empty((16, 3)), np.empty((2, 3)), np.arange(len(others.centres))
    for grasp in range(len(openings)):
        if count > 1 and scores[grasp] < FAR_WORSE * scores[kept[0]]:
            break
        X, known = X_world_tcps[grasp], False
        for i in range(count):
            known |= _alike(X, X_world_tcps[kept[i]])
        if known:
            continue
        for attempt in range(openings.shape[1]):
            opening = openings[grasp, attempt]
            if opening < 0 or room[grasp] > 0.002:
                continue
            between_pads = hand.pad[0], hand.widths[opening] / 2, hand.pad[1]
            least = _least_room(X, hand.boxes[opening], between_pads, others, cubes)
            if least < LEAST_ROOM:
                least = _NEIGHBOUR
            elif _hits(
                X, hand.corners[opening], hand.corners[squeezed[grasp]], fixtures, extents, clearance, swept, reach
            ):
                least = _FIXTURE
            if room[grasp] == 0 or least > max(room[grasp], 0.0) + 0.0007:
                room[grasp], tries[grasp] = least, attempt
        if room[grasp] > 0:
            kept[count] = grasp
            count += 1
            if count == most:
                break
    return room, tries


@subkernel
def _alike(X: Floats, Y: Floats) -> bool:
    apart = minus(origin(X), origin(Y))
    closing, approach = dot(_axis(X, 1), _axis(Y, 1)), dot(_axis(X, 2), _axis(Y, 2))
    return dot(apart, apart) < ALIKE_DISTANCE**2 and min(abs(closing), approach) > ALIKE_COSINE


@subkernel
def _axis(X: Floats, column: int) -> Vector:
    return X[0, column], X[1, column], X[2, column]


@subkernel
def _least_room(X: Floats, boxes: Floats, between_pads: Vector, others: Cloud, cubes: Ints) -> float:
    least = ROOMY
    for turn in range(len(cubes)):
        cube = cubes[turn]
        if _distance(X, boxes, between_pads, read(others.centres, cube, 0)) > least + _CUBE_RADIUS:
            continue
        for i in range(others.starts[cube], others.starts[cube + 1]):
            least = min(least, _distance(X, boxes, between_pads, read(others.points, i, 0)))
        if least < LEAST_ROOM:
            # What blocks one grasp blocks many, so it moves to the front.
            cubes[turn], cubes[turn // 8] = cubes[turn // 8], cube
            break
    return least


@subkernel
def _distance(X: Floats, boxes: Floats, between_pads: Vector, point: Vector) -> float:
    x, y, z = turned_back(X, minus(point, origin(X)))
    squeezed = max(abs(x) - between_pads[0], abs(y) - between_pads[1], z - between_pads[2])
    return min(squeezed, distance_to_sweep(boxes, (x, y, z)))


@subkernel
def _hits(
    X: Floats,
    opened: Floats,
    closed: Floats,
    fixtures: Floats,
    extents: Floats,
    clearance: float,
    swept: Floats,
    reach: Floats,
) -> bool:
    """On the way in, or as the fingers close, since some lengthen as they do."""
    for shape in range(len(opened) - 1, -1, -1):
        for closing in (False, True):
            for corner in range(8):
                x, y, z = read(opened[shape], corner, 0)
                write(swept, corner, 0, moved(X, (x, y, z)))
                write(swept, 8 + corner, 0, moved(X, read(closed[shape], corner, 0) if closing else (x, y, z - SWEEP)))
            _bound(swept, clearance, reach)
            for i in range(len(fixtures)):
                if _overlap(reach, extents[i]) and hull_distance(swept, fixtures[i], clearance) < clearance:
                    return True
    return False


@subkernel
def _bound(points: Floats, margin: float, bounds: Floats) -> None:
    for axis in range(3):
        bounds[0, axis], bounds[1, axis] = np.inf, -np.inf
        for i in range(len(points)):
            bounds[0, axis] = min(bounds[0, axis], points[i, axis] - margin)
            bounds[1, axis] = max(bounds[1, axis], points[i, axis] + margin)


@subkernel
def _overlap(a: Floats, b: Floats) -> bool:
    gap = max(a[0, 0] - b[1, 0], a[0, 1] - b[1, 1], a[0, 2] - b[1, 2])
    return bool(max(gap, b[0, 0] - a[1, 0], b[0, 1] - a[1, 1], b[0, 2] - a[1, 2]) <= 0)
