import shutil
from dataclasses import asdict

import cv2
import numpy as np
import pytest
import trimesh
import yaml
from docs.manual import ROOT, blocks
from foreign_bags import Messages, millimetres, write_bag
from hardware_stand_ins.calibration_samples import pairs
from pose.scenes import CAMERA, STEP, box, on_table, photograph, save_mesh, union

from benchmarks.pose.scenes import write_piles
from labhand.cell.model import load_cell
from labhand.devices.protocols import Frame
from labhand.evaluation.cloth_episodes import to_observation
from labhand.formats.calibration_poses import write_poses
from labhand.formats.cloth import save_episode
from labhand.formats.meshes import load_mesh
from labhand.geometry.camera import Intrinsics
from labhand.geometry.raster import render_depth
from labhand.geometry.transforms import invert
from labhand.grasping.cloth.approach import twins
from labhand.motion.planner import MotionPlanner
from labhand.motion.request import PlanRequest, ToPose
from labhand.resources import built_in_or_file
from labhand.tasks.cloth_unfolding.station import Station


@pytest.fixture(scope="session")
def user_files(tmp_path_factory):
    """Each file that the manual supposes its reader to have."""
    folder = tmp_path_factory.mktemp("manual")
    _write_frames(folder)
    _write_episode(folder)
    write_piles(folder / "bop/lmo", "industrial", frames=1, seed=0, counts=(2, 2))
    for name, poses in zip(("hand", "target"), pairs("eye-in-hand", np.random.default_rng(0)), strict=False):
        write_poses(folder / f"{name}.csv", poses)
    for name in ("part", "nut", "bolt"):
        save_mesh(STEP, folder / f"{name}.stl", 1000)
    save_mesh(union(box((-10, -15, 0), (10, 15, 100))), folder / "my_peg.stl", 1000)
    socket = trimesh.boolean.difference([box((-60, -60, 0), (60, 60, 50)), box((-11, -16, 10), (11, 16, 60))])
    save_mesh(union(socket), folder / "my_socket.stl", 1000)
    (folder / "top_first.py").write_text(next(b.text for b in blocks("python") if b.page == "docs/own_task.md"))
    return folder


@pytest.fixture
def home(user_files, tmp_path, monkeypatch):
    """The reader's home and working folder, fresh for each example."""
    folder = shutil.copytree(user_files, tmp_path / "home")
    (folder / "config").symlink_to(ROOT / "config")
    monkeypatch.chdir(folder)
    return folder


def _write_frames(folder):
    """One frame with both parts in it, as an image and as bags."""
    bracket = load_mesh(built_in_or_file("part", "bracket")).mesh
    depth = photograph([(STEP, on_table(0.1, 0, 0.008)), (bracket, on_table(-0.05, 0, 0.03, (0.4, 0.3, 1)))])[0]
    save_mesh(STEP, folder / "my_part.stl", 1000)
    save_mesh(bracket, folder / "bracket.stl", 1000)
    cv2.imwrite(str(folder / "depth.png"), millimetres(depth))
    (folder / "camera.yaml").write_text(yaml.dump(asdict(CAMERA)))
    m = Messages()
    entries = [(0, "/info", m.info(0, "eye", CAMERA)), (0, "/depth", m.image(0, "eye", depth, "32FC1"))]
    (folder / "first").mkdir()
    shutil.copy(next(write_bag(folder / "first/bag", entries).glob("*.mcap")), folder / "recording.mcap")


def _write_episode(folder):
    """A flat sheet below the left gripper, which is far quicker to make than a simulated hang."""
    model = load_cell("cloth")
    station, camera = Station(model.cell, model.cell.cloth_unfolding), model.cell.cameras["camera"]
    hang = MotionPlanner(model).plan(PlanRequest("left", model.home, [ToPose(twins(station.hang_pose("left")))]))
    lens, X_world_camera = Intrinsics(640, 360, 260, 260, 320, 180), camera.pose.matrix
    depth = render_depth(union(box((-2, -100, 400), (2, 100, 890))), invert(X_world_camera), lens)
    picture = np.zeros((*depth.shape, 3), np.uint8)
    frame = Frame("camera", 0.0, depth, lens, X_world_camera, model.home | hang.end, picture)
    observation = to_observation(frame, model, "left", "right")
    save_episode(folder, observation, station.hang_pose("right"), picture, observation, depth > 0, 0.1)
