"""Parts and depth images with known true poses."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh
from labhand.geometry.raster import render_patch
from labhand.geometry.transforms import from_xyz_rpy, transform

CAMERA = Intrinsics(640, 480, 620.0, 615.0, 322.0, 237.0)
X_CAMERA_TABLE = from_xyz_rpy((0, 0, 0.6), (np.pi - 0.25, 0.1, 0))
IDENTITY = np.eye(4)[None]


def union(*pieces):
    whole = trimesh.util.concatenate(pieces)
    return Mesh(np.array(whole.vertices), np.array(whole.faces))


def box(low, high):
    return trimesh.creation.box(bounds=np.array([low, high]) / 1000)


def turns_about(axis, count):
    angles = np.arange(count) * 2 * np.pi / count
    return np.array([transform(R) for R in Rotation.from_rotvec(np.outer(angles, axis)).as_matrix()])


BRACKET = union(box((-45, -15, 0), (45, 15, 15)), box((15, -15, 15), (45, 15, 75)))
CAN = union(trimesh.creation.cylinder(0.035, 0.1, sections=64))
CAN_SYMMETRIES = (turns_about((0, 0, 1), 720)[:, None] @ turns_about((1, 0, 0), 2)).reshape(-1, 4, 4)
STEP = union(box((-30, -16, -8), (30, 16, 8)), box((8, -16, 8), (30, 2, 26)))
PLATE = union(box((-40, -12, 0), (40, 12, 5)), box((16, 12, 0), (40, 40, 5)))
BLOCK = union(box((-35, -22, -12), (35, 22, 12)))
TABLE = union(box((-500, -400, -20), (500, 400, 0)))
BIN = union(
    box((-500, -400, -20), (500, 400, 0)),
    *(box((x, -116, 0), (x + 6, 116, 90)) for x in (-156, 150)),
    *(box((-156, y, 0), (156, y + 6, 90)) for y in (-116, 110)),
)


def on_table(x, y, z=0.0, rpy=(0, 0, 0)):
    return X_CAMERA_TABLE @ from_xyz_rpy((x, y, z), rpy)


def heap(seed, count):
    """Poses at any orientation, close enough to hide each other in part."""
    random = np.random.default_rng(seed)
    places = [(0.062 * (i % 4 - 1.5), 0.06 * (i // 4 - 0.5), 0.045 + 0.045 * ((i + i // 4) % 2)) for i in range(count)]
    return [X_CAMERA_TABLE @ transform(Rotation.random(rng=random).as_matrix(), place) for place in places]


def photograph(placed, camera=CAMERA, scenery=TABLE, noise=0.001, seed=0):
    """Noisy depth of (mesh, pose) pairs, and a picture in which each face has the colour of its first vertex."""
    depth = np.full((camera.height, camera.width), np.inf, np.float32)
    picture = np.full((*depth.shape, 3), 120, np.uint8)
    for mesh, X in [(scenery, X_CAMERA_TABLE), *placed]:
        patch = render_patch(mesh, X, camera)
        front = (patch.depth > 0) & (patch.depth < depth[patch.window])
        depth[patch.window][front] = patch.depth[front]
        if mesh.colours is not None:
            picture[patch.window][front] = 0.7 * mesh.colours[mesh.faces[patch.face[front], 0]]
    depth += np.random.default_rng(seed).normal(0, noise, depth.shape)
    return np.nan_to_num(depth, posinf=0), picture


def save_mesh(mesh, path, scale=1.0):
    trimesh.Trimesh(mesh.vertices * scale, mesh.faces, vertex_colors=mesh.colours, process=False).export(path)
    return path
