"""A garment in motion among solids, some of which are the pads of grippers."""

from collections.abc import Sequence

import numpy as np

from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.kernels import kernel, minus, moved, read, scaled, write
from labhand.geometry.transforms import apply, invert
from labhand.sim.cloth_unfolding import contacts, tangles
from labhand.sim.cloth_unfolding.contacts import LOOKAHEAD, Contacts, Surface
from labhand.sim.cloth_unfolding.dynamics import STEP, SUBSTEPS, TICK, Weave, advance, spread
from labhand.sim.cloth_unfolding.garments import GRAVITY, Garment

PINCH_GAP, GAP_PER_SAMPLE, WIDEST_PINCH = 0.007, 0.0006, 0.035
"""This cloth is thicker than real, so to it the pads stop early: the more lies between them, the earlier."""
SOLID_FRICTION, PAD_FRICTION = 0.25, 0.8
TANGLE_CHECK_TICKS = 12


class ClothBody:
    def __init__(self, garment: Garment, sizes: Floats, pads: Sequence[tuple[int, int]]) -> None:
        """A row of `sizes` is a solid's half edges and radius. Each pair of `pads` has y axes that point apart."""
        self.garment, self._sizes, self._pads = garment, sizes, pads
        self.surface = _surface(garment)
        self._mass = garment.material.density * garment.fabric_area / len(garment.pattern)
        frictions = np.where(np.isin(np.arange(len(sizes)), pads), PAD_FRICTION, SOLID_FRICTION)
        self._weave = _weave(garment, self.surface.spacing, self._mass, frictions)
        count = len(garment.pattern)
        self._pairs = np.empty((200 * count, 4), np.uint32)
        self._layers, self._solids = _room_for(20 * count), _room_for(8 * count)
        self._crossings, self._tangled = np.empty((count, 2), np.uint32), np.zeros(count, bool)
        self.place(garment.flat)

    def place(self, positions: Floats) -> None:
        """At rest, and in no gripper."""
        self.positions, self.velocities = positions.copy(), np.zeros(positions.shape)
        self.pinched: dict[int, Ints] = {}
        """For each gripper that is closed, the samples that it holds."""
        self._anchors: dict[int, Floats] = {}
        self._gaps: dict[int, float] = {}
        self._X_world_solids: Floats | None = None
        self._last_gaps = [0.0] * len(self._pads)
        self._ticks = self.crossings = 0
        self._gather_pins()
        self._list_pairs()

    def forget_solids(self) -> None:
        """Their next poses are a jump, not a motion."""
        self._X_world_solids = None

    @property
    def sample_points(self) -> Floats:
        return np.asarray(self.positions[self.surface.samples].mean(axis=1))

    def step(self, X_world_solids: Floats) -> Floats:
        """Advance by one tick, during which the solids move to these poses. Returns the force on each."""
        after = X_world_solids.copy()
        gaps = [_hold_apart(after, self._sizes, *pads, self._gaps.get(g, 0.0)) for g, pads in enumerate(self._pads)]
        before = after if self._X_world_solids is None else self._X_world_solids
        for gripper, gap in enumerate(gaps):
            if gripper in self.pinched and gap > self._gaps[gripper] + 0.001:
                del self.pinched[gripper], self._anchors[gripper], self._gaps[gripper]
                self._gather_pins()
            elif gripper not in self.pinched and gap < min(WIDEST_PINCH, self._last_gaps[gripper] - 1e-5):
                self._pinch(gripper, gap, before)
        x, v, self._last_gaps = self.positions, self.velocities, gaps
        if self._ticks % TANGLE_CHECK_TICKS == 0:
            self.crossings = tangles.list_crossings(self.surface, x, self._crossings)
        self._ticks += 1
        tangles.untangle(self.surface, x, v, self._crossings[: self.crossings], self._tangled)
        if spread(x, self._listed_at) > 1.5 * LOOKAHEAD:
            self._list_pairs()
        layers = contacts.find_self_contacts(
            x, v, TICK, self._pairs, self._face_pairs, self._due, self._travel, self._tangled, self._layers
        )
        solids = contacts.find_solid_contacts(self.surface, x, v, TICK, before, after, self._sizes, self._solids)
        _aim_pins(self._pins, self._pin_anchors, before, after)
        pushes = np.zeros((len(after), 3))
        touching = _first(self._layers, layers), _first(self._solids, solids)
        self._travel += advance(self._weave, x, v, *touching, self._pins, pushes)
        self._X_world_solids = after
        return pushes * (-self._mass / STEP**2 / SUBSTEPS)

    def _pinch(self, gripper: int, gap: float, X_world_solids: Floats) -> None:
        """Once closing pads press on what lies between them, all of that and nothing else is fixed to them."""
        pad, opposite = self._pads[gripper]
        X_pad_world, half = invert(X_world_solids[pad]), self._sizes[pad, :3]
        points, across = apply(X_pad_world, self.sample_points), (X_pad_world @ X_world_solids[opposite])[1, 3]
        inside = (np.abs(points[:, ::2]) <= half[::2]).all(axis=1) & (across < points[:, 1]) & (points[:, 1] < 0)
        if gap <= PINCH_GAP + GAP_PER_SAMPLE * inside.sum():
            self.pinched[gripper], self._anchors[gripper] = np.flatnonzero(inside), points[inside]
            self._gaps[gripper] = gap
            self._gather_pins()

    def _gather_pins(self) -> None:
        self._pin_anchors = np.concatenate([np.empty((0, 3)), *self._anchors.values()])
        self._pins = _room_for(len(self._pin_anchors))
        held = [(*self.surface.samples[k], self._pads[g][0]) for g, samples in self.pinched.items() for k in samples]
        self._pins.vertices[:, :3] = np.reshape(held, (-1, 3))

    def _list_pairs(self) -> None:
        self._face_pairs, count = contacts.list_near_pairs(self.surface, self.positions, self._pairs)
        self._listed_at, self._due, self._travel = self.positions.copy(), np.zeros(count), 0.0


def _room_for(count: int) -> Contacts:
    return Contacts(np.zeros((count, 4), np.uint32), np.zeros((count, 9)))


def _first(rows: Contacts, count: int) -> Contacts:
    return Contacts(rows.vertices[:count], rows.values[:count])


def _lengths(garment: Garment, edges: Ints) -> Floats:
    return np.asarray(np.linalg.norm(garment.pattern[edges[:, 0], :2] - garment.pattern[edges[:, 1], :2], axis=1))


def _surface(garment: Garment) -> Surface:
    first = np.searchsorted(garment.samples[:, 0], np.arange(len(garment.pattern) + 1))
    faces, edges, hems, samples = (
        a.astype(np.uint32) for a in (garment.faces, garment.edges, garment.hems, garment.samples)
    )
    return Surface(
        garment.pattern,
        faces,
        edges,
        garment.wings,
        hems,
        samples,
        first,
        float(_lengths(garment, garment.threads).mean()),
    )


def _weave(garment: Garment, spacing: float, mass: float, frictions: Floats) -> Weave:
    material, springs = garment.material, np.concatenate([garment.diagonals, garment.threads])
    is_thread = np.arange(len(springs)) >= len(garment.diagonals)
    # Neighbours solved one after the other would make the processor wait, and the cloth drift.
    springs = springs[np.lexsort((np.random.default_rng(0).random(len(springs)), is_thread))]
    # Cloth under compression buckles, in wrinkles finer than the mesh.
    stiffness = np.where(is_thread[:, None], (material.stretch, 10.0), (material.shear, 0.5))
    shares = 1 / (2 + mass / (stiffness * STEP**2))
    rigidity = material.density * GRAVITY * material.bending_length**3
    bends, lengths = garment.bends.astype(np.uint32), _lengths(garment, springs)
    return Weave(
        springs.astype(np.uint32), lengths, shares, bends, rigidity / spacing**2 / mass, material.friction, frictions
    )


@kernel
def _hold_apart(X_world_solids: Floats, sizes: Floats, pad: int, opposite: int, least: float) -> float:
    """Move two pads back to the `least` gap if they are closer. Returns the gap that they had."""
    gap = -sizes[pad, 1] - sizes[opposite, 1]
    for i in range(3):
        gap += (X_world_solids[pad, i, 3] - X_world_solids[opposite, i, 3]) * X_world_solids[pad, i, 1]
    for solid in (pad, opposite):
        for i in range(3):
            X_world_solids[solid, i, 3] += X_world_solids[solid, i, 1] * max(least - gap, 0.0) / 2
    return float(gap)


@kernel
def _aim_pins(pins: Contacts, anchors: Floats, before: Floats, after: Floats) -> None:
    for pin in range(len(anchors)):
        pad, anchor = pins.vertices[pin, 2], read(anchors, pin, 0)
        write(pins.values, pin, 0, moved(before[pad], anchor))
        write(pins.values, pin, 3, scaled(minus(moved(after[pad], anchor), read(pins.values, pin, 0)), 1 / TICK))
