import pytest
from support import edited_cell

from labhand.cell.file import MAX_BYTES, read_cell
from labhand.cell.model import load_cell
from labhand.errors import InputError
from labhand.motion.planner import MotionPlanner
from labhand.resources import built_in_or_file


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fixtures:", "fixturs:", "did you mean 'fixtures'"),
        ("model: fr3", "model: fr5", "arms.arm.model.*'fr3'"),
        ("size: [0.3, 0.22, 0.09]", "size: [300, 220, 90]", "millimetres"),
        ("rpy: [3.1416, 0, 0]", "rpy: [180, 0, 0]", "degrees"),
        ("speed: 0.8", "speed: 80", "speed"),
        ("speed: 0.8", "speed: .nan", "speed"),
        ("speed: 0.8", "speed: true", "speed"),
        ("format: 1", "format: 2", "format"),
        ("  tote: {", "  bin: {", "'bin' appears twice"),
        ("  table: {", "  camera: {", "used twice"),
        ("  table: {", "  arm_hand: {", "taken by a link"),
        ("  table: {", "  ${1/0}: {", "line|pattern"),
        ("target: tote", "target: table", "bin_picking.target"),
        ("0, 2.0, 0.785]", "0, 2.0]", "7 joints, not 6"),
        ("-2.0, 0, 2.0", "2.1, 0, 2.0", "fr3_joint4 is at 2.1"),
        ("tray: tray", "tray: tote_2", "bin_picking.tray"),
        ("tote_3, tote_4]", "tote_3, tote]", "bin_picking.more_targets"),
        ("gripper: franka_hand", "gripper: suction_cup", "has no fingers"),
        ("clearance: 0.001", "clearance: 0", "clearance"),
        ("arms:", "arms: [", r"line \d+"),
        ("fixtures:", "---\nfixtures:", "'fixtures' stands below a ---"),
        ("    model:", "\tmodel:", r"in '\\tmodel"),
        ("format: 1", "format:\xa01", "no-break spaces"),
        ("rpy: [3.1416, 0, 0]", "rpy: [3.1416, no, 0]", "got 'no'"),
        ("speed: 0.8", "speed: !!bool fast", "tag"),
    ],
)
def test_a_wrong_cell_file_is_refused_with_the_cause(tmp_path, old, new, message):
    path = edited_cell(tmp_path, "fr3_bin", (old, new))
    with pytest.raises(InputError, match=message) as refusal:
        load_cell(str(path))
    assert str(path) in str(refusal.value)


def test_a_home_inside_a_fixture_is_refused(tmp_path):
    path = edited_cell(tmp_path, "fr3_bin", ("[0.48, 0.1, 0.005]", "[0.48, 0.1, 0.33]"))
    with pytest.raises(InputError, match=r"home.*tote"):
        MotionPlanner(load_cell(str(path))).warm_up()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    original = built_in_or_file("cell", "fr3_bin")
    (tmp_path / "cell.yaml").write_text(original.read_text(), encoding, newline="\r\n")
    assert read_cell(tmp_path / "cell.yaml") == read_cell(original)


@pytest.mark.parametrize(
    "content", [b"", b"- 1", b"\x89PNG\0\xff", b"[" * 50_000, b"#" * (MAX_BYTES + 1)], ids=range(5)
)
def test_what_is_no_cell_file_is_refused(tmp_path, content):
    (tmp_path / "cell.yaml").write_bytes(content)
    with pytest.raises(InputError, match=r"cell\.yaml"):
        read_cell(tmp_path / "cell.yaml")


def test_numbers_are_read_as_they_are_meant(tmp_path):
    changes = ("clearance: 0.001", "clearance: 1e-3"), ("width: ", "width: 0")
    assert read_cell(edited_cell(tmp_path, "fr3_bin", *changes)) == read_cell(built_in_or_file("cell", "fr3_bin"))


def test_a_cell_is_slow_unless_it_says_otherwise(tmp_path):
    assert read_cell(edited_cell(tmp_path, "fr3_bin", ("speed: 0.8\n", ""))).speed == 0.1
