"""Samples with a known answer, ViSP's real ones, and frames of fixtures that have been moved."""

from contextlib import closing
from xml.etree import ElementTree

import cv2
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from labhand.cell.calibration_update import pose_entry
from labhand.cell.model import CellModel
from labhand.cell.schema import Pose
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import angle_between, from_xyz_rotvec, from_xyz_rpy, invert, transform
from labhand.perception.calibration.board import planar_pose
from labhand.sim.bin_picking.simulator import BinPickingSimulator

VISP = {
    "eye-in-hand": from_xyz_rotvec((0.0577, -0.0339, -0.0423), (0.0018, 0.0092, 1.5818)),
    "eye-to-hand": from_xyz_rotvec((0.9540, -0.0512, 0.4762), (-1.1041, -1.1128, 1.2895)),
}


def apart(X, truth):
    """In millimetres and degrees."""
    return 1000 * np.linalg.norm(X[:3, 3] - truth[:3, 3]), np.degrees(angle_between(X, truth))


def pairs(setup, rng, count=30, turns=(0.45, 0.45, 0.7), noise=(0.0005, 0.001745)):
    """Hand poses, target poses with this noise on each axis, and the true camera pose."""
    X_hand_carried = transform(Rotation.random(rng=rng).as_matrix(), rng.uniform(-0.08, 0.08, 3))
    X_base_fixed = from_xyz_rpy(rng.uniform(0.2, 0.6, 3), (3.0, 0.2, rng.uniform(-3, 3)))
    hands, targets = [], []
    for _ in range(count):
        X_camera_target = from_xyz_rotvec(
            rng.uniform((-0.1, -0.1, 0.3), (0.1, 0.1, 0.55)), rng.uniform(-1, 1, 3) * turns
        )
        X_fixed_carried = invert(X_camera_target) if setup == "eye-in-hand" else X_camera_target
        hands.append(X_base_fixed @ X_fixed_carried @ invert(X_hand_carried))
        targets.append(X_camera_target @ from_xyz_rotvec(*(rng.normal(size=(3, 2)) * noise).T))
    return np.array(hands), np.array(targets), X_hand_carried if setup == "eye-in-hand" else X_base_fixed


def spoil(targets, rng, share=0.1):
    """In place: some by a little, and some by a wholly wrong pose. Returns which."""
    bad = sorted(rng.choice(len(targets), round(share * len(targets)), replace=False).tolist())
    for index in bad:
        directions = rng.normal(size=(3, 2))
        sizes = (0.01, 0.05) * 10 ** rng.uniform(0, 1.5, 2)
        targets[index] = targets[index] @ from_xyz_rotvec(*(directions / np.linalg.norm(directions, axis=0) * sizes).T)
    return bad


def visp_pairs(folder):
    """The chessboard's or the tag's pose in each picture, by OpenCV."""
    camera = ElementTree.parse(folder / "franka_camera.xml")
    lens = Intrinsics(640, 480, *(float(camera.findtext(f".//{key}")) for key in ("px", "py", "u0", "v0")))
    hands, targets = [], []
    for number in range(1, 9):
        pose = np.ravel(yaml.safe_load((folder / f"franka_pose_rPe_{number}.yaml").read_bytes())["data"])
        hands.append(from_xyz_rotvec(pose[:3], pose[3:]))
        grey = cv2.imread(str(folder / f"franka_image-{number}.png"), cv2.IMREAD_GRAYSCALE)
        targets.append(planar_pose(*(_chessboard if folder.name == "eye-in-hand" else _tag)(grey), lens))
    return np.array(hands), np.array(targets)


def _chessboard(grey):
    corners = cv2.findChessboardCorners(grey, (9, 6))[1]
    corners = cv2.cornerSubPix(grey, corners, (5, 5), (-1, -1), (3, 30, 0.01))
    return 0.0236 * np.array([[x, y, 0] for y in range(6) for x in range(9)]), corners.reshape(-1, 2).astype(float)


def _tag(grey):
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_APRILTAG
    tags = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    corners = cv2.aruco.ArucoDetector(tags, settings).detectMarkers(grey)[0][0]
    return 0.024 * np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]), corners.reshape(-1, 2).astype(float)


def moved_cell(model, part, seed, count=3, exact_camera=False):
    """A frame of the cell with its table at another height and its bin elsewhere on it, and their true poses."""
    rng, fixtures = np.random.default_rng(seed), dict(model.cell.fixtures)
    lift = transform(translation=(0, 0, rng.uniform(-0.03, 0)))
    nudge = from_xyz_rpy((rng.uniform(-0.05, 0.05), rng.uniform(-0.03, 0.01), 0), (0, 0, rng.uniform(-0.25, 0.25)))
    for name, fixture in fixtures.items():
        X = lift @ fixture.pose.matrix @ (nudge if name == "bin" else np.eye(4))
        fixtures[name] = fixture.model_copy(update={"pose": Pose(**pose_entry(X))})
    true = CellModel(model.cell.model_copy(update={"fixtures": fixtures}))
    with closing(BinPickingSimulator(true, true.cell.bin_picking, {"part": part}, count)) as simulator:
        simulator.reset(seed)
        if exact_camera:
            simulator.cameras["camera"].X_calibrated_true = np.eye(4)
        return simulator.cameras["camera"].capture(), {name: f.pose.matrix for name, f in fixtures.items()}
