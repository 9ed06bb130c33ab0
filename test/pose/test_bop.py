import json
import shutil

import cv2
import numpy as np
import pytest
from full_disk import full_disk
from pose.scenes import CAMERA, CAN, CAN_SYMMETRIES, STEP, box, on_table, photograph, save_mesh, union
from scipy.spatial.transform import Rotation

from labhand.errors import InputError, LabhandError
from labhand.evaluation import bop_workers, pose_errors
from labhand.evaluation.bop_estimate import estimate_dataset
from labhand.evaluation.bop_score import matched_errors
from labhand.formats.bop import BopDataset, ImageId
from labhand.formats.bop_results import HEADER, BopResult, load_results, results_text
from labhand.geometry.camera import Intrinsics
from labhand.geometry.mesh import diameter
from labhand.geometry.transforms import apply, from_xyz_rpy, transform

MESHES = {1: STEP, 2: CAN}
IMAGES = range(4)


def instances(image):
    """Object, pose and visible share. The last is not a target."""
    return [
        (1, on_table(-0.1, 0.05, 0.008, (0, 0, image)), 1.0),
        (1, on_table(-0.05, -0.07, 0.008, (0, 0, 2 - image)), 0.9),
        (2, on_table(0.1, 0, 0.035, (np.pi / 2, 0, image)), 1.0),
        (1, on_table(0, 0, -0.1), 0.0),
    ]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("toy")
    scene = root / "test" / "000005"
    (scene / "depth").mkdir(parents=True)
    (root / "models").mkdir()
    info = {number: {"diameter": 1000 * diameter(mesh.vertices)} for number, mesh in MESHES.items()}
    info[2]["symmetries_continuous"] = [{"axis": [0, 0, 1], "offset": [0, 0, 0]}]
    info[2]["symmetries_discrete"] = [np.diag([1, -1, -1, 1]).ravel().tolist()]
    for number, mesh in MESHES.items():
        save_mesh(mesh, root / "models" / f"obj_{number:06d}.ply", 1000)
    for image in IMAGES:
        depth = photograph([(MESHES[number], X) for number, X, _ in instances(image)], seed=image)[0]
        cv2.imwrite(str(scene / "depth" / f"{image:06d}.png"), np.rint(1e4 * depth).astype(np.uint16))
    K = [CAMERA.fx, 0, CAMERA.cx, 0, CAMERA.fy, CAMERA.cy, 0, 0, 1]
    files = {
        root / "models" / "models_info.json": info,
        root / "test_targets_bop19.json": [
            {"scene_id": 5, "im_id": image, "obj_id": number, "inst_count": 3 - number}
            for image in IMAGES
            for number in MESHES
        ],
        scene / "scene_camera.json": {image: {"cam_K": K, "depth_scale": 0.1} for image in IMAGES},
        scene / "scene_gt.json": {
            image: [
                {"obj_id": number, "cam_R_m2c": X[:3, :3].ravel().tolist(), "cam_t_m2c": (1000 * X[:3, 3]).tolist()}
                for number, X, _ in instances(image)
            ]
            for image in IMAGES
        },
        scene / "scene_gt_info.json": {
            image: [{"visib_fract": share} for *_, share in instances(image)] for image in IMAGES
        },
    }
    for path, content in files.items():
        path.write_text(json.dumps(content))
    return root


def true_results(change=lambda number, X: X):
    return [
        BopResult(ImageId(5, image), number, share, change(number, X), 0.1)
        for image in IMAGES
        for number, X, share in instances(image)
    ]


@pytest.fixture
def score(dataset, tmp_path, labhand):
    def run(results):
        text = results if isinstance(results, str) else results_text(result.row() for result in results)
        (tmp_path / "r.csv").write_bytes(text.encode())
        code, out, err = labhand("bop", "score", dataset, tmp_path / "r.csv", "--json")
        return json.loads(out) if code == 0 else err

    return run


def test_true_poses_score_one_and_no_poses_zero(score):
    assert score(true_results()) == pytest.approx({**dict.fromkeys(score([]), 1), "targets": 12}, abs=1e-6)
    assert set(score([]).values()) == {0, 12}


def test_a_symmetric_twin_costs_only_add(score):
    scores = score(
        true_results(lambda number, X: X @ from_xyz_rpy((0, 0, 0), (np.pi, 0, np.pi / 4)) if number == 2 else X)
    )
    assert [scores[name] for name in ("ar", "add_s", "add")] == pytest.approx([1, 1, 2 / 3])


def test_a_known_shift_passes_the_thresholds_above_it(score):
    shifts = {number: 0.22 * diameter(mesh.vertices) for number, mesh in MESHES.items()}
    scores = score(true_results(lambda number, X: transform(translation=(0, 0, shifts[number])) @ X))
    assert scores["mssd"] == pytest.approx(0.6)
    assert scores["add_auc"] == pytest.approx(1 - (2 * shifts[1] + shifts[2]) / 3 / 0.1)


def test_only_the_best_scored_count_and_only_the_most_visible_can_be_matched(score):
    hidden_first = [BopResult(r.image, r.object, r.score or 2, r.X_camera_part, 0.1) for r in true_results()]
    assert score(hidden_first)["ar"] == pytest.approx(2 / 3)


def test_matching_is_greedy_by_score_and_strict():
    assert matched_errors(np.array([[0.1, 0.2], [0.15, 0.9]]), 0.5).tolist() == [0.1]
    assert matched_errors(np.array([[0.5]]), 0.5).tolist() == []


@pytest.mark.parametrize("seed", range(5))
def test_mssd_and_mspd_equal_their_definitions(seed):
    random = np.random.default_rng(seed)
    a, b = (transform(Rotation.random(rng=random).as_matrix(), random.normal((0, 0, 0.6), 0.02)) for _ in range(2))
    estimated, truths = apply(a, CAN.vertices), np.array([apply(b @ S, CAN.vertices) for S in CAN_SYMMETRIES])
    in_space = np.linalg.norm(truths - estimated, axis=-1).max(axis=1).min()
    in_image = np.linalg.norm(CAMERA.project(truths) - CAMERA.project(estimated), axis=-1).max(axis=1).min()
    assert pose_errors.mssd(a, b, CAN.vertices, CAN_SYMMETRIES) == pytest.approx(in_space)
    assert pose_errors.mspd(a, b, CAN.vertices, CAN_SYMMETRIES, CAMERA) == pytest.approx(in_image)


def test_vsd_of_a_square_counts_visible_pixels_and_measures_along_rays():
    camera = Intrinsics(1000, 200, 1000.0, 1000.0, 100.0, 100.0)
    square = union(box((-50, -50, 0), (50, 50, 0.001)))

    def vsd(estimate, truth, depth, taus=(0.01,)):
        drawn = [pose_errors.render_for_vsd(square, transform(translation=t), camera) for t in (estimate, truth)]
        return pose_errors.vsd(*drawn, depth, camera, np.array(taus), 0.015)

    wall = np.ones((200, 1000), np.float32)
    assert vsd((0.02, 0, 1), (0, 0, 1), wall) == pytest.approx(40 / 120)
    assert vsd((0.02, 0, 1), (0, 0, 1), 0 * wall) == pytest.approx(40 / 120)
    assert vsd((0.02, 0, 1), (0, 0, 1), np.where(np.arange(1000) < 100, 0.5, wall)) == pytest.approx(20 / 70)
    assert vsd((0, 0, 1), (0, 0, 1), 0.5 * wall) == 1
    # 10 mm in depth is 12.5 mm along these rays.
    assert vsd((0.7575, 0, 1.01), (0.75, 0, 1), wall, (0.011, 0.014)) == pytest.approx([1, 0], abs=0.03)


def test_results_as_spreadsheets_save_them(score):
    rows = [result.row() for result in true_results()]
    quoted = [",".join(f'"{field}"' for field in row.split(",")) for row in rows]
    assert score("\ufeff" + "\r\n".join([HEADER.upper(), ",,,,,,", *quoted, "", ""]))["ar"] == 1
    assert score("\n".join(rows).replace(",", ";"))["ar"] == 1
    assert score("sep=;\nRun 3\n" + results_text(rows).replace(",", ";").replace(".", ","))["ar"] == 1
    assert score("\n".join(",".join(row.split(",")[::-1]) for row in [HEADER, *rows]))["ar"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("Results of 3 May", "expected the header"),
        (f"{HEADER}\n5,0,1,1,1 0 0 0 1 0 0 0 1,0 0", "line 2 has 6 values"),
        (f"{HEADER}\n5,0,1,nan,1 0 0 0 1 0 0 0 1,0 0 600,1", "score is 'nan', but must be a number"),
        (f"{HEADER}\n5,0,1,1,2 0 0 0 1 0 0 0 1,0 0 600,1", "not a rotation"),
        (f"{HEADER}\n5,0,1,1,1 0 0 0 1 0 0 0 1,0 0 0.6,1", "millimetres"),
        (f"{HEADER}\n48,1,1,1,1 0 0 0 1 0 0 0 1,0 0 600,1", "another data set"),
    ],
)
def test_bad_results_are_refused_with_the_cause(score, text, message):
    assert message in score(text)


def test_estimate_needs_no_true_poses_and_keeps_earlier_results(dataset, tmp_path, labhand, score):
    blind = shutil.copytree(dataset, tmp_path / "blind", ignore=shutil.ignore_patterns("scene_gt*"))
    out = tmp_path / "labhand_toy-test.csv"
    assert labhand("bop", "estimate", blind, "--out", out)[0] == 0
    written = out.read_text()
    assert score(written)["ar"] > 0.97
    assert len({result.seconds for result in load_results(out) if result.image.image == 0}) == 1
    code, _, err = labhand("bop", "estimate", blind, "--out", out)
    assert code == 2 and "--overwrite" in err and out.read_text() == written


def test_an_interrupted_run_resumes_in_several_processes(dataset, tmp_path, monkeypatch, score):
    def interrupt(done, total):
        if done == 1:
            raise KeyboardInterrupt

    out = tmp_path / "out.csv"
    with pytest.raises(KeyboardInterrupt):
        estimate_dataset(BopDataset.open(dataset), out, progress=interrupt)
    assert not out.exists()
    with (tmp_path / "out.csv.partial").open("a") as journal:
        journal.write('[[5, 1], ["5,1,1,0.9')
    monkeypatch.setattr(bop_workers, "JOBS_PER_WORKER", 1)
    seen = []
    assert estimate_dataset(BopDataset.open(dataset), out, 2, lambda done, total: seen.append(done)) == (4, 12)
    assert seen == [1, 2, 3, 4]
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
    assert score(out.read_text())["ar"] > 0.97


def test_a_full_disk_keeps_the_finished_images_and_the_old_results(dataset, tmp_path):
    row, out, journal = true_results()[0].row(), tmp_path / "out.csv", tmp_path / "out.csv.partial"
    lines = [{"format": 1, "source": f"{dataset.resolve() / 'test'} "}, *([[5, image], [row]] for image in IMAGES)]
    text = "".join(f"{json.dumps(line)}\n" for line in lines)
    out.write_text("old")
    journal.write_text(text.replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="update labhand"):
        estimate_dataset(BopDataset.open(dataset), out, overwrite=True)
    journal.write_text(text)
    with pytest.raises(LabhandError, match=r"cannot write .*out\.csv:"), full_disk(100):
        estimate_dataset(BopDataset.open(dataset), out, overwrite=True)
    assert out.read_text() == "old" and sorted(tmp_path.iterdir()) == [out, journal]
    estimate_dataset(BopDataset.open(dataset), out, overwrite=True)
    assert out.read_text() == results_text([row] * 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("symmetries_discrete", "symmetry_discrete", "did you mean"), ("[0, 0, 1]", "[0, 0, 0]", "no direction")],
)
def test_a_slip_in_the_symmetries_is_named(dataset, tmp_path, old, new, message):
    info = shutil.copytree(dataset / "models", tmp_path / "models") / "models_info.json"
    info.write_text(info.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        BopDataset(tmp_path, "test").scoring_model(2)


def test_without_a_list_of_targets_every_object_is_sought(dataset, tmp_path, labhand):
    bare = shutil.copytree(dataset, tmp_path / "bare", ignore=shutil.ignore_patterns("test_targets*"))
    assert json.loads(labhand("bop", "estimate", bare, "--out", tmp_path / "r.csv", "--json")[1])["poses"] == 12
    assert json.loads(labhand("bop", "score", bare, tmp_path / "r.csv", "--json")[1])["ar"] > 0.97
