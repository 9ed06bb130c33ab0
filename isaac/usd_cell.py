"""A scene from labhand as USD physics. Needs only `pxr`, with or without Isaac Sim.

labhand has read the cell's URDF, and merged the links that are fixed together: see labhand.sim.foreign.scene.
"""

import math

from pxr import Gf, Sdf, UsdGeom, UsdLux, UsdPhysics, UsdShade

ROBOTS = "/World/Robots"
BASE = "Base"
CONTACT_OFFSET = 0.002
APERTURE = 20.0


def body_path(body):
    return f"{ROBOTS if body['kind'] == 'link' else '/World'}/{body['name']}"


def build_stage(stage, scene):
    """Returns each camera's path."""
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdGeom.Xform.Define(stage, "/World")
    UsdLux.DomeLight.Define(stage, "/World/Light").CreateIntensityAttr(1000.0)
    robots = UsdGeom.Xform.Define(stage, ROBOTS).GetPrim()
    UsdPhysics.ArticulationRootAPI.Apply(robots)
    _physx(robots, "Articulation", enabledSelfCollisions=False, solverPositionIterationCount=32, sleepThreshold=0.0)
    bodies = {body["name"]: body for body in scene["bodies"]}
    for body in bodies.values():
        _add_body(stage, scene, body)
    UsdPhysics.FixedJoint.Define(stage, f"{ROBOTS}/Joints/Mount").CreateBody1Rel().SetTargets([f"{ROBOTS}/{BASE}"])
    for flange in scene["flanges"]:
        X_world_parent, X_world_child = (_matrix(bodies[flange[end]]["X_world_body"]) for end in ("parent", "child"))
        joint = UsdPhysics.FixedJoint.Define(stage, f"{ROBOTS}/Joints/{flange['arm']}_Flange")
        _connect(joint, flange, X_world_child * X_world_parent.GetInverse(), Gf.Matrix4d(1))
    for joint in scene["joints"]:
        _add_joint(stage, joint)
    return {c["name"]: _add_camera(stage, f"{body_path(bodies[c['body']])}/{c['name']}", c) for c in scene["cameras"]}


def _add_body(stage, scene, body):
    path = body_path(body)
    frame = UsdGeom.Xform.Define(stage, path)
    _place(frame, _matrix(body["X_world_body"]))
    if body["kind"] != "fixed":
        UsdPhysics.RigidBodyAPI.Apply(frame.GetPrim())
        _physx(frame.GetPrim(), "RigidBody", disableGravity=body["kind"] == "link")
        mass, X_body_inertia = UsdPhysics.MassAPI.Apply(frame.GetPrim()), _matrix(body["X_body_inertia"])
        mass.CreateMassAttr(body["mass"])
        mass.CreateCenterOfMassAttr(Gf.Vec3f(X_body_inertia.ExtractTranslation()))
        mass.CreatePrincipalAxesAttr(Gf.Quatf(X_body_inertia.ExtractRotationQuat()))
        mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*body["inertia"]))
    for i, look in enumerate(body["looks"]):
        mesh = _add_mesh(stage, f"{path}/Look{i}", scene["meshes"][look["mesh"]])
        mesh.CreateDisplayColorAttr([Gf.Vec3f(*look["rgba"][:3])])
    for i, hull in enumerate(body["hulls"]):
        mesh = _add_mesh(stage, f"{path}/Hull{i}", scene["meshes"][hull])
        _make_solid(stage, mesh, scene["friction"])
        UsdPhysics.MeshCollisionAPI.Apply(mesh.GetPrim()).CreateApproximationAttr(UsdPhysics.Tokens.convexHull)
    for i, primitive in enumerate(body["primitives"]):
        _make_solid(stage, _add_primitive(stage, f"{path}/Shape{i}", primitive["shape"]), primitive["friction"])


def _add_mesh(stage, path, data):
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreatePointsAttr([Gf.Vec3f(*vertex) for vertex in data["vertices"]])
    mesh.CreateFaceVertexCountsAttr([3] * len(data["faces"]))
    mesh.CreateFaceVertexIndicesAttr([corner for face in data["faces"] for corner in face])
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    return mesh


def _add_primitive(stage, path, shape):
    if shape["radius"] == 0:
        solid = UsdGeom.Cube.Define(stage, path)
        solid.CreateSizeAttr(2.0)
    elif shape["half"][2] == 0:
        solid = UsdGeom.Sphere.Define(stage, path)
        solid.CreateRadiusAttr(shape["radius"])
    else:
        solid = UsdGeom.Capsule.Define(stage, path)
        solid.CreateRadiusAttr(shape["radius"])
        solid.CreateHeightAttr(2 * shape["half"][2])
        solid.CreateAxisAttr(UsdGeom.Tokens.z)
    _place(solid, _matrix(shape["X"]))
    if shape["radius"] == 0:
        solid.AddScaleOp().Set(Gf.Vec3f(*shape["half"]))
    return solid


def _make_solid(stage, shape, friction):
    material = UsdShade.Material.Define(stage, f"/World/Materials/Friction{round(100 * friction)}")
    physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    physics.CreateStaticFrictionAttr(friction)
    physics.CreateDynamicFrictionAttr(friction)
    _physx(material.GetPrim(), "Material", frictionCombineMode="max")
    shape.CreatePurposeAttr(UsdGeom.Tokens.guide)
    UsdPhysics.CollisionAPI.Apply(shape.GetPrim())
    _physx(shape.GetPrim(), "Collision", contactOffset=CONTACT_OFFSET, restOffset=0.0)
    UsdShade.MaterialBindingAPI.Apply(shape.GetPrim()).Bind(material, UsdShade.Tokens.weakerThanDescendants, "physics")


def _add_joint(stage, joint):
    """USD's joints turn about x, and count angles in degrees."""
    schema, kind, unit = UsdPhysics.RevoluteJoint, "angular", math.degrees(1)
    if joint["sliding"]:
        schema, kind, unit = UsdPhysics.PrismaticJoint, "linear", 1.0
    prim = schema.Define(stage, f"{ROBOTS}/Joints/{joint['name']}")
    X_child_axis = Gf.Matrix4d(1).SetRotate(Gf.Rotation(Gf.Vec3d(1, 0, 0), Gf.Vec3d(*joint["axis"])))
    _connect(prim, joint, X_child_axis * _matrix(joint["X_parent_zero"]), X_child_axis)
    prim.CreateAxisAttr(UsdPhysics.Tokens.x)
    prim.CreateLowerLimitAttr(joint["lower"] * unit)
    prim.CreateUpperLimitAttr(joint["upper"] * unit)
    drive = UsdPhysics.DriveAPI.Apply(prim.GetPrim(), kind)
    drive.CreateTypeAttr(UsdPhysics.Tokens.force)
    drive.CreateStiffnessAttr(joint["stiffness"] / unit)
    drive.CreateDampingAttr(joint["damping"] / unit)
    drive.CreateMaxForceAttr(joint["effort"])
    drive.CreateTargetPositionAttr(joint["set_point"] * unit)
    prim.GetPrim().AddAppliedSchema(f"PhysicsJointStateAPI:{kind}")
    _set(prim.GetPrim(), f"state:{kind}:physics:position", float(joint["position"] * unit))


def _connect(joint, ends, X_parent_joint, X_child_joint):
    joint.CreateBody0Rel().SetTargets([f"{ROBOTS}/{ends['parent']}"])
    joint.CreateBody1Rel().SetTargets([f"{ROBOTS}/{ends['child']}"])
    joint.CreateLocalPos0Attr(Gf.Vec3f(X_parent_joint.ExtractTranslation()))
    joint.CreateLocalRot0Attr(Gf.Quatf(X_parent_joint.ExtractRotationQuat()))
    joint.CreateLocalPos1Attr(Gf.Vec3f(X_child_joint.ExtractTranslation()))
    joint.CreateLocalRot1Attr(Gf.Quatf(X_child_joint.ExtractRotationQuat()))


def _add_camera(stage, path, settings):
    """With square pixels and a central principal point, as Isaac Sim renders and reports it. USD looks along -z."""
    lens, camera = settings["lens"], UsdGeom.Camera.Define(stage, path)
    half_turn = Gf.Matrix4d(1).SetRotate(Gf.Rotation(Gf.Vec3d(1, 0, 0), 180))
    _place(camera, half_turn * _matrix(settings["X_body_camera"]))
    camera.CreateFocalLengthAttr(APERTURE * lens["fx"] / lens["width"])
    camera.CreateHorizontalApertureAttr(APERTURE)
    camera.CreateVerticalApertureAttr(APERTURE * lens["height"] / lens["width"])
    camera.CreateClippingRangeAttr(Gf.Vec2f(0.03, 10.0))
    return path


def _matrix(rows):
    """USD multiplies row vectors, so its products read the other way round."""
    return Gf.Matrix4d(*(float(value) for row in rows for value in row)).GetTranspose()


def _place(prim, X):
    prim.AddTranslateOp().Set(X.ExtractTranslation())
    prim.AddOrientOp().Set(Gf.Quatf(X.ExtractRotationQuat()))


def _physx(prim, schema, **values):
    """What PhysxSchema's classes would write, which plain USD lacks."""
    prim.AddAppliedSchema(f"Physx{schema}API")
    for name, value in values.items():
        _set(prim, f"physx{schema}:{name}", value)


def _set(prim, name, value):
    types = Sdf.ValueTypeNames
    kind = {bool: types.Bool, int: types.Int, float: types.Float, str: types.Token}[type(value)]
    prim.CreateAttribute(name, kind, custom=False).Set(value)
