import json

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from pose.scenes import CAMERA, IDENTITY, PLATE, STEP, on_table, photograph, save_mesh

from labhand.evaluation.pose_errors import mssd
from labhand.geometry.camera import Intrinsics

TRUTH = on_table(0.2, -0.12, 0.008, (0, 0, 0.6))
K = [CAMERA.fx, 0, CAMERA.cx, 0, CAMERA.fy, CAMERA.cy, 0, 0, 1]
ROS = {"image_width": 640, "image_height": 480, "camera_matrix": {"rows": 3, "cols": 3, "data": K}}
CLOTH = {
    "image_resolution": {"width": 640, "height": 480},
    "focal_lengths_in_pixels": {"fx": CAMERA.fx, "fy": CAMERA.fy},
    "principal_point_in_pixels": {"cx": CAMERA.cx, "cy": CAMERA.cy},
}
DEPTH = photograph([(STEP, TRUTH)])[0]
MILLIMETRES = np.rint(1000 * DEPTH).astype(np.uint16)


@pytest.fixture
def pose(tmp_path, labhand):
    """Write the files and run `labhand pose --json` on them."""

    def run(*options, depth=MILLIMETRES, depth_name="000007.png", camera=ROS, camera_name="camera.yaml"):
        if isinstance(depth, bytes):
            (tmp_path / depth_name).write_bytes(depth)
        elif depth_name.endswith(".npy"):
            np.save(tmp_path / depth_name, depth)
        else:
            cv2.imwrite(str(tmp_path / depth_name), depth)
        dump = json.dumps if camera_name.endswith(".json") else yaml.safe_dump
        (tmp_path / camera_name).write_bytes(camera if isinstance(camera, bytes) else dump(camera).encode())
        mesh = save_mesh(STEP, tmp_path / "step.stl", 1000)
        return labhand(
            "pose", tmp_path / depth_name, "--camera", tmp_path / camera_name, "--mesh", mesh, "--json", *options
        )

    return run


def assert_found(result):
    code, out, err = result
    assert code == 0, err
    (found,) = json.loads(out)["poses"]
    assert mssd(np.array(found["X_camera_part"]), TRUTH, STEP.vertices, IDENTITY) < 0.0015
    assert "unit mm (inferred)" in err


@pytest.mark.parametrize(
    ("depth", "name", "options"),
    [
        (MILLIMETRES, "d.png", ()),
        (np.rint(1e4 * DEPTH).astype(np.uint16), "d.png", ("--depth-scale", "0.0001")),
        (np.where(np.indices(DEPTH.shape)[0] > 400, np.nan, DEPTH), "d.tiff", ()),
        (np.where(np.indices(DEPTH.shape)[0] > 400, np.inf, DEPTH).astype(float), "d.tif", ()),
        (DEPTH[..., None].astype(np.float16), "d.npy", ()),
        (1000.0 * DEPTH, "d.npy", ()),
    ],
)
def test_depth_files(pose, depth, name, options):
    assert_found(pose(*options, depth=depth, depth_name=name))


@pytest.mark.parametrize(
    ("camera", "name"),
    [
        (CLOTH, "c.json"),
        ({"cam_K": K, "depth_scale": 1.0}, "c.json"),
        ({"3": {"cam_K": [500, *K[1:]], "depth_scale": 0.1}, "7": {"cam_K": K, "depth_scale": 1.0}}, "c.json"),
        ({"fx": CAMERA.fx, "fy": CAMERA.fy, "cx": CAMERA.cx, "cy": CAMERA.cy, "width": 640, "height": 480}, "c.json"),
        (f"height: 480\r\nwidth: 640\r\nd: []\r\nk: {K}\r\n---\r\n".encode("utf-8-sig"), "echo.txt"),
        (json.dumps(CLOTH).encode("utf-16"), "C.JSON"),
    ],
)
def test_camera_files(pose, camera, name):
    assert_found(pose(camera=camera, camera_name=name))


@pytest.mark.parametrize("kind", ["ros", "cloth", "fisheye"])
def test_distortion_is_undone(pose, kind):
    wide = Intrinsics(1600, 1200, 1200.0, 1200.0, 800.0, 600.0)
    pixels = np.indices((480, 640), np.float32)[::-1].reshape(2, -1).T[:, None].copy()
    coefficients = [0.05, 0.02, 0, 0] if kind == "fisheye" else [-0.25, 0.1, 0.002, -0.003, 0.02]
    lens = cv2.fisheye if kind == "fisheye" else cv2
    rays = lens.undistortPoints(pixels, np.reshape(K, (3, 3)), np.array(coefficients, float)).reshape(480, 640, 2)
    depth = cv2.remap(
        photograph([(STEP, TRUTH)], wide)[0], rays * 1200 + np.float32([800, 600]), None, cv2.INTER_NEAREST
    )
    camera = {
        "ros": {**ROS, "distortion_model": "plumb_bob", "distortion_coefficients": {"data": coefficients}},
        "fisheye": {**ROS, "distortion_model": "equidistant", "distortion_coefficients": {"data": coefficients}},
        "cloth": {
            **CLOTH,
            "radial_distortion_coefficients": [-0.25, 0.1, 0.02],
            "tangential_distortion_coefficients": [0.002, -0.003],
        },
    }[kind]
    assert_found(pose(depth=depth, depth_name="d.npy", camera=camera))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"depth": np.zeros((480, 640, 3), np.uint8)}, "is a colour image"),
        ({"depth": np.ones((480, 640), np.uint8)}, "only 8 bits"),
        ({"depth": 0 * MILLIMETRES}, "holds no depth"),
        ({"depth": MILLIMETRES * 60}, "--depth-scale"),
        ({"depth": cv2.imencode(".png", MILLIMETRES)[1].tobytes()[:9000]}, "truncated"),
        ({"depth": cv2.imencode(".tiff", DEPTH)[1].tobytes()[:9000], "depth_name": "d.tiff"}, "truncated"),
        ({"depth": np.array([{}]), "depth_name": "pickled.npy"}, "cannot read"),
        ({"depth": np.zeros((5000, 4000), np.uint16)}, "over the limit"),
        ({"depth": MILLIMETRES[::2, ::2]}, "resolution of 640×480"),
        ({"depth": MILLIMETRES[::2, ::2], "camera": {"cam_K": K}}, "another resolution"),
        ({"camera": json.dumps(CLOTH).encode()[:60], "camera_name": "c.json"}, "truncated"),
        ({"camera": {"name": "left"}}, "holds no camera"),
        ({"camera": {"cam_K": K[:8]}}, "at least 9 items"),
        ({"camera": {"cam_K": np.reshape(K, (3, 3)).T.ravel().tolist()}}, "row by row"),
        ({"camera": {**ROS, "distortion_model": "fov", "distortion_coefficients": {"data": [0.9]}}}, "'fov'"),
        ({"camera": {"1": {"cam_K": K}, "2": {"cam_K": [500, *K[1:]]}}}, "different cameras"),
    ],
)
def test_bad_input_gets_one_message_with_the_cause(pose, files, message):
    code, out, err = pose(**files)
    assert (code, out) == (2, "")
    assert message in err and len(err.splitlines()) == 1


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        (("--mesh-unit", "m"), "larger than the image"),
        (("--depth-scale", "0.01"), "unusual range"),
        (("--box", 0, 0, 200, 200), "Nothing in view"),
    ],
)
def test_finding_nothing_comes_with_the_likeliest_reason(pose, options, hint):
    code, out, err = pose(*options)
    assert code == 0 and json.loads(out)["poses"] == []
    assert hint in json.loads(out)["hints"][0] and hint in err


def test_a_mask_a_second_mesh_and_a_picture(pose, tmp_path):
    column, row = CAMERA.project(TRUTH[:3, 3]).astype(int)
    mask = np.zeros((480, 640), np.uint8)
    mask[row - 60 : row + 60, column - 60 : column + 60] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    plate = save_mesh(PLATE, tmp_path / "plate.ply")
    assert_found(pose("--mask", tmp_path / "mask.png", "--mesh", plate, "--picture", tmp_path / "out" / "poses.png"))
    tinted = np.ptp(np.array(Image.open(tmp_path / "out" / "poses.png")), axis=2) > 20
    assert tinted.sum() > 1500 and not tinted[mask == 0].any()


def test_the_picture_never_replaces_an_input(pose, tmp_path):
    code, _, err = pose("--picture", tmp_path / "000007.png")
    assert code == 2 and "overwrite" in err
    assert np.array_equal(Image.open(tmp_path / "000007.png"), MILLIMETRES)
