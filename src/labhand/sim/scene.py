"""The MuJoCo model of a cell, built from the same links as the planner's world."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labhand.cell.model import ArmModel, CellModel
from labhand.cell.urdf import Link
from labhand.geometry.arrays import Floats, Ints, Transform
from labhand.geometry.convex import RoundedBox
from labhand.geometry.transforms import quaternion
from labhand.sim.appearance import coloured_pieces
from labhand.sim.bodies import Body
from labhand.sim.engine import mujoco

TIMESTEP = 0.002
FRICTION = 0.4
PAD_FRICTION = 0.8
JOINT_FRICTION = 0.2
FINGER_MASS = 1.0
"""What a gripper's motor and gears add to its fingers, in kg along the opening."""
_HIDDEN = 3
ROBOT, LOOSE = 1, 2
"""Contact types: what moves of the robots, and whatever lies loose."""


def placement(X: Transform) -> dict[str, Floats]:
    return {"pos": X[:3, 3], "quat": np.roll(quaternion(X), 1)}


def build_scene(model: CellModel, bodies: Sequence[Body]) -> Any:
    """An `MjSpec`, which a task's simulator may add to."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep = TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    # Bodies at rest drop out of the computation until something touches them.
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP if bodies else 0
    spec.memory = 2**28
    spec.default.geom.friction = (FRICTION, 0.002, 0.0001)
    spec.default.geom.solref = (2.5 * TIMESTEP, 1)
    spec.default.geom.solimp = (0.97, 0.995, 0.001, 0.5, 2)
    _light(spec)
    for link in list(model.links.values())[1:]:
        _add_link(spec, link, moves=bool(model.joints_above(link.name)))
    for arm in model.arms.values():
        _add_servos(spec, model, arm)
        # MuJoCo lets a link pass through its parent, unless the parent is fixed to the world.
        base, first_link = model.chain(arm.tcp)[1:3]
        spec.add_exclude(bodyname1=base, bodyname2=first_link)
    for body in bodies:
        _add_body(spec, body)
    return spec


def add_fixed_body(spec: Any, body: Body, X_world_body: Transform) -> None:
    fixed = spec.worldbody.add_body(name=body.name, **placement(X_world_body))
    fixed.add_geom(
        contype=0, conaffinity=0, rgba=(0.2, 0.5, 0.62, 1), **_add_mesh(spec, body.mesh.vertices, body.mesh.faces)
    )
    for hull in body.hulls:
        fixed.add_geom(group=_HIDDEN, contype=0, conaffinity=ROBOT | LOOSE, **_add_mesh(spec, hull))


def _light(spec: Any) -> None:
    spec.stat.extent = 1.0
    spec.visual.map.znear, spec.visual.map.zfar = 0.03, 10.0
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.35,) * 3, (0.35,) * 3
    spec.visual.headlight.specular = (0, 0, 0)
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        dir=(-0.3, 0.45, -1),
        diffuse=(0.4,) * 3,
        specular=(0.1,) * 3,
        castshadow=False,
    )


def _add_link(spec: Any, link: Link, moves: bool) -> None:
    # The arms' controllers carry their own weight, though not a payload's.
    body = spec.body(link.parent).add_body(name=link.name, gravcomp=float(moves), **placement(link.X_parent_link))
    body.explicitinertial = True
    body.mass, body.ipos, body.inertia = link.mass, link.centre_of_mass, link.inertia
    if joint := link.joint:
        body.add_joint(
            name=joint.name,
            type=mujoco.mjtJoint.mjJNT_SLIDE if joint.sliding else mujoco.mjtJoint.mjJNT_HINGE,
            axis=joint.axis,
            range=(joint.limits["lower"], joint.limits["upper"]),
        )
    for shape in link.shapes:
        geom = body.add_geom(group=_HIDDEN, **_primitive(shape), **placement(shape.X))
        geom.contype, geom.conaffinity = (ROBOT, LOOSE) if moves else (0, ROBOT | LOOSE)
        if link.name.endswith("_pad") and moves:
            geom.friction[0], geom.condim = PAD_FRICTION, 4
    for visual in link.visuals:
        look = {"contype": 0, "conaffinity": 0, **placement(visual.X_link_visual)}
        if visual.mesh is None:
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=visual.size / 2, rgba=visual.rgba, **look)
            continue
        for vertices, faces, rgba in coloured_pieces(visual.mesh):
            mesh = _add_mesh(spec, vertices * visual.size, faces)
            body.add_geom(rgba=rgba if visual.rgba is None else visual.rgba, **mesh, **look)


def _primitive(shape: RoundedBox) -> dict[str, Any]:
    if shape.radius == 0:
        return {"type": mujoco.mjtGeom.mjGEOM_BOX, "size": shape.half}
    kind = mujoco.mjtGeom.mjGEOM_CAPSULE if shape.half[2] > 0 else mujoco.mjtGeom.mjGEOM_SPHERE
    return {"type": kind, "size": (shape.radius, shape.half[2], 0)}


def _add_mesh(spec: Any, vertices: Floats, faces: Ints | None = None) -> dict[str, Any]:
    mesh = spec.add_mesh(name=f"mesh{len(spec.meshes)}", uservert=vertices.ravel())
    if faces is not None:
        mesh.userface, mesh.inertia = faces.ravel(), mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    return {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": mesh.name}


def _add_servos(spec: Any, model: CellModel, arm: ArmModel) -> None:
    """One position servo for each driven joint. `sim.servos` sets the gains."""
    for name in (*arm.joints, arm.finger.name):
        effort = model.joints[name].limits["effort"]
        spec.joint(name).armature = 0.3 if effort > 50 else 0.1
        spec.joint(name).frictionloss = JOINT_FRICTION if name in arm.joints else 0
        spec.add_actuator(
            name=name,
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-effort, effort),
        )
    for joint in model.joints.values():
        if joint.driver != arm.finger.name:
            continue
        # The motor sits on the driven joint. With its inertia spread over the linkage, the fingers would chatter.
        mass = FINGER_MASS * (1 if joint is arm.finger else 0.15)
        spec.joint(joint.name).armature = mass * (2 if joint.sliding else 0.11) ** 2
        if joint is not arm.finger:
            coupling = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=joint.driver)
            coupling.data[:5] = (0, 1, 0, 0, 0)
            coupling.solref, coupling.solimp = (2 * TIMESTEP, 1), (0.99, 0.999, 0.001, 0.5, 2)


def _add_body(spec: Any, body: Body) -> None:
    look = _add_mesh(spec, body.mesh.vertices, body.mesh.faces)
    hulls = [_add_mesh(spec, hull) for hull in body.hulls]
    for name in body.copies:
        loose = spec.worldbody.add_body(name=name)
        loose.add_freejoint(name=name)
        loose.add_geom(contype=0, conaffinity=0, density=0, rgba=(0.93, 0.62, 0.2, 1), **look)
        for hull in hulls:
            loose.add_geom(group=_HIDDEN, contype=LOOSE, conaffinity=LOOSE, density=body.density, **hull)
