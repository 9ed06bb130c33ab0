"""What the planners' tests share."""

import numpy as np

from labhand.geometry.transforms import from_xyz_rpy
from labhand.sim.engine import mujoco
from labhand.sim.scene import build_scene
from labhand.sim.world import World

WALL = ("fixtures:\n", "fixtures:\n  wall: {shape: box, size: [0.4, 0.01, 0.36], pose: {xyz: [0.55, 0.02, 0.18]}}\n")


def down(x, y, z, yaw=0.0):
    return from_xyz_rpy((x, y, z), (np.pi, 0, yaw))


def touches_by_mujoco(model):
    world = World(model)
    world.load(build_scene(model, []))

    def touches(positions):
        world.pose_robots(positions)
        mujoco.mj_collision(world.physics, world.state)
        return world.state.ncon > 0

    return touches
