"""What every task's simulation has: the world, its cameras, a collision count and a film."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from labhand.cell.model import CellModel
from labhand.geometry.arrays import Floats
from labhand.sim.bodies import Body
from labhand.sim.camera import SimulatedCamera
from labhand.sim.film import LENS, Film
from labhand.sim.referee import CollisionCounter
from labhand.sim.rendering import Renderer
from labhand.sim.world import World


class Simulator(ABC):
    def __init__(self, model: CellModel, bodies: Sequence[Body], subject: Floats) -> None:
        """`subject` is the point that the film looks at."""
        self.world = World(model, bodies)
        lenses = [LENS, *(camera.intrinsics.pinhole for camera in model.cell.cameras.values())]
        self._renderer = Renderer(self.world.physics, max(x.width for x in lenses), max(x.height for x in lenses))
        self.cameras = {name: SimulatedCamera(self.world, name, self._renderer) for name in model.cell.cameras}
        self._collisions = CollisionCounter(self.world)
        self._film = Film(self.world, self._renderer, subject)

    def reset(self, seed: int) -> None:
        """Set up the trial with this seed."""
        scene_rng, *camera_rngs = np.random.default_rng(seed).spawn(1 + len(self.cameras))
        for camera, rng in zip(self.cameras.values(), camera_rngs, strict=True):
            camera.reseed(rng)
        self.world.reset()
        self._arrange(scene_rng)
        self._collisions.reset()
        self._film.rewind()

    def score(self) -> dict[str, float]:
        return {**self._judge(), "collisions": self._collisions.count}

    def film(self) -> bytes:
        return self._film.develop()

    def close(self) -> None:
        self._renderer.close()

    @abstractmethod
    def _arrange(self, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def _judge(self) -> dict[str, float]: ...
