"""What labhand stores for its users. Every release must open format_1/, so those files are never edited."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from full_disk import full_disk

from labhand.cell.calibration_update import update_cell
from labhand.cell.file import read_cell
from labhand.cell.model import CellModel
from labhand.errors import InputError, LabhandError
from labhand.evaluation.results import RunFolder, Step
from labhand.formats.bags.frames import read_frames
from labhand.formats.bags.reader import Bag
from labhand.formats.bags.streams import Survey
from labhand.formats.calibration_poses import read_poses, write_poses
from labhand.jobs.recordings import SEARCH, RecordedAnswers, with_recorded_arguments
from labhand.perception.calibration.hand_eye import calibrate
from labhand.tasks.options import TASKS

FROZEN = Path(__file__).parent / "format_1"
POSE = {"pose": {"xyz": [0.4, 0.1, 0.7], "rpy": [3.0, 0.0, 1e-05]}}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "stored")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def holds(found, written):
    if isinstance(written, dict):
        return all(holds(found[key], value) for key, value in written.items())
    return found == (tuple(written) if isinstance(written, list) else written)


def test_a_cell_file_opens_whole():
    cell = read_cell(FROZEN / "cell.yaml")
    assert holds(cell.model_dump(), yaml.safe_load((FROZEN / "cell.yaml").read_bytes()))
    assert [len(arm.joints) for arm in CellModel(cell).arms.values()] == [6, 7, 7]


def test_a_calibration_is_solved_again_from_its_samples():
    folder = FROZEN / "calibration"
    then = json.loads((folder / "result.json").read_text())
    now = calibrate(then["setup"], read_poses(folder / "hand.csv"), read_poses(folder / "target.csv")).figures
    assert then.keys() <= now.keys() and now["samples"] == 10
    np.testing.assert_allclose(now["X_hand_camera"], then["X_hand_camera"], atol=1e-6)
    np.testing.assert_allclose(np.array(now["X_hand_camera"])[:3, 3], (0.05, -0.03, 0.04), atol=1e-6)


def test_a_result_opens_whole_and_gives_its_report(stored):
    RunFolder(stored / "run").finish()
    assert json.loads((stored / "run/result.json").read_text()) == json.loads((FROZEN / "run/result.json").read_text())
    report = (stored / "run/report.html").read_text("utf-8")
    assert all(text in report for text in ("0.42", "tension (N)", "cannot reach it", "image/jpeg", "image/webp"))


@pytest.mark.parametrize("lost", ["", "metadata.yaml"])
def test_a_bag_opens_whole(stored, lost):
    if lost:
        (stored / "run/bag" / lost).unlink()
    bag = Bag(stored / "run/bag")
    options = TASKS["bin_picking"].checked(
        with_recorded_arguments("bin_picking", {"bag": bag.name}) | {"backend": "bag"}, ""
    )
    assert (options.cell, options.seed, options.trials, options.count, options.part_unit) == ("ur5e_bin", 7, 2, 3, "m")
    (frame,) = read_frames(bag, [Survey(bag).stream("/camera/depth")], placed=True)
    assert np.array_equal(frame.depth.ravel(), 0.5 + np.arange(192) / 1024) and (frame.rgb == (200, 100, 50)).all()
    assert (frame.stamp, frame.intrinsics.lens, frame.joints) == (12.5, (20, 21, 7.5, 5.5), {"elbow_joint": 1.65})
    np.testing.assert_allclose(frame.X_world_camera[:3], [[1, 0, 0, 0.5], [0, -1, 0, -0.2], [0, 0, -1, 0.72]])
    (search,) = RecordedAnswers(bag, SEARCH, "searches").about("camera", 12.5)
    assert (search.fixture, search.camera_pose.position.z, search.expected[0].part) == ("bin", 0.721, "bracket")
    (found,) = RecordedAnswers(bag, "vision_msgs/msg/Detection3DArray", "detections").about("camera", 12.5)
    assert found.detections[0].results[0].hypothesis.score == 0.75


@pytest.mark.parametrize(
    ("name", "old", "new", "read"),
    [
        ("cell.yaml", "format: 1", "format: 2\nconveyors: {}", read_cell),
        ("run/result.json", '"format":1', '"format":2', lambda path: RunFolder(path.parent)),
        (
            "run/bag/metadata.yaml",
            '"format": 1',
            '"format": 2',
            lambda path: with_recorded_arguments("", {"bag": path}),
        ),
    ],
)
def test_a_newer_format_asks_for_a_newer_labhand(stored, name, old, new, read):
    (stored / name).write_text((stored / name).read_text().replace(old, new))
    with pytest.raises(InputError, match=r"has format 2.*update labhand"):
        read(stored / name)


@pytest.mark.parametrize(
    ("encoding", "newline", "section", "name"),
    [
        ("utf-8", "\n", "cameras", "above"),
        ("utf-8-sig", "\r\n", "fixtures", "bin"),
        ("utf-16", "\r\n", "fixtures", "tote"),
    ],
)
def test_a_measurement_changes_one_entry_of_a_cell_file(stored, encoding, newline, section, name):
    path, expected = stored / "cell.yaml", read_cell(FROZEN / "cell.yaml").model_dump()
    path.write_text(path.read_text(), encoding, newline=newline)
    path.chmod(0o640)
    old, expected[section][name]["pose"] = path.read_bytes(), {key: tuple(v) for key, v in POSE["pose"].items()}
    assert update_cell(path, section, name, POSE).read_bytes() == old
    assert read_cell(path).model_dump() == expected
    assert b"# Every key" in path.read_bytes() and b"\r" not in path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda folder: update_cell(folder / "cell.yaml", "cameras", "above", POSE), r'cell\.yaml.*"xyz": \[0\.4,'),
        (lambda folder: RunFolder(folder / "run").finish(), r"result\.json"),
        (lambda folder: write_poses(folder / "calibration/hand.csv", np.array([np.eye(4)] * 11)), r"hand\.csv"),
    ],
)
def test_a_full_disk_is_named_and_changes_nothing(stored, write, message):
    before = contents(stored)
    with pytest.raises(LabhandError, match=f"(?s)cannot write .*{message}"), full_disk(500):
        write(stored)
    assert contents(stored) == before


def test_names_in_a_report_stay_text(tmp_path):
    name = '"><script>{{ 7 * 7 }}\udcff'
    folder = RunFolder.create("bin_picking", {"backend": "sim", "out": str(tmp_path), "part": name}, {name: name})
    folder.begin_trial(0, {})
    refusal = {"reason": name, "meaning": name, "count": 1}
    folder.add_step(Step(name, name, True, name, {name: 1}, {name: name}, None, {name: [(0, 1)]}, {}, [refusal]), {})
    folder.finish(name)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in report.lower() and "&#34;&gt;&lt;script&gt;{{ 7 * 7 }}" in report
