"""The cell and the display's topics as a viser scene."""

import html
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import viser
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from labhand.cell.model import CellModel, JointPositions
from labhand.geometry.arrays import Transform
from labhand.geometry.transforms import quaternion
from labhand.jobs.viewpoint import Viewpoint
from labhand.motion.kinematics import Kinematics
from labhand.nodes.views.display_topics import CLOUD, GRASPS, MARKERS
from labhand.nodes.views.markers import CLOUD_LAYOUT
from labhand.nodes.wire import convert
from labhand.sim.appearance import coloured_pieces

HOST, FIRST_PORT = "127.0.0.1", 8080
_NO_SHADOWS: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}


class _PrivateServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Any page in the user's browser could otherwise ask for a public tunnel to the lab's cameras."""


class BrowserScene:
    def __init__(self, model: CellModel, title: str, view: Viewpoint) -> None:
        with redirect_stdout(None):
            self._server = server = _PrivateServer(HOST, FIRST_PORT, label=title, verbose=False)
        self._scene, self._kinematics = server.scene, Kinematics(model)
        self.url = f"http://{HOST}:{server.get_port()}"
        server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        # Shadows and an environment map would slow a computer with no GPU to a crawl.
        self._scene.configure_environment_map(None)
        self._scene.configure_default_lights(cast_shadow=False)
        self._scene.add_light_ambient("/light", intensity=1.2)
        camera = server.initial_camera
        camera.position, camera.look_at, camera.fov = view.eye, view.focus, np.pi / 4
        for name in ("robot", CLOUD, *MARKERS):
            self._add_switch(name)
        self._key = server.gui.add_html("")
        self._masks = server.gui.add_image(np.zeros((1, 4, 3), np.uint8), label="Masks", format="jpeg")
        self._links = {name: self._add_link(model, name) for name, link in model.links.items() if link.visuals}
        self._shown: dict[str, dict[str, Any]] = {topic: {} for topic in MARKERS}
        self.show_joints(model.home)

    def close(self) -> None:
        self._server.flush()
        with redirect_stdout(None):
            self._server.stop()

    def show_joints(self, positions: JointPositions) -> None:
        poses = self._kinematics.poses(positions)
        with self._server.atomic():
            for name, frame in self._links.items():
                frame.wxyz, frame.position = _placement(poses[name]).values()

    def show_cloud(self, cloud: PointCloud2) -> None:
        points = np.frombuffer(cloud.data, CLOUD_LAYOUT)
        xyz, rgb = np.ascontiguousarray(points["xyz"]), np.ascontiguousarray(points["bgra"][:, 2::-1])
        self._scene.add_point_cloud(f"/{CLOUD}/points", xyz, rgb, point_size=0.0018, precision="float32")

    def show_masks(self, image: Image) -> None:
        self._masks.image = convert.from_image(image, ("rgb8",))

    def show_markers(self, topic: str, array: MarkerArray) -> None:
        """Each array replaces the one before."""
        named = {f"/{topic}/{m.ns}-{m.id}": m for m in array.markers if m.action == Marker.ADD}
        if topic == GRASPS:
            # Labels in viser's scene have no colour.
            texts = [named.pop(name) for name in list(named) if named[name].type == Marker.TEXT_VIEW_FACING]
            lines = (
                f'<div style="color: rgb{_colour(m)}">{html.escape(m.text.replace(":", ": "))}</div>' for m in texts
            )
            self._key.content = f'<div style="padding: 0 .8em .5em; columns: 2">{"".join(lines)}</div>'
        with self._server.atomic():
            for name in self._shown[topic].keys() - named.keys():
                self._shown[topic][name].remove()
            self._shown[topic] = {name: self._add_marker(name, marker) for name, marker in named.items()}

    def _add_marker(self, name: str, marker: Marker) -> Any:
        scene, colour, where = self._scene, _colour(marker), _placement(convert.from_pose(marker.pose))
        points = np.array([(point.x, point.y, point.z) for point in marker.points], np.float32)
        if marker.type == Marker.TEXT_VIEW_FACING:
            return scene.add_label(name, marker.text, anchor="center-center", font_screen_scale=0.8, **where)
        if marker.type == Marker.TRIANGLE_LIST:
            faces, look = np.arange(len(points)).reshape(-1, 3), {"flat_shading": True, **where, **_NO_SHADOWS}
            return scene.add_mesh_simple(name, points, faces, color=colour, opacity=marker.color.a, **look)
        if marker.type == Marker.ARROW:
            sizes = {"shaft_radius": marker.scale.x / 2, "head_radius": marker.scale.y / 2}
            return scene.add_arrows(name, points[None], colour, head_length=marker.scale.z, **sizes, **where)
        ends = np.stack([points[:-1], points[1:]], 1) if marker.type == Marker.LINE_STRIP else points.reshape(-1, 2, 3)
        return scene.add_line_segments(name, ends, colour, thickness=marker.scale.x, **where)

    def _add_switch(self, name: str) -> None:
        group = self._scene.add_frame(f"/{name}", show_axes=False)
        switch = self._server.gui.add_checkbox(name.rpartition("/")[2].capitalize(), initial_value=True)
        switch.on_update(lambda _: setattr(group, "visible", switch.value))

    def _add_link(self, model: CellModel, name: str) -> viser.FrameHandle:
        frame = self._scene.add_frame(f"/robot/{name}", show_axes=False)
        for index, visual in enumerate(model.links[name].visuals):
            path, look = f"/robot/{name}/{index}", _placement(visual.X_link_visual) | _NO_SHADOWS
            if visual.mesh is None:
                rgba = np.full(4, 0.5) if visual.rgba is None else visual.rgba
                self._scene.add_box(path, rgba[:3], visual.size, **look)
                continue
            for piece, (vertices, faces, rgba) in enumerate(coloured_pieces(visual.mesh)):
                colour = (rgba if visual.rgba is None else visual.rgba)[:3]
                self._scene.add_mesh_simple(f"{path}-{piece}", vertices * visual.size, faces, color=colour, **look)
        return frame


def _placement(X: Transform) -> dict[str, Any]:
    return {"wxyz": np.roll(quaternion(X), 1), "position": X[:3, 3]}


def _colour(marker: Marker) -> tuple[int, int, int]:
    return round(255 * marker.color.r), round(255 * marker.color.g), round(255 * marker.color.b)
