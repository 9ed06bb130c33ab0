"""Keeps the MuJoCo cell where another simulator says that things are, for the referee and the film."""

from collections.abc import Mapping

from labhand.geometry.arrays import Transform
from labhand.sim.engine import mujoco
from labhand.sim.foreign.export import added_bodies
from labhand.sim.scene import placement
from labhand.sim.world import World


class Mirror:
    def __init__(self, world: World) -> None:
        """For the trial that `world` has been set up for. No physics runs in it from here on."""
        self._world, physics = world, world.physics
        self._joints = {name: physics.joint(name).qposadr[0] for name in world.model.joints}
        self._loose = {
            name: physics.jnt_qposadr[physics.body_jntadr[i]]
            for name, i in added_bodies(world).items()
            if physics.body_dofnum[i]
        }
        self.unseen = set(self._loose)
        """The bodies whose pose has not been reported yet."""

    def show(self, elapsed: float, joints: Mapping[str, float], poses: Mapping[str, Transform]) -> None:
        world = self._world
        for name, address in self._joints.items():
            world.state.qpos[address] = joints[name]
        for name in self._loose.keys() & poses.keys():
            where, address = placement(poses[name]), self._loose[name]
            world.state.qpos[address : address + 7] = (*where["pos"], *where["quat"])
        self.unseen -= poses.keys()
        # A body that MuJoCo has put to sleep would touch nothing.
        flags = world.physics.opt.enableflags
        world.physics.opt.enableflags = flags & ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        mujoco.mj_kinematics(world.physics, world.state)
        mujoco.mj_collision(world.physics, world.state)
        world.physics.opt.enableflags = flags
        world.time += elapsed
        for watcher in world.watchers:
            watcher()
