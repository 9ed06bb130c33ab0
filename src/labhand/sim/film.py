"""An animation of a trial, rendered afterwards from the recorded states."""

import io
import math

import numpy as np
from PIL import Image

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import transform
from labhand.sim.engine import mujoco
from labhand.sim.rendering import Renderer
from labhand.sim.world import World

LENS = Intrinsics(560, 420, 560, 560, 279.5, 209.5)
MAX_FRAMES = 120
FRAME_MILLISECONDS = 100


class Film:
    def __init__(self, world: World, renderer: Renderer, subject: Floats) -> None:
        self._world, self._renderer = world, renderer
        self._X_world_camera = _look_at(subject + np.array([1.05, -0.75, 0.8]), subject + np.array([-0.1, 0, 0.2]))
        self.rewind()

    def rewind(self) -> None:
        self._states: list[Floats] = []
        self._interval, self._due = FRAME_MILLISECONDS / 1000, 0.0

    def develop(self) -> bytes:
        """An animated WebP; a long trial plays faster than it ran."""
        physics, frames = self._world.physics, []
        state = mujoco.MjData(physics)
        states = [*self._states, self._snapshot()]
        for positions in states[:: math.ceil(len(states) / MAX_FRAMES)]:
            state.qpos, state.userdata = np.split(positions, [physics.nq])
            mujoco.mj_kinematics(physics, state)
            mujoco.mj_camlight(physics, state)
            frames.append(Image.fromarray(self._renderer.render(state, self._X_world_camera, LENS)[0]))
        file = io.BytesIO()
        frames[0].save(file, "webp", save_all=True, append_images=frames[1:], duration=FRAME_MILLISECONDS, method=1)
        return file.getvalue()

    def record(self) -> None:
        if self._world.time >= self._due:
            self._states.append(self._snapshot())
            self._due = self._world.time + self._interval
            if len(self._states) > 8 * MAX_FRAMES:
                self._states, self._interval = self._states[::2], 2 * self._interval

    def _snapshot(self) -> Floats:
        return np.concatenate([self._world.state.qpos, self._world.state.userdata])


def _look_at(eye: Floats, target: Floats) -> Transform:
    forward = (target - eye) / np.linalg.norm(target - eye)
    right = np.array([forward[1], -forward[0], 0]) / np.linalg.norm(forward[:2])
    return transform(np.column_stack([right, np.cross(forward, right), forward]), eye)
