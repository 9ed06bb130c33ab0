import json
import subprocess
import sys

import numpy as np
import pytest
from foreign_bags import START, Messages, millimetres, write_bag
from pose.scenes import CAMERA, IDENTITY, STEP, on_table, photograph, save_mesh

from labhand.evaluation.pose_errors import mssd

TRUTHS = [on_table(0.1, -0.1, 0.008, (0, 0, 0.6)), None, on_table(-0.1, 0.05, 0.008, (0, 0, 2))]
DEPTHS = [np.zeros((480, 640), "f4") if X is None else photograph([(STEP, X)])[0] for X in TRUTHS]
M = Messages()


@pytest.fixture
def mesh(tmp_path):
    return save_mesh(STEP, tmp_path / "step.stl", 1000)


def assert_found(out):
    lines = [json.loads(line) for line in out.splitlines()]
    assert [(line["frame"], line["stamp"] - START) for line in lines] == [(0, 0), (1, 1), (2, 2)]
    for line, truth in zip(lines, TRUTHS, strict=True):
        assert len(line["poses"]) == (truth is not None)
        assert all(mssd(np.array(p["X_camera_part"]), truth, STEP.vertices, IDENTITY) < 0.0015 for p in line["poses"])


def test_a_line_for_each_frame_with_no_ros(tmp_path, mesh):
    entries = [(i, "/points", M.cloud(i, "eye", CAMERA.unproject(depth))) for i, depth in enumerate(DEPTHS)]
    file = next(write_bag(tmp_path / "a", entries).glob("*.mcap"))
    program = "import sys; sys.modules['rclpy'] = sys.modules['sensor_msgs'] = None"
    words = ["pose", file, "--mesh", mesh, "--json", "--picture", tmp_path / "p.png"]
    program += "; from labhand.cli.main import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_found(done.stdout)
    assert sorted(path.name for path in tmp_path.glob("p-*")) == [f"p-00000{i}.png" for i in range(3)]


def test_options_settle_what_the_bag_leaves_open(tmp_path, labhand, mesh):
    images = [M.image(i, "eye", millimetres(10 * depth), "16UC1") for i, depth in enumerate(DEPTHS)]
    bag = write_bag(
        tmp_path / "a", [(i, f"/{side}/depth", m) for i, m in enumerate(images) for side in "ab"], "sqlite3"
    )
    code, out, err = labhand("pose", bag, "--mesh", mesh, "--json")
    assert (code, out) == (2, "") and "--depth-topic:\n  /a/depth\n  /b/depth" in err
    words = "pose", bag, "--mesh", mesh, "--json", "--depth-topic", "b/depth", "--depth-scale", "0.0001"
    assert "no camera_info" in labhand(*words)[2]
    (tmp_path / "camera.json").write_text(json.dumps(vars(CAMERA)))
    assert_found(labhand(*words, "--camera", tmp_path / "camera.json")[1])


@pytest.mark.parametrize("name", ["missing.mcap", "empty.mcap", "text.db3", "text.bag", "folder"])
def test_what_is_no_bag_is_refused(tmp_path, labhand, mesh, name):
    if name == "folder":
        (tmp_path / name).mkdir()
    elif name != "missing.mcap":
        (tmp_path / name).write_text("some text\n" * 30 * name.startswith("text"))
    code, out, err = labhand("pose", tmp_path / name, "--mesh", mesh)
    assert (code, out) == (2, "") and name in err and len(err.splitlines()) == 1
