"""The scene of a trial that the MuJoCo cell has set up: the URDF's links, and the bodies that the task adds."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import trimesh

from labhand.cell.urdf import Link
from labhand.devices.arms.drives import drives, pushing_joints
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.transforms import apply, from_xyz_quaternion, invert, transform
from labhand.sim.appearance import coloured_pieces
from labhand.sim.foreign.scene import BASE, Body, Camera, Flange, Joint, Look, Primitive, Scene
from labhand.sim.scene import FRICTION, PAD_FRICTION
from labhand.sim.simulator import Simulator
from labhand.sim.world import World


def export_scene(simulator: Simulator) -> Scene:
    scene = Scene(FRICTION)
    _Links(scene, simulator).add()
    world, known = simulator.world, dict[bytes, Body]()
    for name, i in added_bodies(world).items():
        geoms = np.flatnonzero(world.physics.geom_bodyid == i)
        if (shape := world.physics.geom_dataid[geoms].tobytes()) not in known:
            known[shape] = _shaped(scene, world.physics, i, geoms)
        X_world_body = world.pose(world.physics.body(i).name)
        scene.bodies.append(dataclasses.replace(known[shape], name=name, X_world_body=X_world_body))
    return scene


def added_bodies(world: World) -> dict[str, int]:
    """MuJoCo's numbers for what is not in the URDF, by names that are good in any simulator."""
    physics = world.physics
    return {f"Body{i}": i for i in range(physics.nbody) if physics.body(i).name not in world.model.links}


class _Links:
    """Those that are fixed together become one body."""

    def __init__(self, scene: Scene, simulator: Simulator) -> None:
        self._scene, self._simulator, self._model = scene, simulator, simulator.world.model
        self._positions = simulator.world.joint_positions()
        self._poses = simulator.world.kinematics.poses(self._positions) | {BASE: np.eye(4)}
        self._flanges, self._drives = {f"{name}_tool": name for name in self._model.arms}, drives(self._model)

    def add(self) -> None:
        groups: dict[str, list[Link]] = {}
        for link in self._model.links.values():
            groups.setdefault(self._root(link.name), []).append(link)
        for root, links in groups.items():
            body = Body(
                "Fixtures" if root == "world" else root, "fixed" if root == "world" else "link", self._poses[root]
            )
            frames = [invert(self._poses[root]) @ self._poses[link.name] for link in links]
            for link, X_body_link in zip(links, frames, strict=True):
                self._add_link(body, link, X_body_link)
            if root not in ("world", BASE):
                self._add_mass(body, links, frames)
                self._add_joint(links[0])
            self._scene.bodies.append(body)

    def _root(self, name: str) -> str:
        link = self._model.links[name]
        if link.parent is None or link.joint or name in self._flanges:
            return name
        is_base = link.parent == "world" and any(name in self._model.chain(flange) for flange in self._flanges)
        return BASE if is_base else self._root(link.parent)

    def _add_link(self, body: Body, link: Link, X_body_link: Transform) -> None:
        surface = (
            (PAD_FRICTION, X_body_link) if link.name.endswith("_pad") and body.kind == "link" else (FRICTION, None)
        )
        body.primitives += [Primitive(shape.moved(X_body_link), *surface) for shape in link.shapes]
        for visual in link.visuals:
            cube = trimesh.creation.box()
            pieces = coloured_pieces(visual.mesh) if visual.mesh else [(cube.vertices, cube.faces, np.ones(4))]
            for vertices, faces, rgba in pieces:
                mesh = Mesh(
                    apply(X_body_link @ visual.X_link_visual, np.array(vertices) * visual.size), np.array(faces)
                )
                body.looks.append(Look(self._scene.add_mesh(mesh), rgba if visual.rgba is None else visual.rgba))
        if camera := self._model.cell.cameras.get(link.name):
            X_body_camera = X_body_link @ self._simulator.cameras[link.name].X_calibrated_true
            self._scene.cameras.append(Camera(link.name, body.name, X_body_camera, camera.intrinsics.pinhole))

    def _add_mass(self, body: Body, links: list[Link], frames: Sequence[Transform]) -> None:
        """SDFormat has no rotor inertia, so a link carries its motor's about every axis."""
        centres = [apply(X, link.centre_of_mass) for X, link in zip(frames, links, strict=True)]
        masses = [link.mass for link in links]
        middle, inertia = np.average(centres, 0, masses), np.zeros((3, 3))
        for link, X, lever in zip(links, frames, centres - middle, strict=True):
            inertia += X[:3, :3] @ np.diag(link.inertia) @ X[:3, :3].T
            inertia += link.mass * (lever @ lever * np.eye(3) - np.outer(lever, lever))
        body.mass, (body.inertia, axes) = sum(masses), np.linalg.eigh(inertia)
        body.X_body_inertia = transform(axes * np.sign(np.linalg.det(axes)), middle)
        if joint := links[0].joint:
            body.mass += self._drives[joint.name].mass
            body.inertia += self._drives[joint.name].inertia

    def _add_joint(self, link: Link) -> None:
        parent = self._root(str(link.parent))
        if (joint := link.joint) is None:
            self._scene.flanges.append(Flange(self._flanges[link.name], parent, link.name))
            return
        drive, position = self._drives[joint.name], self._positions[joint.driver]
        self._scene.joints.append(
            Joint(
                name=joint.name,
                parent=parent,
                child=link.name,
                X_parent_zero=invert(self._poses[parent]) @ self._poses[str(link.parent)] @ link.X_parent_link,
                sliding=joint.sliding,
                axis=joint.axis,
                lower=joint.limits["lower"],
                upper=joint.limits["upper"],
                effort=joint.limits["effort"],
                stiffness=drive.stiffness,
                damping=drive.damping,
                position=position,
                set_point=position + self._pressing(joint.name) / drive.stiffness,
            )
        )

    def _pressing(self, joint: str) -> float:
        """MuJoCo's one actuator drives both fingers."""
        arms = (arm for arm in self._model.arms.values() if joint in pushing_joints(self._model, arm))
        return sum(float(self._simulator.world.state.actuator(arm.finger.name).force[0]) / 2 for arm in arms)


def _shaped(scene: Scene, physics: Any, i: int, geoms: Any) -> Body:
    touching = (physics.geom_contype[geoms] | physics.geom_conaffinity[geoms]) > 0
    look, hulls = geoms[~touching][0], [trimesh.convex.convex_hull(_mesh(physics, g).vertices) for g in geoms[touching]]
    return Body(
        name="",
        kind="loose" if physics.body_dofnum[i] else "fixed",
        X_world_body=np.eye(4),
        looks=[Look(scene.add_mesh(_mesh(physics, look)), physics.geom_rgba[look].astype(float))],
        hulls=[scene.add_mesh(Mesh(np.array(hull.vertices), np.array(hull.faces))) for hull in hulls],
        mass=float(physics.body_mass[i]),
        X_body_inertia=_placed(physics.body_ipos[i], physics.body_iquat[i]),
        inertia=physics.body_inertia[i].copy(),
    )


def _mesh(physics: Any, geom: int) -> Mesh:
    """MuJoCo moves a mesh to its centre of mass, and the geom's pose moves it back."""
    mesh = physics.geom_dataid[geom]
    vertices = physics.mesh_vert[physics.mesh_vertadr[mesh] :][: physics.mesh_vertnum[mesh]]
    faces = physics.mesh_face[physics.mesh_faceadr[mesh] :][: physics.mesh_facenum[mesh]]
    return Mesh(apply(_placed(physics.geom_pos[geom], physics.geom_quat[geom]), vertices.astype(float)), faces.copy())


def _placed(position: Floats, wxyz: Floats) -> Transform:
    return from_xyz_quaternion(position, np.roll(wxyz, -1))
