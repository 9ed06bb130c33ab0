"""Getting a part from the way it lies to the way it is wanted: by one grasp, or by setting it down in between.

A way of lying is the direction, in the part's frame, that points down.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from labhand.cache import cached_arrays
from labhand.geometry.arrays import Floats, Ints, Transform
from labhand.geometry.mesh import Mesh, extreme_points, sphere_directions
from labhand.geometry.resting import balance_point, resting_poses
from labhand.grasping.fingers import FINGER_CLEARANCES, OPENING_STEP, Envelope
from labhand.grasping.known.antipodal import grasps_on
from labhand.perception.pose import PartModel

TRAY_TILT = math.radians(52)
STAND_TILT = math.radians(63)
PICK_TILT = math.radians(56)
LEAST_RAISED = -0.0005
"""How far above the part's lowest point the gripper must end; a part is let go a little above the surface."""
DIRECTIONS = 400
HOPELESS = 5.0


class Reorienter:
    def __init__(self, mesh: Mesh, envelope: Envelope, X_table_part: Transform) -> None:
        self._mesh, self._envelope = mesh, envelope
        self.outline = np.unique(extreme_points(mesh.vertices, 600), axis=0)
        self.X_table_parts = X_table_part @ PartModel.of(mesh).part_symmetries
        """The wanted pose, and all that look like it."""
        stored = cached_arrays(
            "reorienting-4", [mesh.vertices, mesh.faces, envelope.boxes, X_table_part], self._compute
        )
        self.costs: Floats = stored["costs"]
        """About how many regrasps each of the part's grasps leads to."""
        self._downs, self._down_costs, self._falls = stored["downs"], stored["down_costs"], stored["falls"]
        self._next_approaches = stored["next_approaches"]

    def placements(self, X_part_tcp: Transform, opening: float) -> Floats:
        """Each `X_table_part` in which this grasp can leave the part as it is wanted, the most upright hand first."""
        downs = -self.X_table_parts[:, 2, :3]
        tilts = self._tilts(X_part_tcp[None], self._envelope.index_of(np.array([opening])), downs, TRAY_TILT)[0]
        return self.X_table_parts[np.argsort(tilts, kind="stable")[: np.isfinite(tilts).sum()]]

    def ways_down(self, X_part_tcp: Transform, opening: float, tried: Sequence[Floats] = ()) -> Floats:
        """How this grasp can set the part down, those ways first after which the least remains to be done.

        Each comes with the direction from which the part, once it has settled, is best grasped next. A way that has
        been `tried` on this part did not end as expected, and goes further back.
        """
        tilts = self._tilts(X_part_tcp[None], self._envelope.index_of(np.array([opening])), self._downs, STAND_TILT)[0]
        repeats = (self._downs @ np.reshape(tried, (-1, 3)).T > math.cos(math.radians(20))).sum(axis=1)
        costs = self._down_costs + _effort(tilts) + _onto_fingers(X_part_tcp[None], self._falls)[0] + repeats
        return np.stack([self._downs, self._next_approaches], axis=1)[np.argsort(costs)[: np.isfinite(tilts).sum()]]

    def _tilts(
        self, X_part_tcp: Floats, openings: Ints, downs: Floats, most: float, spare: Floats | float = 0.0
    ) -> Floats:
        """The lean of the hand for each grasp and way of lying; infinite where it leans more or meets the table."""
        upright = X_part_tcp[:, :3, 2] @ downs.T
        closed = self._envelope.index_of(self._envelope.openings[openings] - 2 * FINGER_CLEARANCES[0] - OPENING_STEP)
        tilts = np.full(upright.shape, np.inf)
        positions = X_part_tcp[:, :3, 3] - np.reshape(spare, (-1, 1)) * X_part_tcp[:, :3, 2]
        for column, (down, bottom) in enumerate(zip(downs, (self.outline @ downs.T).max(axis=0), strict=True)):
            rows = np.flatnonzero(upright[:, column] > math.cos(most))
            along = down @ X_part_tcp[rows, :3, :3]
            reach = np.maximum(*(self._envelope.reach(widths[rows], along) for widths in (openings, closed)))
            lowest = positions[rows] @ down + reach
            rows = rows[bottom - lowest > LEAST_RAISED]
            tilts[rows, column] = np.arccos(np.minimum(upright[rows, column], 1))
        return tilts

    def _compute(self) -> dict[str, NDArray[Any]]:
        grasps, centre = grasps_on(self._mesh, self._envelope), balance_point(self._mesh)
        stable = np.array([-X[2, :3] for X in resting_poses(self._mesh.vertices, centre)])
        downs = np.vstack([stable, sphere_directions(DIRECTIONS)])
        landings = _landings(self.outline - centre, stable, downs)
        falls = np.cross(downs, stable[landings])
        # A part is never let go quite as planned, so a way down is only as good as those around it.
        around = downs @ downs.T > math.cos(math.radians(14))

        held = grasps.X_part_tcp, self._envelope.openings_for(grasps.widths)[:, 0]
        wanted = np.unique(-self.X_table_parts[:, 2, :3].round(3), axis=0)
        direct = _effort(self._tilts(*held, wanted, TRAY_TILT, grasps.spare / 2).min(axis=1))
        setting = _effort(self._tilts(*held, downs, STAND_TILT, grasps.spare / 2)) + _onto_fingers(held[0], falls)
        picking = _effort(self._tilts(*held, stable, PICK_TILT, grasps.spare - 0.002))
        picking += 0.6 * (1 - grasps.qualities[:, None] / grasps.qualities.max())
        costs = np.minimum(direct, HOPELESS)
        for _ in range(4):
            remaining = np.minimum((picking + costs[:, None]).min(axis=0), HOPELESS)
            down_costs = around @ remaining[landings] / around.sum(axis=1) + 0.5 * np.linalg.norm(falls, axis=1)
            costs = np.minimum(costs, 1 + (setting + down_costs).min(axis=1))
        approaches = grasps.X_part_tcp[(picking + costs[:, None]).argmin(axis=0)[landings], :3, 2]
        ways = {"downs": downs, "down_costs": down_costs, "falls": falls}
        return {"costs": costs, **ways, "next_approaches": Rotation.from_rotvec(-falls).apply(approaches)}


def _effort(tilts: Floats) -> Floats:
    """In regrasps: a leaning hand is slower, and reaches less."""
    return 0.25 * tilts**2


def _onto_fingers(X_part_tcp: Floats, falls: Floats) -> Floats:
    """In regrasps: a part topples freely only about the axis of the pinch. `falls` are turns, as vectors."""
    return np.asarray(4 * np.sqrt(np.maximum((falls**2).sum(axis=1) - (X_part_tcp[:, :3, 1] @ falls.T) ** 2, 0)))


def _landings(points: Floats, stable: Floats, downs: Floats) -> Ints:
    """On which of the `stable` faces a body about the origin ends from each of `downs`, if it topples slowly."""
    directions = np.vstack([stable, sphere_directions(4000)])
    heights, tree = (points @ directions.T).max(axis=0), KDTree(directions)
    neighbours = tree.query(directions, 9)[1]
    lower = neighbours[np.arange(len(directions)), heights[neighbours].argmin(axis=1)]
    for _ in range(8):
        lower = lower[lower]
    return np.asarray((directions[lower[tree.query(downs)[1]]] @ stable.T).argmax(axis=1))
