"""The competition's folders, through `labhand cloth select` and `coverage`."""

import json
import shutil

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from labhand.evaluation.cloth_episodes import RecordedCell
from labhand.formats.cloth import NEEDED_FILES, grasp_document, load_grasp, load_observation, save_episode

# Model-labelled from the pictures, as column and row.
ON_CLOTH = {
    "sample_000000/observation_start": [(1110, 260), (1180, 380), (1070, 450), (1120, 680)],
    "sample_000001/observation_start": [(1100, 260), (1130, 500), (1160, 660), (1078, 740)],
    "sample_000000/observation_result": [(900, 450), (1420, 250), (920, 720), (1330, 650)],
    "sample_000001/observation_result": [(610, 300), (740, 500), (660, 930), (750, 830)],
}
ON_ARMS = {
    "sample_000000/observation_start": [(980, 195), (1040, 190), (1045, 155), (1375, 370), (820, 700)],
    "sample_000001/observation_start": [(980, 195), (1040, 190), (1385, 380), (820, 700)],
    "sample_000000/observation_result": [(680, 210), (1570, 190), (650, 450), (1480, 450), (1410, 640)],
    "sample_000001/observation_result": [(490, 190), (520, 420), (820, 720), (1850, 160), (1500, 520)],
}


def matrix(document):
    X = np.eye(4)
    X[:3, :3] = Rotation.from_euler("xyz", list(document["rotation_euler_xyz_in_radians"].values())).as_matrix()
    X[:3, 3] = list(document["position_in_meters"].values())
    return X


@pytest.fixture
def observation(trial, tmp_path):
    """With the depth map and JSON files alone."""
    (folder := tmp_path / "observation").mkdir()
    for name in NEEDED_FILES:
        shutil.copy(trial[2] / "observation_start" / name, folder)
    return folder


@pytest.mark.parametrize("name", ON_CLOTH)
def test_the_real_mask_holds_the_garment_and_neither_arm(data, name):
    mask = RecordedCell(data / "cloth" / name).segment()
    assert all(mask[row, column] for column, row in ON_CLOTH[name])
    assert not any(mask[row, column] for column, row in ON_ARMS[name])


@pytest.mark.parametrize("sample", ["sample_000000", "sample_000001"])
def test_the_best_real_grasps_reach_the_cloths_edge(data, sample, tmp_path, cloth_command):
    status, out, _ = cloth_command("select", data / "cloth" / sample, "--json", "--picture", tmp_path / "grasps.png")
    grasps = json.loads(out)["grasps"]
    assert status == 0 and len(grasps) == 5 and Image.open(tmp_path / "grasps.png").size == (2208, 1242)
    assert [grasp["score"] for grasp in grasps] == sorted((grasp["score"] for grasp in grasps), reverse=True)
    cell = RecordedCell(data / "cloth" / sample / "observation_start")
    frame, mask = cell.frame, cell.segment()
    outline = mask & (cv2.erode(mask.astype(np.uint8), np.ones((15, 15))) == 0)
    edge = (
        frame.intrinsics.unproject(frame.depth)[outline] @ frame.X_world_camera[:3, :3].T + frame.X_world_camera[:3, 3]
    )
    for X in map(matrix, grasps[:3]):
        across, along_pad, ahead = ((edge - X[:3, 3]) @ X[:3, :3]).T
        assert ((np.abs(across) < 0.0425) & (np.abs(along_pad) < 0.015) & (ahead > -0.08) & (ahead < 0.01)).any()
        assert X[2, 1] < 0


def test_a_real_grasp_and_tcp_convert_both_ways(data):
    path = data / "cloth" / "sample_000000" / "grasp" / "grasp_pose.json"
    theirs, ours = matrix(json.loads(path.read_text())), load_grasp(path)
    assert matrix(grasp_document(ours)) == pytest.approx(theirs)
    assert abs(ours[:3, 1] @ theirs[:3, 0]) == pytest.approx(1)
    assert theirs[:3, 3] - ours[:3, 3] == pytest.approx(0.0198 * theirs[:3, 2])


def test_a_saved_episode_reads_as_the_organisers_read_it(trial, cloth_command):
    _, result, episode = trial
    start, score = episode / "observation_start", result["trial_results"][0]["score"]
    assert len(list(start.iterdir())) == 15 and (episode / "grasp" / "grasp_pose.json").is_file()
    depth = cv2.imread(str(start / "depth_map.tiff"), cv2.IMREAD_ANYDEPTH)
    cloud = trimesh.load(start / "point_cloud.ply", process=False).vertices
    assert depth.dtype == np.float32 and len(cloud) == depth.size
    assert np.median(cloud[depth.ravel() > 0, 2]) == pytest.approx(0, abs=0.005)
    base = json.loads((start / "arm_left_pose_in_world.json").read_text())
    assert base["rotation_euler_xyz_in_radians"]["yaw"] == pytest.approx(-np.pi / 2, abs=1e-3)

    area = json.loads((episode / "observation_result" / "result.json").read_text())["coverage"]
    measured = json.loads(cloth_command("coverage", episode, "--reference", score["reference_area_m2"], "--json")[1])
    assert measured["area_m2"] == pytest.approx(area)
    assert measured["coverage"] == pytest.approx(score["coverage"], rel=0.08)
    assert "Coverage 1.000" in cloth_command("coverage", episode, "--reference", episode)[1]


def test_an_episode_never_replaces_another(observation, tmp_path):
    seen = load_observation(observation)
    (tmp_path / "sample_000000").mkdir()
    saved = save_episode(tmp_path, seen, np.eye(4), np.zeros((8, 8, 3), np.uint8), seen, seen.depth > 0, 0.1)
    again = load_observation(saved / "observation_result")
    assert saved.name == "sample_000001" and np.array_equal(again.depth, seen.depth)
    assert again.arms["left"].X_world_tcp == pytest.approx(seen.arms["left"].X_world_tcp, abs=1e-6)


def test_files_as_windows_saves_them_give_the_same_grasps(observation, cloth_command):
    plain = json.loads(cloth_command("select", observation, "--json", "--count", 1)[1])["grasps"]
    for path, encoding in zip(sorted(observation.glob("*.json")), ["utf-8-sig", "utf-16"] * 4, strict=True):
        path.write_text(path.read_text(), encoding, newline="\r\n")
    assert json.loads(cloth_command("select", observation, "--json", "--count", 1)[1])["grasps"] == plain


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("arm_left_joints.json", None, "lacks arm_left_joints.json"),
        ("arm_left_joints.json", '{"values": [132, -115, 75, -140, -42, -90]}', "values.0"),
        ("arm_left_joints.json", '{"values": [1, -1, 1, 0, 0, 0]}', "from this observation"),
        ("camera_pose_in_world.json", '{"position_in_meters": {"x": 1', "truncated"),
        ("depth_map.tiff", "II*", "damaged"),
    ],
)
def test_a_bad_file_is_named(observation, cloth_command, name, content, message):
    (observation / name).unlink()
    if content:
        (observation / name).write_text(content)
    status, out, error = cloth_command("select", observation, "--json")
    assert (status, out) == (2, "") and name in error and message in error


def test_no_cloth_in_view_and_other_slips_are_named(trial, observation, cloth_command):
    assert "observation_start" in cloth_command("select", trial[2] / "observation_result")[2]
    assert "--overwrite" in cloth_command("select", observation, "--picture", observation / "depth_map.tiff")[2]
    assert "0.001 and 5" in cloth_command("coverage", observation, "--reference", 2100)[2]
    assert "no folder" in cloth_command("coverage", observation / "elsewhere")[2]
    Image.fromarray(np.full((720, 1280), 4, np.float32)).save(observation / "depth_map.tiff")
    for action in ("select", "coverage"):
        status, _, error = cloth_command(action, observation)
        assert status == 1 and "no cloth hangs" in error
