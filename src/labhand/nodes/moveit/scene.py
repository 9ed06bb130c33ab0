"""Keeping MoveIt's planning scene equal to what one free move must avoid."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import trimesh
from geometry_msgs.msg import Point, Pose
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject
from scipy.spatial import ConvexHull
from shape_msgs.msg import Mesh, MeshTriangle
from std_msgs.msg import Header

from labhand.cell.model import CellModel
from labhand.errors import LabhandError
from labhand.geometry.convex import Hull
from labhand.motion.collision import CollisionModel
from labhand.motion.kinematics import Kinematics
from labhand.motion.request import PlanRequest

HELD = "held part"
OBSTACLES = "measured obstacles"
_BALL = np.array(trimesh.creation.icosphere(subdivisions=1).vertices)


class Scene:
    """MoveIt pads neither a held part nor one arm against another, so the surroundings are grown instead."""

    def __init__(self, model: CellModel, monitor: Any) -> None:
        self._monitor, self._kinematics = monitor, Kinematics(model)
        self._shapes = {name: CollisionModel(self._kinematics, arm) for name, arm in model.arms.items()}
        self._present: dict[str, bytes] = {}

    def arrange(self, request: PlanRequest, padding: float) -> Any:
        """Returns the robot's state at the request's start, with the held part attached."""
        shapes = self._shapes[request.arm]
        names, poses = np.array(shapes.names), self._kinematics.poses(request.start)
        things: dict[str, list[Hull]] = {OBSTACLES: list(request.obstacles)} if request.obstacles else {}
        for index in np.flatnonzero(shapes.depths < 0):
            link = shapes.names[index]
            things.setdefault(f"around {link}", []).append(shapes.hulls[index].moved(poses[link]))
        with self._monitor.read_write() as scene:
            # Unlike a message that detaches the part, this does not leave it behind in the world.
            scene.current_state.clear_attached_bodies()
            scene.current_state.joint_positions = {name: float(request.start[name]) for name in self._driven}
            scene.current_state.update()
            for link in set(names[shapes.depths == 1].tolist()):
                for name in things:
                    scene.allowed_collision_matrix.set_entry(link, name, True)
        self._replace(things, padding)
        if request.held is not None:
            self._attach(request.held, shapes.arm.tcp, names[shapes.depths >= len(shapes.columns) - 1].tolist())
        with self._monitor.read_only() as scene:
            # A state made any other way would hold nothing.
            return copy.deepcopy(scene.current_state)

    @property
    def _driven(self) -> tuple[str, ...]:
        return self._kinematics.model.driven_joints

    def _replace(self, things: dict[str, list[Hull]], padding: float) -> None:
        for name in self._present.keys() - things.keys():
            self._monitor.process_collision_object(CollisionObject(id=name, operation=CollisionObject.REMOVE))
            del self._present[name]
        for name, hulls in things.items():
            mark = np.concatenate([[*hull.points.flat, hull.radius + padding] for hull in hulls]).round(4).tobytes()
            if self._present.get(name) != mark:
                _require(self._monitor.process_collision_object(_solid(name, "world", hulls, padding)), name)
                self._present[name] = mark

    def _attach(self, held: Hull, tcp: str, touching: list[str]) -> None:
        part = AttachedCollisionObject(link_name=tcp, object=_solid(HELD, tcp, [held], 0), touch_links=touching)
        _require(self._monitor.process_attached_collision_object(part), HELD)


def _require(taken: bool, name: str) -> None:
    if not taken:
        raise LabhandError(f"MoveIt's planning scene refused the object {name!r}")


def _solid(name: str, frame: str, hulls: Sequence[Hull], padding: float) -> CollisionObject:
    meshes = [_mesh(hull, padding) for hull in hulls]
    return CollisionObject(header=Header(frame_id=frame), id=name, meshes=meshes, mesh_poses=[Pose()] * len(meshes))


def _mesh(hull: Hull, padding: float) -> Mesh:
    """Inside the grown hull by at most 7% of its radius, so that what is clear of that is clear of this."""
    points = (hull.points[:, None] + max(hull.radius + padding, 1e-4) * _BALL).reshape(-1, 3)
    corners, triangles = np.unique(ConvexHull(points).simplices, return_inverse=True)
    return Mesh(
        vertices=[Point(x=x, y=y, z=z) for x, y, z in points[corners].tolist()],
        triangles=[MeshTriangle(vertex_indices=row) for row in triangles.reshape(-1, 3).astype(np.uint32)],
    )
