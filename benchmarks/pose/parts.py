"""Parts that are hard for different reasons, each a union of simple pieces, in metres."""

from dataclasses import dataclass, field

import numpy as np
import trimesh

from labhand.geometry.arrays import Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import from_xyz_rotvec

X, Y, Z = np.eye(3)


@dataclass(frozen=True)
class Part:
    pieces: list[trimesh.Trimesh]
    """Each collides as its convex hull."""
    symmetries: list[Transform] = field(default_factory=list)
    round_about_z: bool = False

    @property
    def mesh(self) -> Mesh:
        whole = trimesh.util.concatenate(self.pieces)
        return Mesh(np.array(whole.vertices), np.array(whole.faces))


def _placed(piece: trimesh.Trimesh, at: tuple[float, ...], axis: np.ndarray) -> trimesh.Trimesh:
    return piece.apply_transform(trimesh.geometry.align_vectors(Z, axis)).apply_translation(at).apply_scale(1e-3)


def _box(size: tuple[float, ...], at: tuple[float, ...] = (0, 0, 0)) -> trimesh.Trimesh:
    return _placed(trimesh.creation.box(size), at, Z)


def _rod(
    radius: float,
    length: float,
    at: tuple[float, ...] = (0, 0, 0),
    axis: np.ndarray = Z,
    bore: float = 0,
    sides: int = 36,
) -> trimesh.Trimesh:
    return _placed(trimesh.creation.annulus(bore, radius, length, sections=sides), at, axis)


def _turns(axis: np.ndarray, order: int = 2) -> list[Transform]:
    return [from_xyz_rotvec((0, 0, 0), axis * 2 * np.pi * step / order) for step in range(1, order)]


PARTS = {
    "angle": Part([_box((60, 36, 4), (0, 0, 2)), _box((4, 36, 32), (-28, 0, 20))]),
    "elbow": Part([_rod(11, 50, (14, 0, 0), X, bore=8), _rod(11, 34, (0, 0, 17), bore=8)]),
    "pulley": Part([_rod(26, 9, bore=5), _rod(12, 16, (0, 0, 12.5), bore=5)], round_about_z=True),
    "bolt": Part([_rod(6, 60), _rod(11, 8, (0, 0, 34), sides=6)], _turns(Z, 6)),
    "nut": Part(
        [_rod(21, 18, bore=11, sides=6)], _turns(Z, 6) + [_turns(X)[0] @ S for S in [np.eye(4), *_turns(Z, 6)]]
    ),
    "block": Part([_box((60, 35, 22))], _turns(X) + _turns(Y) + _turns(Z)),
    "flat": Part([_box((80, 22, 3)), _box((22, 30, 3), (29, 26, 0))]),
    "washer": Part([_rod(24, 4, bore=11)], _turns(X), round_about_z=True),
    "link": Part(
        [_rod(14, 12, (-32, 0, 0), bore=8), _rod(10, 12, (34, 0, 0), bore=5), _box((46, 11, 7), (2, 0, 0))], _turns(X)
    ),
    "keyed": Part([_rod(14, 56), _box((8, 9, 18), (15, 0, 17))]),
    "channel": Part(
        [_box((70, 32, 3)), _box((70, 3, 18), (0, 14.5, 10.5)), _box((70, 3, 18), (0, -14.5, 10.5))], _turns(Z)
    ),
    "step": Part([_box((56, 30, 14)), _box((22, 30, 18), (17, 0, 16)), _rod(6, 12, (-14, 0, 13))]),
}


def random_part(random: np.random.Generator, size: float) -> Part:
    """Boxes, rods, tubes and plates stuck together, or a figure of rounded lumps; about `size` metres long."""
    rounded = random.random() < 0.3
    pieces = []
    for index in range(random.integers(3, 7) if rounded else random.choice([1, 2, 2, 3, 3])):
        sides = random.uniform(8, 40, 3) * (1.7 if index == 0 else 1, 1, 1 if rounded else random.choice([1, 1, 0.25]))
        at = tuple(random.choice(pieces[random.integers(index)].vertices) * 800) if index else (0, 0, 0)
        if rounded:
            lump = trimesh.creation.icosphere(2).apply_scale(sides * 0.6)
            pieces.append(_placed(lump, at, trimesh.unitize(random.normal(size=3))))
        elif random.random() < 0.5:
            pieces.append(_box(tuple(random.permutation(sides) if index else sides), at))
        else:
            radius, length = random.permutation(sides[:2]) * (0.5, 1)
            pieces.append(_rod(radius, length, at, random.permutation(Z), bore=radius * random.choice([0, 0.5, 0.8])))
    if not rounded and random.random() < 0.2:
        thickness = random.uniform(0.04, 0.12) * trimesh.util.concatenate(pieces).extents.max()
        for piece in pieces:
            piece.apply_translation(-Z * piece.bounds.mean(axis=0)).apply_scale((1, 1, thickness / piece.extents[2]))
    scale = size / trimesh.util.concatenate(pieces).extents.max()
    return Part([piece.apply_scale(scale) for piece in pieces])
