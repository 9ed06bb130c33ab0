"""How a peg is held when a trial begins with it in the hand."""

import numpy as np

from labhand.errors import InputError
from labhand.geometry.arrays import Transform
from labhand.grasping.known.prismatic import Hold, holds_on
from labhand.motion.jaws import Jaws
from labhand.tasks.insertion.kit import Piece

START_HEIGHT = 0.2
"""Of the peg's tip above the table."""


def starting_hold(piece: Piece, jaws: Jaws) -> tuple[Hold, Transform]:
    """The best grasp from straight above, and the seat that turns the gripper least from the board's x axis."""
    holds = [hold for hold in holds_on(piece.solid, jaws) if hold.pitch == 0]
    if not holds:
        raise InputError(f"the top of {piece.name} has no opposite sides that fit between the fingers")
    pairs = [(hold, seat) for hold in holds[:2] for seat in piece.seats]
    return max(pairs, key=lambda pair: float(np.round((pair[1] @ pair[0].X_part_tcp)[:2, 0] @ (1, 0.1), 4)))
