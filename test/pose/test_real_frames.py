"""Floors a little under the measured figures, on the data that LABHAND_TEST_DATA names."""

import json

import numpy as np
import pytest

from labhand.formats.bop import BopDataset, ImageId
from labhand.geometry.raster import render_depth


@pytest.mark.parametrize(
    ("name", "floors"),
    [("bins", {"ar": 0.92, "best_pose_right": 1}), ("ycbv", {"vsd": 0.8}), ("lmo", {"ar": 0.45})],
)
def test_recall_from_whole_images(data, tmp_path, labhand, name, floors):
    assert labhand("bop", "estimate", data / name, "--out", tmp_path / "r.csv")[0] == 0
    scores = json.loads(labhand("bop", "score", data / name, tmp_path / "r.csv", "--json")[1])
    assert all(scores[key] >= floor for key, floor in floors.items()), scores


def cups_in(data, labhand, scene):
    folder, mesh = data / "icbin" / "test" / f"{scene:06d}", data / "icbin" / "models" / "obj_000001.ply"
    _, out, _ = labhand(
        "pose", folder / "depth" / "000000.png", "--camera", folder / "scene_camera.json", "--mesh", mesh, "--json"
    )
    return [np.array(pose["X_camera_part"]) for pose in json.loads(out)["poses"]]


def test_eight_cups_in_a_real_bin_each_on_the_measured_surface(data, labhand):
    poses = cups_in(data, labhand, 1)
    assert len(poses) >= 8
    dataset = BopDataset.open(data / "icbin")
    (depth, intrinsics), cup = dataset.depth(ImageId(1, 0)), dataset.mesh(1)
    for X in poses:
        rendered = render_depth(cup, X, intrinsics)
        gaps = (depth - rendered)[(rendered > 0) & (depth > 0)]
        assert np.mean(np.abs(gaps) < 0.006) > 0.35 and np.mean(gaps > 0.015) < 0.1


def test_no_cup_among_real_juice_cartons(data, labhand):
    assert cups_in(data, labhand, 2) == []
