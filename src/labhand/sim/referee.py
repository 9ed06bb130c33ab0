"""Judging a run from the true state."""

import numpy as np

from labhand.sim.world import World

QUIET = 0.25
"""Seconds without contact after which the next one is a new collision."""


class CollisionCounter:
    """Counts the times that any moving link of a robot touches anything fixed."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.count, self._last = 0, -np.inf

    def reset(self) -> None:
        model, physics = self._world.model, self._world.physics
        names = [physics.body(body).name for body in physics.geom_bodyid]
        # Only a robot's geometry and a fixed one add up to 3. Cloth has the index -1.
        kinds = [(2 if model.joints_above(name) else 1) if name in model.links else 0 for name in names]
        self._kinds, self.count = np.array([*kinds, 0]), 0

    def watch(self) -> None:
        kinds = self._kinds[self._world.state.contact.geom]
        if (kinds[:, 0] + kinds[:, 1] == 3).any():
            self.count += self._world.time - self._last > QUIET
            self._last = self._world.time
