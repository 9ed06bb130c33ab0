"""Simulated scenes for pose estimation: piles in a bin, and parts scattered on a table."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks.pose.parts import PARTS, Part, random_part
from benchmarks.pose.sensors import SENSORS
from labhand.geometry.arrays import Depth, Transform
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import Mesh, diameter
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import from_xyz_quaternion, from_xyz_rpy, invert, transform

Fixture = tuple[tuple[float, float, float], tuple[float, float, float]]
"""A box: its size and its centre."""

BIN: list[Fixture] = [
    ((1.0, 0.9, 0.1), (0, 0, -0.055)),
    ((0.31, 0.23, 0.02), (0, 0, -0.01)),
    *(((0.006, 0.232, 0.09), (x, 0, 0.045)) for x in (-0.153, 0.153)),
    *(((0.312, 0.006, 0.09), (0, y, 0.045)) for y in (-0.113, 0.113)),
]
ROOM: list[Fixture] = [
    ((1.3, 1.1, 0.04), (0, 0.15, -0.02)),
    ((1.2, 1.2, 0.1), (0, 1.0, -0.7)),
    ((3, 0.1, 2), (0, 1.3, 0)),
]


def drop(
    parts: list[Part], fixtures: list[Fixture], spread: tuple[float, float], random: np.random.Generator
) -> list[Transform]:
    spec = mujoco.MjSpec()
    spec.option.timestep = 0.002
    spec.default.geom.solref = (0.005, 1)
    for size, centre in fixtures:
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=np.array(size) / 2, pos=centre)
    height = 0.02
    for index, part in enumerate(parts):
        size = diameter(part.mesh.vertices)
        height += 0.6 * size
        place = (*random.uniform(-1, 1, 2) * spread, height)
        body = spec.worldbody.add_body(pos=place, quat=Rotation.random(rng=random).as_quat())
        body.add_joint(type=mujoco.mjtJoint.mjJNT_FREE, damping=0.0)
        for number, piece in enumerate(part.pieces):
            hull = spec.add_mesh(name=f"{index}.{number}", uservert=piece.convex_hull.vertices.ravel(), maxhullvert=80)
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=hull.name)
    model = spec.compile()
    data = mujoco.MjData(model)
    for _ in range(int(500 * (height / 0.6 + 0.8))):
        mujoco.mj_step(model, data)
        velocities = data.qvel.reshape(-1, 6)
        np.clip(velocities[:, :3], -0.6, 0.6, out=velocities[:, :3])
        velocities[:, 3:] *= 0.98
    return [from_xyz_quaternion(q[:3], np.roll(q[3:], -1)) for q in data.qpos.reshape(-1, 7)]


def photograph(
    meshes: list[Mesh], poses: list[Transform], scenery: trimesh.Trimesh, X_camera_world: Transform, camera: Intrinsics
) -> tuple[np.ndarray, list[np.ndarray], list[float]]:
    """True depth, and each part's visible pixels and visible share."""
    alone = [render_depth(mesh, X, camera) for mesh, X in zip(meshes, poses, strict=True)]
    layers = np.array([*alone, render_depth(Mesh(scenery.vertices, scenery.faces), X_camera_world, camera)])
    depth = np.nan_to_num(np.where(layers > 0, layers, np.inf).min(axis=0), posinf=0)
    masks = [(layer > 0) & (layer == depth) for layer in alone]
    return depth, masks, [mask.sum() / max(np.count_nonzero(a), 1) for mask, a in zip(masks, alone, strict=True)]


def write_models(folder: Path, parts: dict[int, Part]) -> None:
    infos = {}
    folder.mkdir(parents=True)
    for number, part in parts.items():
        trimesh.Trimesh(part.mesh.vertices * 1000, part.mesh.faces).export(folder / f"obj_{number:06d}.ply")
        info = infos[number] = {"diameter": 1000 * diameter(part.mesh.vertices)}
        if part.symmetries:
            info["symmetries_discrete"] = [S.ravel().tolist() for S in part.symmetries]
        if part.round_about_z:
            info["symmetries_continuous"] = [{"axis": [0, 0, 1], "offset": [0, 0, 0]}]
    (folder / "models_info.json").write_text(json.dumps(infos))


def junk(random: np.random.Generator) -> list[trimesh.Trimesh]:
    """Things of no known shape, half buried around and behind the middle of the table."""
    pieces = []
    for _ in range(random.integers(10, 45)):
        place = np.array([*random.uniform((-0.7, -0.3), (0.7, 1.0)), random.uniform(-0.02, 0.04)])
        if np.abs(place[:2]).max() > 0.3:
            turn = (
                Rotation.random(rng=random) if random.random() < 0.5 else Rotation.from_euler("z", random.uniform(0, 7))
            )
            thing = random_part(random, random.uniform(0.05, 0.25))
            pieces += [piece.apply_transform(transform(turn.as_matrix(), place)) for piece in thing.pieces]
    return pieces


class Shot(NamedTuple):
    depth: Depth
    camera: Intrinsics
    poses: list[Transform]
    visible: list[float]


def shoot(parts: list[Part], on_table: bool, sensor: str, random: np.random.Generator) -> Shot:
    """Drop the parts into the bin or onto the table, and take a depth image from a random place."""
    if on_table:
        fixtures, spread = ROOM, (0.17, 0.15)
        focal, distance, tilt = (
            random.choice([570.0, 600.0, 1000.0]),
            random.uniform(0.7, 1.2),
            random.uniform(0.6, 1.2),
        )
    else:
        fixtures, spread = BIN, (0.1, 0.06) if len(parts) > 2 else (0.125, 0.085)
        focal, distance, tilt = (
            random.uniform(580, 900),
            random.uniform(0.55, 0.9 if sensor == "stereo" else 0.7),
            random.uniform(0, 0.3),
        )
    camera = Intrinsics(640, 480, focal, focal, 319.5, 239.5)
    X_world_camera = from_xyz_rpy((0, 0, 0), (tilt, 0, random.uniform(-0.4, 0.4))) @ from_xyz_rpy(
        (0, 0, distance), (np.pi, 0, 0)
    )
    poses = [invert(X_world_camera) @ X for X in drop(parts, fixtures, spread, random)]
    scenery = [trimesh.creation.box(size, transform(translation=at)).subdivide_to_size(0.3) for size, at in fixtures]
    scenery = trimesh.util.concatenate(scenery + (junk(random) if on_table else []))
    depth, masks, visible = photograph([part.mesh for part in parts], poses, scenery, invert(X_world_camera), camera)
    measured = SENSORS[sensor](depth, camera, np.any([depth < 0, *masks], axis=0), random)
    return Shot(np.where(measured < 6, measured, 0), camera, poses, visible)


def write_piles(out: Path, sensor: str, frames: int, seed: int, counts: tuple[int, int] = (6, 24)) -> Path:
    """A BOP data set whose frames take the parts in turn. A target is at least half visible."""
    random, parts = np.random.default_rng(seed), dict(enumerate(PARTS.values(), 1))
    write_models(out / "models", parts)
    scene = out / "test" / "000001"
    (scene / "depth").mkdir(parents=True)
    cameras, truths, visibilities, targets = {}, {}, {}, []
    for frame in range(frames):
        number, count = frame % len(parts) + 1, int(random.integers(*counts, endpoint=True))
        depth, camera, poses, visible = shoot([parts[number]] * count, False, sensor, random)
        cv2.imwrite(str(scene / "depth" / f"{frame:06d}.png"), np.rint(depth * 1e4).astype(np.uint16))
        cameras[frame] = {"cam_K": [camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1], "depth_scale": 0.1}
        truths[frame] = [
            {"obj_id": number, "cam_R_m2c": X[:3, :3].ravel().tolist(), "cam_t_m2c": (1000 * X[:3, 3]).tolist()}
            for X in poses
        ]
        visibilities[frame] = [{"visib_fract": share} for share in visible]
        if wanted := sum(bool(share >= 0.5) for share in visible):
            targets.append({"scene_id": 1, "im_id": frame, "obj_id": number, "inst_count": wanted})
    for name, content in (("camera", cameras), ("gt", truths), ("gt_info", visibilities)):
        (scene / f"scene_{name}.json").write_text(json.dumps(content))
    (out / "test_targets_bop19.json").write_text(json.dumps(targets))
    return out
