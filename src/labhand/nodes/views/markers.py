"""What the task sees and means to do, as markers in the world's frame."""

import array
from collections.abc import Mapping, Sequence

import numpy as np
from geometry_msgs.msg import Vector3
from numpy.typing import ArrayLike
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from labhand.devices.protocols import Frame
from labhand.evaluation.overlay import PALETTE
from labhand.geometry.arrays import Floats, Picture, Transform
from labhand.geometry.mesh import Mesh
from labhand.geometry.simplify import simplified
from labhand.geometry.transforms import apply, transform
from labhand.grasping.grasp import REFUSALS, Grasp
from labhand.nodes.wire import convert
from labhand.perception.pose import PoseEstimate

FACES_PER_METRE, MOST_FACES = 10_000, 3000
"""For a part's marker, by its size."""
CLOUD_POINTS = 120_000
GRASPS_OF_A_KIND = 12
METRES_PER_NEWTON, METRES_PER_NEWTON_METRE = 0.005, 0.05
_REFUSAL_COLOURS = [(255, 150, 0), (235, 40, 40), (230, 70, 220), (150, 110, 255), (240, 220, 0), (170, 115, 70)]
GRASP_COLOURS = {
    "best": (255, 255, 255),
    "usable": (0, 220, 90),
    **{reason: _REFUSAL_COLOURS[index % len(_REFUSAL_COLOURS)] for index, reason in enumerate(REFUSALS)},
}
CLOUD_LAYOUT = np.dtype([("xyz", "<f4", 3), ("bgra", "u1", 4)])
_TEXT_HEIGHT = 0.016


def replacing(markers: Sequence[Marker]) -> MarkerArray:
    return MarkerArray(markers=[Marker(header=Header(frame_id="world"), action=Marker.DELETEALL), *markers])


class PartMarkers:
    def __init__(self, parts: Mapping[str, Mesh]) -> None:
        self._parts = {name: simplified(mesh, _face_count(mesh)) for name, mesh in parts.items()}
        self._corners = {name: _points(mesh.vertices[mesh.faces]) for name, mesh in self._parts.items()}

    def __call__(self, poses: Sequence[PoseEstimate], X_world_camera: Transform) -> list[Marker]:
        markers = []
        for index, pose in enumerate(pose for pose in poses if pose.part in self._parts):
            X_world_part = X_world_camera @ pose.X_camera_part
            mesh = _marker(
                Marker.TRIANGLE_LIST, "meshes", index, PALETTE[index % len(PALETTE)], (1, 1, 1), X_world_part
            )
            mesh.points, mesh.color.a = self._corners[pose.part], 0.8
            corners = apply(X_world_part, self._parts[pose.part].vertices)
            above = (*corners.mean(axis=0)[:2], corners[:, 2].max() + _TEXT_HEIGHT)
            markers += [mesh, _text("scores", index, f"{pose.score:.2f}", above)]
        return markers


def grasp_markers(grasps: Sequence[Grasp]) -> list[Marker]:
    """A namespace for each verdict, and a key to their colours beside them."""
    groups: dict[str, list[Grasp]] = {}
    for index, grasp in enumerate(grasps):
        groups.setdefault(grasp.refusal or ("usable" if index else "best"), []).append(grasp)
    markers = []
    for row, (verdict, members) in enumerate(groups.items()):
        colour, width = GRASP_COLOURS.get(verdict, (160, 160, 160)), 0.004 if verdict == "best" else 0.0012
        lines = _marker(Marker.LINE_LIST, verdict, 0, colour, (width, 0, 0))
        lines.points = _points([apply(g.X_world_tcp, _hand(g.opening)) for g in members[:GRASPS_OF_A_KIND]])
        corner = np.max([grasp.X_world_tcp[:3, 3] for grasp in grasps], axis=0)
        place = corner + np.array([0, 0.12, 1.8 * _TEXT_HEIGHT * (len(groups) - row)])
        markers += [lines, _text(verdict, 1, f"{verdict}:{len(members)}", place, colour)]
    return markers


def path_marker(arm: str, index: int, points: Floats) -> Marker:
    line = _marker(Marker.LINE_STRIP, arm, index, (0, 200, 255), (0.004, 0, 0))
    line.points = _points(points)
    return line


def wrench_markers(arm: str, tcp: Floats, force: Floats, torque: Floats) -> list[Marker]:
    """RViz's own display would draw a wrench in the world's axes at the world's origin."""
    markers = [_text(arm, 0, f"{np.linalg.norm(force):.0f}N", tcp + np.array([0, 0.07, 0.03]), (255, 110, 110))]
    arrows = (METRES_PER_NEWTON * force, (255, 60, 60)), (METRES_PER_NEWTON_METRE * torque, (240, 220, 0))
    for index, (vector, colour) in enumerate(arrows, start=1):
        if (length := float(np.linalg.norm(vector))) > 1e-4:
            markers.append(_marker(Marker.ARROW, arm, index, colour, (0.005, 0.012, min(0.02, length / 2))))
            markers[-1].points = _points([tcp, tcp + vector])
    return markers


def to_cloud(frame: Frame, picture: Picture) -> PointCloud2:
    stride = int(np.ceil(np.sqrt(frame.depth.size / CLOUD_POINTS)))
    measured = frame.depth[::stride, ::stride] > 0
    points = np.zeros(np.count_nonzero(measured), CLOUD_LAYOUT)
    points["xyz"] = apply(frame.X_world_camera, frame.intrinsics.unproject(frame.depth)[::stride, ::stride][measured])
    points["bgra"][:, :3], points["bgra"][:, 3] = picture[::stride, ::stride, ::-1][measured], 255
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate(("x", "y", "z", "rgb"))
    ]
    cloud = PointCloud2(header=Header(frame_id="world"), height=1, width=len(points), fields=fields, is_dense=True)
    cloud.point_step, cloud.row_step, cloud.data = points.itemsize, points.nbytes, array.array("B", points.tobytes())
    return cloud


def _face_count(mesh: Mesh) -> int:
    return int(np.clip(FACES_PER_METRE * np.linalg.norm(np.ptp(mesh.vertices, axis=0)), 400, MOST_FACES))


def _hand(opening: float) -> Floats:
    """The ends of each line: two fingers on a stem, or a cross for a cup."""
    if opening == 0:
        return np.array([(0, 0, 0), (0, 0, -0.05), (-0.008, 0, 0), (0.008, 0, 0), (0, -0.008, 0), (0, 0.008, 0)])
    tip, back = np.array([0, opening / 2, 0]), np.array([0, 0, -0.035])
    return np.array([tip, tip + back, -tip, back - tip, tip + back, back - tip, back, 1.7 * back])


def _points(values: ArrayLike) -> list[object]:
    return [convert.to_xyz(point) for point in np.reshape(values, (-1, 3)).tolist()]


def _marker(
    kind: int, group: str, index: int, colour: ArrayLike, scale: Sequence[float], X: Transform | None = None
) -> Marker:
    """With no stamp, so that it needs no transform and no clock."""
    red, green, blue = (np.asarray(colour) / 255).tolist()
    marker = Marker(
        header=Header(frame_id="world"), ns=group, id=index, type=kind, scale=convert.to_xyz(scale, Vector3)
    )
    marker.color = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    if X is not None:
        marker.pose = convert.to_pose(X)
    return marker


def _text(group: str, index: int, text: str, place: ArrayLike, colour: ArrayLike = (255, 255, 255)) -> Marker:
    marker = _marker(Marker.TEXT_VIEW_FACING, group, index, colour, (0, 0, _TEXT_HEIGHT), transform(None, place))
    marker.text = text
    return marker
