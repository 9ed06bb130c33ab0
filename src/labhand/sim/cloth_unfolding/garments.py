"""Towels and two-layer T-shirts, cut from a square weave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labhand.geometry.arrays import Floats, Ints, Mask

SPACING = 0.025
"""Between neighbouring vertices, give or take what fits the garment's size."""
GRAVITY = 9.81


@dataclass(frozen=True)
class Material:
    density: float
    """kg/m²."""
    stretch: float
    """N/m, along the threads."""
    shear: float
    """N/m, along the bias."""
    bending_length: float
    """Peirce's measure of stiffness: the cube root of flexural rigidity over weight."""
    friction: float
    """Of cloth on cloth. The facets of the mesh catch on each other as well."""


@dataclass(frozen=True, eq=False)
class Garment:
    kind: str
    material: Material
    pattern: Floats
    """Each vertex when the garment lies flat. The third column is its panel: 1 or −1, and 0 on a seam."""
    panels: tuple[Ints, ...]
    """Grids of vertex indices, with −1 outside the cut."""
    ideal_hold: tuple[int, int]
    """The vertices by which a person would hold it up: the ends of a towel's long edge, or the shoulders."""

    @cached_property
    def cells(self) -> Ints:
        return self._runs((0, 0), (0, 1), (1, 1), (1, 0))

    @cached_property
    def faces(self) -> Ints:
        # Diagonals alternate, so that the cloth folds no more easily one way than the other.
        turned = np.where(np.arange(len(self.cells))[:, None] % 2, self.cells, np.roll(self.cells, 1, axis=1))
        return np.concatenate([turned[:, [0, 1, 2]], turned[:, [0, 2, 3]]])

    @cached_property
    def threads(self) -> Ints:
        return _unique_edges(self.cells)[0]

    @cached_property
    def hems(self) -> Ints:
        edges, counts = _unique_edges(self.cells)
        return np.asarray(edges[counts == 1])

    @property
    def diagonals(self) -> Ints:
        return np.concatenate([self.cells[:, [0, 2]], self.cells[:, [1, 3]]])

    @cached_property
    def edges(self) -> Ints:
        return _unique_edges(self.faces)[0]

    @cached_property
    def samples(self) -> Ints:
        """Pairs of vertices, sorted: each vertex with itself, and the ends of each edge."""
        own = np.arange(len(self.pattern))
        return np.asarray(np.unique(np.concatenate([np.column_stack([own, own]), self.edges]), axis=0))

    @cached_property
    def wings(self) -> Ints:
        """For each edge, the third vertex of the face on each side, or −1."""
        thirds: dict[tuple[int, int], list[int]] = {}
        for a, b, c in np.concatenate([np.roll(self.faces, k, axis=1) for k in range(3)]).tolist():
            thirds.setdefault((min(a, b), max(a, b)), []).append(c)
        return np.array([[*thirds[a, b], -1][:2] for a, b in self.edges.tolist()])

    @property
    def bends(self) -> Ints:
        """Rows a, b, c, d for which a − b − c + d is a curvature or a twist. A seam is a free hinge."""
        along, across = self._runs((0, 0), (0, 1), (0, 1), (0, 2)), self._runs((0, 0), (1, 0), (1, 0), (2, 0))
        return np.concatenate([along, across, self.cells[:, [0, 1, 3, 2]]])

    @cached_property
    def fabric_area(self) -> float:
        u, v = (self.pattern[self.faces[:, k], :2] - self.pattern[self.faces[:, 0], :2] for k in (1, 2))
        return float(np.abs(u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]).sum() / 2)

    @property
    def flat(self) -> Floats:
        """Lying about the origin, one panel just above the other."""
        return np.asarray((self.pattern - self.pattern.mean(axis=0)) * (1, 1, 0.003))

    def _runs(self, *offsets: tuple[int, int]) -> Ints:
        """The vertices at these offsets from each place of each grid, wherever all of them are cloth."""
        rows = np.concatenate(
            [
                np.stack([np.roll(padded, (-i, -j), (0, 1)).ravel() for i, j in offsets], axis=1)
                for padded in (np.pad(panel, (0, 2), constant_values=-1) for panel in self.panels)
            ]
        )
        return np.asarray(rows[(rows >= 0).all(axis=1)])


def _unique_edges(polygons: Ints) -> tuple[Ints, Ints]:
    edges = np.stack([polygons, np.roll(polygons, 1, axis=1)], axis=2).reshape(-1, 2)
    return np.unique(np.sort(edges, axis=1), axis=0, return_counts=True)


def towel(length: float, width: float, material: Material) -> Garment:
    x, y = np.meshgrid(*(np.linspace(0, edge, round(edge / SPACING) + 1) for edge in (length, width)))
    panel = np.arange(x.size).reshape(x.shape)
    pattern = np.column_stack([x.ravel(), -y.ravel(), np.ones(x.size)])
    return Garment("towel", material, pattern, (panel,), (0, int(panel[0, -1])))


def shirt(length: float, width: float, sleeve: float, slope: float, material: Material) -> Garment:
    """Front and back are sewn together, except at the neck, the cuffs and the waist. The shoulders fall by `slope`."""
    half, rows = round(width / 2 / SPACING), round(length / SPACING)
    step = width / 2 / half
    reach, armpit, neck = half + round(sleeve / step), round(0.3 * rows), round(0.35 * half)
    column, row = np.meshgrid(np.arange(-reach, reach + 1), np.arange(rows + 1))
    out = np.abs(column)
    cut = (out <= half) | (row <= armpit)
    seam = cut & (((row == 0) & (out >= neck)) | ((row >= armpit) & (out >= half)))
    fall = (
        slope * step * (0.5 * np.maximum(out - neck, 0) + np.maximum(out - half, 0)) * np.clip(2 - row / armpit, 0, 1)
    )
    scoop = step * np.sqrt(np.maximum(1 - (out / neck) ** 2, 0)) * np.clip(1 - row / armpit, 0, 1)
    x, y = column * step, -row * length / rows - fall - scoop

    def vertices(where: Mask, side: int) -> Floats:
        return np.column_stack([x[where], y[where], np.where(seam[where], 0, side)])

    front = np.where(cut, np.cumsum(cut).reshape(cut.shape) - 1, -1)
    back = np.where(cut & ~seam, cut.sum() + np.cumsum(cut & ~seam).reshape(cut.shape) - 1, front)
    pattern = np.concatenate([vertices(cut, 1), vertices(cut & ~seam, -1)])
    return Garment(
        "shirt", material, pattern, (front, back), (int(front[0, reach - half]), int(front[0, reach + half]))
    )


def random_garment(kind: str, rng: np.random.Generator) -> Garment:
    """Of a size that hangs clear of the table from 0.9 m, as the competition's garments do."""
    draw = rng.uniform
    if kind == "towel":
        material = Material(draw(0.2, 0.45), draw(800, 2000), draw(15, 60), draw(0.014, 0.025), draw(0.15, 0.3))
        length = draw(0.42, 0.65)
        return towel(length, min(length * draw(0.55, 1), 0.48), material)
    material = Material(draw(0.14, 0.22), draw(400, 1000), draw(10, 40), draw(0.012, 0.018), draw(0.15, 0.3))
    length = draw(0.42, 0.58)
    return shirt(length, length * draw(0.66, 0.8), length * draw(0.18, 0.28), draw(0.15, 0.4), material)
