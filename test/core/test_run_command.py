import json
import shutil
import signal
import subprocess

import pytest
import trimesh
from support import COMMAND, edited_cell, labhand, until

from labhand.resources import built_in_or_file


def without_times(result):
    return [[(step["outcome"], step["facts"]) for step in trial["steps"]] for trial in result["trial_results"]]


@pytest.mark.parametrize("cell", ["fr3_bin", "ur5e_bin"])
def test_a_bin_is_emptied_and_reported(cell, tmp_path):
    run = labhand("run", "bin_picking", "--json", f"cell:={cell}", f"out:={tmp_path}", "seed:=21")
    result = json.loads(run.stdout)
    assert run.returncode == 0
    assert result == json.loads((tmp_path / "result.json").read_text())
    assert (result["status"], result["parts"], result["placed"], result["collisions"]) == ("finished", 6, 6, 0)
    assert result["attempts"] >= 5
    assert 1.5 < result["seconds_per_part"] < 10
    report = (tmp_path / "report.html").read_text()
    assert report.count("data:image/jpeg") == len(result["trial_results"][0]["steps"])
    assert "data:image/webp" in report
    assert "http" not in report.replace("base64,", "\0").split("\0")[0]


def test_a_seed_repeats_the_old_run_is_kept_and_names_stay_text(tmp_path):
    part = tmp_path / "<b>my part.stl"
    trimesh.load(built_in_or_file("part", "bracket")).apply_scale(1000).apply_translation((900, 0, 400)).export(part)
    arguments = ["run", "bin_picking", "--json", "count:=2", "seed:=4", f"part:={part}", f"out:={tmp_path / 'out'}"]
    first, second = (json.loads(labhand(*arguments).stdout) for _ in range(2))
    assert first["placed"] == 2
    assert without_times(first) == without_times(second)
    (kept,) = (tmp_path / "out").glob("before-*")
    assert json.loads((kept / "result.json").read_text()) == first
    assert (kept / "pictures/4-1.jpg").read_bytes() == (tmp_path / "out/pictures/4-1.jpg").read_bytes()
    assert "&lt;b&gt;my part" in (kept / "report.html").read_text()


def test_ctrl_c_keeps_the_results_so_far(tmp_path):
    command = [*COMMAND, "run", "bin_picking", "trials:=100", f"out:={tmp_path}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        until(lambda: list(tmp_path.glob("pictures/0-2.jpg")))
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]
    result = json.loads((tmp_path / "result.json").read_text())
    assert (process.returncode, result["status"], result["error"]) == (130, "stopped", "interrupted")
    assert result["placed"] >= 1
    assert "stopped early" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        ("launch", ["bin_piking"], "did you mean 'bin_picking'"),
        ("launch", ["bin_picking", "cuont:=3"], "did you mean 'count'"),
        ("run", ["bin_picking", "count=3"], "name:=value"),
        ("run", ["bin_picking", "count:=many"], "count"),
        ("launch", ["bin_picking", "part:=gone.stl"], "gone.stl"),
        ("run", ["bin_picking", "part:=part.obj", "part_unit:=in"], "too small"),
        ("launch", ["bin_picking", "cell:=cell.yaml"], "did you mean 'speed'"),
    ],
)
def test_a_mistake_gets_one_message_before_anything_starts(tmp_path, command, arguments, message):
    edited_cell(tmp_path, "fr3_bin", ("speed:", "sped:"))
    shutil.copy(built_in_or_file("part", "bracket"), tmp_path / "part.obj")
    run = labhand(command, *arguments, cwd=tmp_path)
    assert run.returncode == 2
    (line,) = run.stderr.splitlines()
    assert message in line
    assert not (tmp_path / "runs").exists()
