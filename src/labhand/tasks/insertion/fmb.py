"""The pegs and boards of the Functional Manipulation Benchmark (Luo, Xu et al., 2024), from their dimensions.

Outlines are drawn in millimetres at the medium size, as seen from above with the tip down.
"""

import math
from functools import cache

import numpy as np
from manifold3d import CrossSection

from labhand.errors import InputError
from labhand.geometry.prisms import TOLERANCE, Layer, Solid
from labhand.geometry.transforms import transform
from labhand.tasks.insertion.kit import Kit, Piece
from labhand.validation import suggest

CLEARANCE = 0.0015
BOARD_SIDE, BOARD_HEIGHT = 0.23, 0.05
LENGTHS = {"short": 0.1, "long": 0.15}
SIZES = ("S", "M", "L")
_SINGLE, _FORKED = (0.8043, 1, 1.2353), (0.7576, 1, 1.2)
# For each shape: its scale at each size, and the centre of its holes on each size's board.
_SHAPES = {
    "rectangle": (_SINGLE, [(68.91, 65.47), (66.26, 70.31), (72.11, 77.23)]),
    "circle": (_SINGLE, [(-7.03, -2.47), (-7.8, 4.2), (-3.35, 4.9)]),
    "oval": (_SINGLE, [(-6.43, 66.3), (-4.9, 70.39), (1.06, 77.87)]),
    "hexagon": (_SINGLE, [(-74.11, -71.35), (-73.29, -68.15), (-71.36, -71.12)]),
    "arch": (_SINGLE, [(67.97, -71.53), (67.15, -73.19), (71.65, -78.11)]),
    "squarecircle": (_FORKED, [(-72, 67.8), (-72.65, 71.38), (-71.44, 82.58)]),
    "doublesquare": (_FORKED, [(67.88, -3.87), (64.79, 3.17), (73.29, 4.29)]),
    "3prong": (_FORKED, [(-7.19, -68.12), (-6.15, -66.21), (-5.49, -72.23)]),
    "star": (_SINGLE, [(-73.03, 0.96), (-73.68, 3.36), (-71.95, 6.67)]),
}
SHAPES = tuple(_SHAPES)
PEGS = tuple(f"{shape}_{size}_{length}" for shape in SHAPES for size in SIZES for length in LENGTHS)


def peg_for_seed(seed: int) -> str:
    """Nine seeds in a row take each shape once, and 54 take every peg."""
    lap, shape = divmod(seed, len(SHAPES))
    return PEGS[6 * shape + (lap + shape) % 6]


@cache
def kit(name: str, clearance: float = CLEARANCE) -> Kit:
    if name not in PEGS:
        raise InputError(f"FMB has no peg {name!r}; {suggest(name, PEGS)} Your own peg needs socket:= too")
    shape, size, _ = name.split("_")
    seat = transform(translation=(*_hole_centre(shape, size), 0))
    base_name = f"board_{size}"
    return Kit(base_name, board(size, clearance), [Piece(name, peg(name), seat, clearance, engaged=BOARD_HEIGHT)])


def peg(name: str) -> Solid:
    shape, size, length_name = name.split("_")
    length, tip = LENGTHS[length_name], _outline(shape, size)
    if shape == "3prong":
        corners = [(-26.4, -24.63), (26.4, -24.63), (26.4, 2.2), (3.7, 24.63), (-3.7, 24.63), (-26.4, 2.2)]
        head = Layer(length - 0.04, length, _scaled(_rounded(CrossSection([corners]), 3.96), shape, size))
        if length_name == "short":
            return Solid((Layer(0, head.bottom, tip), head))
        return Solid((Layer(0, 0.05, tip), Layer(0.05, 0.055, tip.hull()), Layer(0.055, head.bottom, tip), head))
    if shape in ("squarecircle", "doublesquare"):
        return Solid((Layer(0, length / 2, tip), Layer(length / 2, length, tip.hull())))
    return Solid((Layer(0, length, tip),))


@cache
def board(size: str, clearance: float = CLEARANCE) -> Solid:
    section = _rounded(CrossSection.square((1000 * BOARD_SIDE,) * 2, center=True), 2).scale((0.001, 0.001))
    for shape in SHAPES:
        hole = _outline(shape, size).offset(clearance, circular_segments=48).simplify(TOLERANCE)
        section -= hole.translate(_hole_centre(shape, size))
    return Solid((Layer(0, BOARD_HEIGHT, section),))


def _hole_centre(shape: str, size: str) -> tuple[float, float]:
    x, y = _SHAPES[shape][1][SIZES.index(size)]
    return x / 1000, y / 1000


def _outline(shape: str, size: str) -> CrossSection:
    return _scaled(_medium_outline(shape), shape, size)


def _scaled(section: CrossSection, shape: str, size: str) -> CrossSection:
    return section.scale([_SHAPES[shape][0][SIZES.index(size)] / 1000] * 2)


def _medium_outline(shape: str) -> CrossSection:
    match shape:
        case "rectangle":
            return _box(40.32, 25.92, 2.88)
        case "circle":
            return _disc(20.16)
        case "oval":
            return _disc(21.6).scale((1, 2 / 3))
        case "hexagon":
            return _rounded(CrossSection.circle(21.12, 6).rotate(90), 2.88)
        case "arch":
            return _rounded(CrossSection.square((48, 28.8), center=True) - _disc(15.36).translate((0, -14.4)), 2.88)
        case "squarecircle":
            return _box(19.8, 19.8, 3.96).translate((-16.5, 0)) + _disc(9.9, 36).translate((16.5, 0))
        case "doublesquare":
            return _box(20.385, 20.385, 2.45).translate((-16.308, 0)) + _box(20.385, 20.385, 2.45).translate(
                (16.308, 0)
            )
        case "3prong":
            prongs = [_disc(7.92, 36).translate(centre) for centre in ((-13.2, -11.43), (13.2, -11.43), (0, 11.43))]
            return prongs[0] + prongs[1] + prongs[2]
    angles, radii = np.arange(10) * math.tau / 10, np.tile([29.39, 11.226], 5)
    star = CrossSection([np.column_stack([-radii * np.sin(angles), radii * np.cos(angles)])])
    return _rounded(star, 2.88).translate((0, -1.917))


def _disc(radius: float, segments: int = 48) -> CrossSection:
    return CrossSection.circle(radius, segments)


def _box(width: float, depth: float, radius: float) -> CrossSection:
    return _rounded(CrossSection.square((width, depth), center=True), radius)


def _rounded(section: CrossSection, radius: float) -> CrossSection:
    """Rounds the outer corners, and leaves the inner ones sharp."""
    return (
        section.offset(-radius, circular_segments=200)
        .simplify(0.002)
        .offset(radius, circular_segments=20)
        .simplify(0.01)
    )
