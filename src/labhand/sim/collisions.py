"""Collisions of the robots with the cell, from the true state."""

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
        moving = [name in model.links and bool(model.joints_above(name)) for name in names]
        # Only a robot's geometry and a fixed one add up to 3.
        self._kinds = 2 * np.array(moving) + (physics.body_weldid[physics.geom_bodyid] == 0)
        self.count, self._last = 0, -np.inf

    def watch(self) -> None:
        kinds = self._kinds[self._world.state.contact.geom]
        if (kinds[:, 0] + kinds[:, 1] == 3).any():
            self.count += self._world.time - self._last > QUIET
            self._last = self._world.time
