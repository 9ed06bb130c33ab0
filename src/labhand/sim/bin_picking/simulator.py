"""Piles of parts, and the referee's count of those that reached their place."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.cell.model import CellModel
from labhand.cell.schema import BinPickingSettings, Fixture
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.simplify import simplified
from labhand.geometry.transforms import apply, invert, transform
from labhand.perception.pose import PartModel
from labhand.sim.bin_picking.assortment import assortment
from labhand.sim.bodies import Body, convex_pieces
from labhand.sim.scene import build_scene
from labhand.sim.simulator import Simulator
from labhand.tasks.bin_picking.layout import spots

PILE_SPREAD = 0.35
"""Parts fall over this share of the bin's length and width, and tumble where they will."""
TRAY_TOLERANCE = (0.002, math.radians(2))
NEAR_SPOT = 0.03
"""A part this near one of the tray's spots is in the tray, however it lies."""
MAX_DROPS = 6
WATCH_PERIOD = 0.05
TOGETHER = 0.6
"""Parts that leave the bin within this many seconds of each other are one double pick."""


class BinPickingSimulator(Simulator):
    def __init__(
        self,
        model: CellModel,
        settings: BinPickingSettings,
        parts: Mapping[str, Mesh],
        count: int,
        rests: Mapping[str, Transform] | None = None,
    ) -> None:
        """`count` is shared among the `parts`; with none, each trial has an assortment of its own."""
        fixtures, self._count, self._assorted = model.cell.fixtures, count, not parts
        self._source, self._targets = fixtures[settings.source], [fixtures[name] for name in settings.targets]
        self.bodies: list[Body] = []
        for i, mesh in enumerate(simplified(part, 5000) for part in parts.values()):
            self.bodies.append(Body(f"part{i or ''}", mesh, convex_pieces(mesh), len(range(i, count, len(parts)))))
        self._rests = [(PartModel.of(parts[name]), X) for name, X in (rests or {}).items()]
        self._spots = np.array(spots(fixtures[str(settings.tray)], self._source, parts, rests) if rests else [])
        destination = fixtures[settings.tray if rests and settings.tray else settings.target]
        super().__init__(model, np.mean([self._source.pose.xyz, destination.pose.xyz], axis=0))
        self.world.load(build_scene(model, self.bodies))

    def tray_errors(self) -> list[tuple[float, float]]:
        """For each part, metres and radians from the nearest pose that is wanted in the tray."""
        errors = []
        for body, (model, X_spot_part) in zip(self.bodies, self._rests, strict=True):
            wanted = self._spots @ X_spot_part @ invert(model.X_model_part)
            for name in body.copies:
                X = self.world.pose(name) @ invert(model.X_model_part)
                distances = np.linalg.norm(wanted[:, :3, 3] - X[:3, 3], axis=1)
                errors.append((float(distances.min()), model.symmetries.angle(invert(wanted[distances.argmin()]) @ X)))
        return errors

    def _arrange(self, seed: int, rng: np.random.Generator) -> None:
        if self._assorted:
            self.bodies = assortment(self._count, rng)
            self.world.load(build_scene(self.world.model, self.bodies))
        self.world.reset()
        self._balls = {name: _ball_around(body.mesh) for body in self.bodies for name in body.copies}
        self._ids = [self.world.physics.body(name).id for name in self._balls]
        falling = list(self._balls)
        if len(self.bodies) > 1:
            rng.shuffle(falling)
        for _ in range(MAX_DROPS):
            self._drop(falling, rng)
            falling = [name for name in self._balls if not self._is_in(name, self._source)]
            if not falling:
                self._left_at, self._doubles, self._due = np.full(self._count, np.inf), 0, 0.0
                self.world.watchers.append(self._count_doubles)
                return
        raise InputError(f"{self._count} of these parts do not fit in the bin; lower count:=")

    def _drop(self, names: list[str], rng: np.random.Generator) -> None:
        half = np.array(self._source.size[:2]) / 2
        taken = [
            (self._position(name, self._source), ball[1]) for name, ball in self._balls.items() if name not in names
        ]
        for name in names:
            centre, radius = self._balls[name]
            reach = np.maximum(np.minimum(half * PILE_SPREAD, half - radius), 0)
            spot = np.array([*rng.uniform(-reach, reach), radius + 0.01])
            while any(np.linalg.norm(spot - other) < radius + size for other, size in taken):
                spot[2] += 0.01
            taken.append((spot, radius))
            X_bin_centre = transform(Rotation.random(rng=rng).as_matrix(), spot)
            self.world.place(name, self._source.pose.matrix @ X_bin_centre @ transform(translation=-centre))
        for _ in range(12):
            self.world.advance(0.25)
            if np.abs(self.world.state.qvel).max() < 0.05:
                break

    def _count_doubles(self) -> None:
        if self.world.time < self._due:
            return
        self._due = self.world.time + WATCH_PERIOD
        places = apply(invert(self._source.pose.matrix), self.world.state.xipos[self._ids])
        over_bin = (np.abs(places[:, :2]) < np.array(self._source.size[:2]) / 2 + 0.02).all(axis=1)
        self._left_at[over_bin] = np.inf
        for part in np.flatnonzero(~over_bin & np.isinf(self._left_at)):
            self._doubles += bool((np.abs(self.world.time - self._left_at) < TOGETHER).any())
            self._left_at[part] = self.world.time

    def _judge(self) -> dict[str, float]:
        score: dict[str, float] = {"parts": self._count, "doubles": self._doubles}
        free = [(i, name) for i, body in enumerate(self.bodies) for name in body.copies if not self._is_held(name)]
        if self._rests:
            errors = dict(zip(self._balls, self.tray_errors(), strict=True))
            placed = [bool(np.less_equal(errors[name], TRAY_TOLERANCE).all()) for _, name in free]
            return score | {"placed": sum(placed), "in_tray": sum(errors[name][0] < NEAR_SPOT for _, name in free)}
        placed = [self._is_in(name, self._targets[0 if self._assorted else i]) for i, name in free]
        if len(self.bodies) > 1 and not self._assorted:
            score["missorted"] = sum(self._is_in(name, t) for _, name in free for t in self._targets) - sum(placed)
        return score | {"placed": sum(placed)}

    def _position(self, name: str, fixture: Fixture) -> Floats:
        return apply(invert(fixture.pose.matrix), self.world.state.body(name).xipos)

    def _is_in(self, name: str, fixture: Fixture) -> bool:
        """By the centre of mass, which a full bin's heap may lift above the rim."""
        size = fixture.size
        x, y, z = self._position(name, fixture)
        return bool(abs(x) < size[0] / 2 and abs(y) < size[1] / 2 and 0 < z < size[2] + self._balls[name][1])

    def _is_held(self, name: str) -> bool:
        physics, model = self.world.physics, self.world.model
        pairs = physics.geom_bodyid[self.world.state.contact.geom]
        touching = {physics.body(body).name for body in pairs[(pairs == physics.body(name).id).any(axis=1)].ravel()}
        return any(other in model.links and model.joints_above(other) for other in touching)


def _ball_around(mesh: Mesh) -> tuple[Floats, float]:
    centre = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    return centre, float(np.linalg.norm(mesh.vertices - centre, axis=1).max())
