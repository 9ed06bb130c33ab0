"""What every task's simulation has: the world, its cameras, a collision count and a film."""

from abc import ABC, abstractmethod

import numpy as np

from labhand.cell.model import CellModel
from labhand.geometry.arrays import Floats
from labhand.sim.camera import MISCALIBRATION, SimulatedCamera
from labhand.sim.collisions import CollisionCounter
from labhand.sim.film import LENS, Film
from labhand.sim.force_sensor import ForceSensor
from labhand.sim.rendering import Renderer
from labhand.sim.world import World


class Simulator(ABC):
    def __init__(self, model: CellModel, subject: Floats, miscalibration: tuple[float, float] = MISCALIBRATION) -> None:
        """`subject` is the point that the film looks at; the cameras are off by these metres and radians."""
        self.world = world = World(model)
        lenses = [LENS, *(camera.intrinsics.pinhole for camera in model.cell.cameras.values())]
        self._renderer = Renderer(world, max(lens.width for lens in lenses), max(lens.height for lens in lenses))
        self.cameras = {
            name: SimulatedCamera(world, name, self._renderer, miscalibration) for name in model.cell.cameras
        }
        self._collisions = CollisionCounter(world)
        self._film = Film(world, self._renderer, subject)

    def reset(self, seed: int) -> None:
        """Set up the trial with this seed."""
        sensors: list[SimulatedCamera | ForceSensor] = [*self.cameras.values()]
        sensors += [arm.sensor for arm in self.world.arms.values()]
        scene_rng, *sensor_rngs = np.random.default_rng(seed).spawn(1 + len(sensors))
        for sensor, rng in zip(sensors, sensor_rngs, strict=True):
            sensor.reseed(rng)
        self.world.watchers.clear()
        self._arrange(seed, scene_rng)
        self._collisions.reset()
        self._film.rewind()
        self.world.watchers += [self._collisions.watch, self._film.record]

    def score(self) -> dict[str, float]:
        return {**self._judge(), "collisions": self._collisions.count}

    def film(self) -> bytes:
        return self._film.develop()

    def close(self) -> None:
        self._renderer.close()

    @abstractmethod
    def _arrange(self, seed: int, rng: np.random.Generator) -> None:
        """Load or reset the world, set the scene, and add any watchers that `_judge` needs."""

    @abstractmethod
    def _judge(self) -> dict[str, float]: ...
