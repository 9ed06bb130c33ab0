"""Off-screen pictures of the simulated cell. OpenGL ties a renderer to the thread that made it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from labhand.errors import LabhandError
from labhand.geometry.arrays import Depth, Picture, Transform
from labhand.geometry.camera import Intrinsics
from labhand.sim.engine import mujoco
from labhand.sim.world import World


class Renderer:
    def __init__(self, world: World, width: int, height: int) -> None:
        """`width` and `height` are those of the largest picture wanted."""
        self._world, self._size = world, (width, height)
        self.painters: list[Callable[[Any, Transform, Intrinsics, Picture, Depth], None]] = []
        """Each adds to a picture and its depth what MuJoCo does not simulate."""
        self._physics: Any = None
        self._context: Any = None
        try:
            self._gl = mujoco.GLContext(width, height)
        except (AttributeError, ImportError, RuntimeError) as error:
            raise LabhandError(
                f"the simulator cannot render ({error}); install EGL: apt-get install libegl1 libgl1 libgl1-mesa-dri"
            ) from None
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()

    def render(self, state: Any, X_world_camera: Transform, lens: Intrinsics) -> tuple[Picture, Depth]:
        self._gl.make_current()
        if self._physics is not self._world.physics:
            self._upload(self._world.physics)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._physics, state, self._options, None, self._camera, everything, self._scene)
        near, far = self._physics.vis.map.znear, self._physics.vis.map.zfar
        self._scene.lights[0].dir = X_world_camera[:3, 2]
        for eye in self._scene.camera:
            eye.pos, eye.forward, eye.up = X_world_camera[:3, 3], X_world_camera[:3, 2], -X_world_camera[:3, 1]
            eye.frustum_near, eye.frustum_far = near, far
            eye.frustum_top = near * (lens.cy + 0.5) / lens.fy
            eye.frustum_bottom = near * (lens.cy + 0.5 - lens.height) / lens.fy
            eye.frustum_center = near * (lens.width / 2 - lens.cx - 0.5) / lens.fx
            eye.frustum_width = near * lens.width / 2 / lens.fx
        viewport = mujoco.MjrRect(0, 0, lens.width, lens.height)
        rgb, buffer = np.empty((lens.height, lens.width, 3), np.uint8), np.empty((lens.height, lens.width), np.float32)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, buffer, viewport, self._context)
        background = buffer == 1
        rgb[background] = 245
        depth = np.where(background, 0, np.float32(near) / (1 - buffer * np.float32(1 - near / far)))
        rgb, metres = np.ascontiguousarray(rgb[::-1]), np.ascontiguousarray(depth[::-1], dtype=np.float32)
        for paint in self.painters:
            paint(state, X_world_camera, lens, rgb, metres)
        return rgb, metres

    def close(self) -> None:
        self._gl.make_current()
        if self._context is not None:
            self._context.free()
        self._gl.free()

    def _upload(self, physics: Any) -> None:
        if self._context is not None:
            self._context.free()
        physics.vis.global_.offwidth, physics.vis.global_.offheight = self._size
        self._physics, self._context = physics, mujoco.MjrContext(physics, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(physics, maxgeom=physics.ngeom + 64)
