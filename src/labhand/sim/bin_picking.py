"""Piles of parts, and the referee's count of those that reached the target bin."""

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.model import CellModel
from labhand.cell.schema import BinPickingSettings, Fixture
from labhand.errors import InputError
from labhand.geometry.arrays import Floats
from labhand.geometry.mesh import Mesh
from labhand.geometry.simplify import simplified
from labhand.geometry.transforms import apply, invert, transform
from labhand.sim.bodies import Body, convex_pieces
from labhand.sim.scene import build_scene
from labhand.sim.simulator import Simulator

PILE_SPREAD = 0.35
"""Parts fall over this share of the bin's length and width, and tumble where they will."""


class BinPickingSimulator(Simulator):
    def __init__(self, model: CellModel, settings: BinPickingSettings, part: Mesh, count: int) -> None:
        self._source, self._target = model.cell.fixtures[settings.source], model.cell.fixtures[settings.target]
        part = simplified(part, 5000)
        self._body = Body("part", part, convex_pieces(part), count)
        self._centre = (part.vertices.min(axis=0) + part.vertices.max(axis=0)) / 2
        self._radius = float(np.linalg.norm(part.vertices - self._centre, axis=1).max())
        super().__init__(model, np.mean([self._source.pose.xyz, self._target.pose.xyz], axis=0))
        self.world.load(build_scene(model, [self._body]))

    def _arrange(self, seed: int, rng: np.random.Generator) -> None:
        self.world.reset()
        falling = self._body.copies
        for _ in range(6):
            self._drop(falling, rng)
            falling = [name for name in self._body.copies if not self._is_in(name, self._source)]
            if not falling:
                return
        raise InputError(f"{self._body.count} of these parts do not fit in the bin; lower count:=")

    def _drop(self, names: list[str], rng: np.random.Generator) -> None:
        half = np.array(self._source.size[:2]) / 2
        reach = np.maximum(np.minimum(half * PILE_SPREAD, half - self._radius), 0)
        taken: list[Floats] = [self._position(name, self._source) for name in self._body.copies if name not in names]
        for name in names:
            spot = np.array([*rng.uniform(-reach, reach), self._radius + 0.01])
            while any(np.linalg.norm(spot - other) < 2 * self._radius for other in taken):
                spot[2] += 0.01
            taken.append(spot)
            X_bin_centre = transform(Rotation.random(rng=rng).as_matrix(), spot)
            self.world.place(name, self._source.pose.matrix @ X_bin_centre @ transform(translation=-self._centre))
        for _ in range(12):
            self.world.advance(0.25)
            if np.abs(self.world.state.qvel).max() < 0.05:
                break

    def _judge(self) -> dict[str, float]:
        placed = sum(self._is_in(name, self._target) and not self._is_held(name) for name in self._body.copies)
        return {"parts": self._body.count, "placed": placed}

    def _position(self, name: str, fixture: Fixture) -> Floats:
        return apply(invert(fixture.pose.matrix), self.world.state.body(name).xipos)

    def _is_in(self, name: str, fixture: Fixture) -> bool:
        """By the centre of mass, which a full bin's heap may lift above the rim."""
        size = fixture.size
        x, y, z = self._position(name, fixture)
        return bool(abs(x) < size[0] / 2 and abs(y) < size[1] / 2 and 0 < z < size[2] + self._radius)

    def _is_held(self, name: str) -> bool:
        physics, model = self.world.physics, self.world.model
        pairs = physics.geom_bodyid[self.world.state.contact.geom]
        touching = {physics.body(body).name for body in pairs[(pairs == physics.body(name).id).any(axis=1)].ravel()}
        return any(other in model.links and model.joints_above(other) for other in touching)
