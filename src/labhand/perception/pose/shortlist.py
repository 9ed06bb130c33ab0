"""Which of many rough poses deserve a closer look."""

import numpy as np

from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.kernels import dot, kernel, minus, origin

SAME_TURN = 1 + 2 * np.cos(np.radians(15))
CELL_PIXELS = 4


@kernel
def shortlist(
    order: Ints,
    poses: Floats,
    matches: Ints,
    symmetries: Floats,
    shape: tuple[int, int],
    apart: float,
    rivals: int,
    most: int,
) -> Ints:
    """The first `most` poses in `order` that differ from each other, and at most about `rivals` for any one place.

    Without the limit on rivals, variations of the plainest instances would crowd out the half-hidden ones.
    """
    height, width = shape
    claims = np.zeros((height // CELL_PIXELS + 1, width // CELL_PIXELS + 1), np.int32)
    last_claimant = np.full(claims.shape, -1, np.int32)
    kept = np.empty(most, np.int64)
    count = 0
    for index in order:
        open_cells = matched = 0
        for pixel in matches[index]:
            if pixel >= 0:
                matched += 1
                open_cells += claims[pixel // width // CELL_PIXELS, pixel % width // CELL_PIXELS] < rivals
        new = open_cells > 0.4 * matched
        for other in kept[: count if new else 0]:
            offset = minus(origin(poses[index]), origin(poses[other]))
            if new and dot(offset, offset) < apart * apart:
                for symmetry in range(len(symmetries)):
                    trace = 0.0
                    for i in range(3):
                        for j in range(3):
                            for k in range(3):
                                trace += poses[index, i, j] * poses[other, i, k] * symmetries[symmetry, k, j]
                    new = new and trace < SAME_TURN
        if new:
            kept[count] = index
            count += 1
            if count == most:
                break
            for pixel in matches[index]:
                cell = pixel // width // CELL_PIXELS, pixel % width // CELL_PIXELS
                if pixel >= 0 and last_claimant[cell] != index:
                    claims[cell] += 1
                    last_claimant[cell] = index
    return kept[:count]
