"""MuJoCo, set to render through EGL, which needs neither a display nor a GPU."""

import os
import sys

# MuJoCo picks its OpenGL backend as it is imported.
os.environ.setdefault("MUJOCO_GL", "egl")

import mujoco

# Its own handler would leave a log file in the user's working directory.
mujoco.set_mju_user_warning(lambda message: print(f"MuJoCo: {message}", file=sys.stderr))

__all__ = ["mujoco"]
