"""MuJoCo, set to render through EGL, which needs neither a display nor a GPU."""

import os

# MuJoCo picks its OpenGL backend as it is imported.
os.environ.setdefault("MUJOCO_GL", "egl")

import mujoco

__all__ = ["mujoco"]
