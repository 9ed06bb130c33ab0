"""Hand–eye calibration and locating fixtures, against known answers and ViSP's."""

import json
import re

import numpy as np
import pytest
from hardware_stand_ins.calibration_samples import VISP, apart, moved_cell, pairs, spoil, visp_pairs
from PIL import Image
from support import edited_cell

from labhand.cell.file import read_cell
from labhand.cell.model import load_cell
from labhand.cli.main import main
from labhand.errors import InputError
from labhand.formats.calibration_poses import MAX_POSES, read_poses, write_poses
from labhand.geometry.camera import Intrinsics
from labhand.geometry.transforms import from_xyz_rpy, invert
from labhand.perception.calibration.board import PIXELS_PER_METRE, Board
from labhand.perception.calibration.fixtures import FixtureNotFoundError, locate_fixture
from labhand.perception.calibration.hand_eye import calibrate

SETUPS = pytest.mark.parametrize("setup", VISP)
ROW = "0.1,-0.2,0.3,0.5,-0.1,0.7,0.5"


@pytest.fixture
def command(capsys):
    def run(*words, status=0):
        assert main(["calibrate", *map(str, words)]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in words else printed.out

    return run


def recorded(folder, setup, hands, targets):
    write_poses(folder / "hand.csv", hands)
    write_poses(folder / "target.csv", targets)
    return "solve", "--setup", setup, "--hand", folder / "hand.csv", "--target", folder / "target.csv"


@SETUPS
@pytest.mark.parametrize("seed", range(3))
def test_recorded_pairs_are_solved_and_the_bad_ones_named(tmp_path, command, setup, seed):
    rng = np.random.default_rng([seed, setup == "eye-in-hand"])
    hands, targets, truth = pairs(setup, rng, count=40)
    bad = spoil(targets if seed else hands, rng)
    result = command(*recorded(tmp_path, setup, hands, targets), "--json")
    millimetres, degrees = apart(
        np.array(result["X_hand_camera" if setup == "eye-in-hand" else "X_base_camera"]), truth
    )
    assert millimetres < 1 and degrees < 0.2
    assert result["rejected"] == bad
    assert result["held_back_error_mm"] == pytest.approx(0.5 * 3**0.5, rel=0.35)


def test_exact_samples_give_the_exact_answer():
    hands, targets, truth = pairs("eye-in-hand", np.random.default_rng(0), count=6, noise=(0, 0))
    result = calibrate("eye-in-hand", hands, targets)
    assert result.X_mount_camera == pytest.approx(truth, abs=1e-8)
    assert (result.rejected, result.scale) == ([], None)


@pytest.mark.parametrize(("setup", "millimetres"), [("eye-in-hand", 3), ("eye-to-hand", 10)])
def test_real_samples_agree_with_visp(data, setup, millimetres):
    shift, turn = apart(calibrate(setup, *visp_pairs(data / "handeye" / setup)).X_mount_camera, VISP[setup])
    assert shift < millimetres and turn < 0.6


@SETUPS
def test_too_little_rotation_is_refused_with_the_motion_to_add(setup):
    X, Y = from_xyz_rpy((0.05, 0, 0.02), (0.3, 0.2, 1)), from_xyz_rpy((0.5, 0.1, 0))
    for axis, message in ((2, "only about its z axis.*x and y axes"), (0, "only about its x.*y and z"), (3, "hardly")):
        hands = np.array(
            [
                from_xyz_rpy((0.4, t, 0.4), (3, 0.3, 0)) @ from_xyz_rpy((0, 0, 0), t * np.eye(4, 3)[axis])
                for t in np.linspace(-0.5, 0.5, 12)
            ]
        )
        mounts = hands if setup == "eye-in-hand" else np.linalg.inv(hands)
        with pytest.raises(InputError, match=message):
            calibrate(setup, hands, np.linalg.inv(mounts @ X) @ Y)


def test_samples_that_do_not_belong_together_are_refused_with_the_likely_cause(tmp_path):
    hands, targets, _ = pairs("eye-in-hand", np.random.default_rng(0))
    inches = targets.copy()
    inches[:, :3, 3] *= 2.54
    write_poses(tmp_path / "wxyz.csv", targets)
    (tmp_path / "wxyz.csv").write_text((tmp_path / "wxyz.csv").read_text().replace("qx,qy,qz,qw", "qw,qx,qy,qz"))
    for setup, wrong, message in (
        ("eye-to-hand", targets, "they fit eye-in-hand"),
        ("eye-in-hand", inches, "unit of length"),
        ("eye-in-hand", np.roll(targets, 1, axis=0), "rows pair up"),
        ("eye-in-hand", read_poses(tmp_path / "wxyz.csv"), "x, y, z, w"),
        ("eye-in-hand", targets[1:], "30 hand poses but 29"),
    ):
        with pytest.raises(InputError, match=message):
            calibrate(setup, hands, wrong)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffX, Y, Z, QX, QY, QZ, QW\r\n\r\n{ROW}\r\n,,,,,,\r\n",
        "Hand poses\n\nx;y;z;qx;qy;qz;qw\n0,1;-0,2;0,3;0,5;-0,1;0,7;0,5\n",
        "time\tqw\tqx\tqy\tqz\tx [mm]\ty_mm\tz (cm)\n12:00\t0.5\t0.5\t-0.1\t0.7\t100\t-200\t30\n",
        f"# x y z qx qy qz qw\n{ROW.replace(',', ' ')}\n",
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, text):
    (tmp_path / "poses.csv").write_text(text, "utf-8")
    (X,) = read_poses(tmp_path / "poses.csv")
    assert (
        pytest.approx(np.array([[0, -0.8, 0.6, 0.1], [0.6, -0.48, -0.64, -0.2], [0.8, 0.36, 0.48, 0.3], [0, 0, 0, 1]]))
        == X
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("100,-200,300,0,0,0,1", "line 2: lengths are in metres"),
        ("0.1,0.2,0.3,0,0,90,0", "unit quaternion"),
        (f"{ROW}\n0.1,nan,0.3,0,0,0,1", "line 3: y is 'nan'"),
        ("0.1,0.2,0.3,0,0,0", "6 values"),
        ("0,1,0,2,0,3,0,0,0,1", "10 values"),
        ("#REF!,0.2,0.3,0,0,0,1", "x is '#REF!'"),
        ("", "no poses"),
        (f"{ROW}\n" * (MAX_POSES + 1), f"over {MAX_POSES}"),
    ],
    ids=range(8),
)
def test_a_wrong_file_is_refused_with_its_line(tmp_path, rows, message):
    (tmp_path / "poses.csv").write_text(f"x,y,z,qx,qy,qz,qw\n{rows}")
    with pytest.raises(InputError, match=message):
        read_poses(tmp_path / "poses.csv")


def test_saving_changes_one_camera_and_keeps_the_old_file_and_the_comments(tmp_path, command):
    path = edited_cell(tmp_path, "ur5e_bin_hardware")
    original, (hands, targets, X_base_camera) = path.read_text(), pairs("eye-to-hand", np.random.default_rng(0))
    solve = (*recorded(tmp_path, "eye-to-hand", hands, targets), "--save")
    assert "--frame" in command(*solve, path, status=2)
    assert "built in" in command(*solve, "ur5e_bin_hardware", "--frame", "base", status=2)
    for _ in range(2):
        command(*solve, path, "--frame", "base")
    old, new = sorted(tmp_path.glob("cell.yaml.before-*")), read_cell(path)
    assert len(old) == 2 and old[0].read_text() == original
    assert path.read_text().startswith(original[:150])
    assert new.model_copy(update={"cameras": {}}) == read_cell(old[0]).model_copy(update={"cameras": {}})
    camera = new.cameras["camera"]
    assert apart(invert(from_xyz_rpy((0, 0, 0), (0, 0, np.pi))) @ camera.pose.matrix, X_base_camera)[0] < 1
    assert 0.0005 < camera.calibrated.error < 0.002


def test_a_board_that_the_printer_shrank_is_noticed_and_not_saved(tmp_path, command):
    path, (hands, targets, _) = edited_cell(tmp_path, "fr3_bin"), pairs("eye-to-hand", np.random.default_rng(0))
    targets[:, :3, 3] /= 0.96
    refusal = command(*recorded(tmp_path, "eye-to-hand", hands, targets), "--save", path, "--frame", "world", status=2)
    assert re.search(r"not saved: the target is 9[56]\.\d%", refusal)
    assert read_cell(path) == load_cell("fr3_bin").cell


def test_the_printed_board_has_its_size(tmp_path, command):
    command("board", tmp_path / "board.pdf", "--paper", "letter")
    assert re.search(rb"MediaBox \[ 0 0 79(2|1\.99)[.\d]* 61(2|1\.99)", (tmp_path / "board.pdf").read_bytes())
    assert "exists" in command("board", tmp_path / "board.pdf", status=2)
    assert "do not fit" in command("board", tmp_path / "large.pdf", "--square", 0.05, status=2)
    page = ~np.array(Board().page())
    assert page[len(page) // 2 - 300].nonzero()[0][[0, -1]] / PIXELS_PER_METRE == pytest.approx(
        [0.026, 0.271], abs=1e-4
    )


def test_the_boards_corners_are_counted_from_the_first_pixels_centre():
    """OpenCV before 4.14 finds them half a pixel further on."""
    page = Board().page().convert("RGB").reduce(10)
    lens = Intrinsics(*page.size, 1000, 1000, (page.width - 1) / 2, (page.height - 1) / 2)
    assert Board().find(np.array(page), lens)[:2, 3] == pytest.approx((0, 0), abs=5e-5)


@pytest.mark.parametrize("cell", [("ur5e_bin",), ("fmb", "--camera", "wrist")])
def test_the_simulated_tour_finds_a_misplaced_camera_without_a_collision(command, cell):
    result = command("run", *cell, "--views", 14, "--json")
    assert result["true_error_mm"] < 1 and result["true_error_deg"] < 0.2
    assert (result["simulated"], result["collisions"], result["samples"]) == (True, 0, 14)


def test_a_bin_is_told_from_neighbours_as_high_as_its_rim(bracket):
    model = load_cell("fr3_bin")
    frame, truth = moved_cell(model, bracket, seed=1, count=1, exact_camera=True)
    millimetres, degrees = apart(locate_fixture(model.cell, "bin", frame), truth["bin"])
    assert millimetres < 1 and degrees < 0.2
    with pytest.raises(FixtureNotFoundError):
        locate_fixture(model.cell, "tray", frame)


def test_a_bin_and_a_table_are_located_in_a_depth_frame(tmp_path, command, bracket):
    path = edited_cell(tmp_path, "fr3_bin_stock")
    frame, truth = moved_cell(load_cell("fr3_bin_stock"), bracket, seed=1)
    Image.fromarray((1000 * frame.depth).round().astype(np.uint16)).save(tmp_path / "depth.png")
    (tmp_path / "camera.json").write_text(json.dumps(vars(frame.intrinsics)))
    files = ("--depth", tmp_path / "depth.png", "--intrinsics", tmp_path / "camera.json")
    for name in ("table", "bin"):
        assert command("locate", path, name, *files, "--save", "--json")["moved_mm"] > 10
        millimetres, degrees = apart(read_cell(path).fixtures[name].pose.matrix, truth[name])
        assert millimetres < 4 and degrees < 0.5
    smaller = read_cell(edited_cell(tmp_path, "fr3_bin_stock", ("size: [0.4, 0.3, 0.07]", "size: [0.3, 0.2, 0.07]")))
    with pytest.raises(FixtureNotFoundError, match="check its size"):
        locate_fixture(smaller, "bin", frame)
