"""The room that a gripper needs on its way to a grasp."""

import numpy as np

from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.kernels import Vector, subkernel
from labhand.motion.jaws import Jaws

FINGER_CLEARANCES = (0.006, 0.003)
"""How far each pad opens beyond the part, for the errors of pose and calibration: by choice, and in a tight place."""
OPENING_STEP = 0.002


class Envelope:
    """The gripper's shapes as boxes along the TCP's axes, for openings in steps of `OPENING_STEP`."""

    def __init__(self, jaws: Jaws) -> None:
        self.jaws = jaws
        self.openings = np.append(np.arange(0, jaws.max_width - 1e-6, OPENING_STEP), jaws.max_width)
        shapes = [jaws.shapes(opening) for opening in self.openings]
        self.corners = np.array([[shape.corners for shape in row] for row in shapes])
        """Opening × shape × corner × 3."""
        self.boxes = np.concatenate([self.corners.min(axis=2), self.corners.max(axis=2)], axis=2)
        """Opening × shape × (lowest x, y, z, highest x, y, z)."""
        self.widest = jaws.max_width - 2 * FINGER_CLEARANCES[-1]
        """Of the parts that it can take."""
        self._squeezed = self.index_of(np.array([jaws.squeeze_to(width) for width in self.openings]) - OPENING_STEP / 2)

    def index_of(self, openings: Floats) -> Ints:
        return np.minimum(np.searchsorted(self.openings, openings - 1e-6), len(self.openings) - 1)

    def openings_for(self, widths: Floats) -> Ints:
        """For each width, the index of the opening that gives each of `FINGER_CLEARANCES`."""
        return self.index_of(widths[:, None] + 2 * np.array(FINGER_CLEARANCES))

    def squeezed(self, widths: Floats) -> Ints:
        """The index of the opening at which the fingers end if they miss a part of each width."""
        return self._squeezed[self.index_of(widths - OPENING_STEP / 2)]

    def reach(self, openings: Ints, directions: Floats) -> Floats:
        """How far the gripper extends from the TCP, at each opening, along a direction in the TCP's frame."""
        boxes, along = self.boxes[openings], directions[:, None]
        return np.asarray(np.maximum(boxes[..., :3] * along, boxes[..., 3:] * along).sum(axis=2).max(axis=1))


@subkernel
def distance_to_sweep(boxes: Floats, point: Vector) -> float:
    """From a point to the space that the boxes pass through as they approach along z, by the largest coordinate."""
    least = np.inf
    for i in range(len(boxes)):
        across = max(boxes[i, 0] - point[0], point[0] - boxes[i, 3], boxes[i, 1] - point[1], point[1] - boxes[i, 4])
        least = min(least, max(across, point[2] - boxes[i, 5]))
    return least
