"""The page on tasks of the user's own, as it is written."""

import json
import re
from pathlib import Path

import pytest
from support import labhand

PAGE = (Path(__file__).parents[2] / "docs" / "own_task.md").read_text()
SCRIPT = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.mark.parametrize("command", re.findall(r"^\./labhand (.*)", PAGE, re.MULTILINE))
def test_the_example_runs_with_each_command(tmp_path, command):
    (tmp_path / "top_first.py").write_text(SCRIPT)
    run = labhand(*command.split(), "--json", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert (result["placed"], result["collisions"]) == (2, 0)
    assert result["seconds_per_part"] > 1


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("def task(picker):\n  yield (", "mine.py, line 2"),
        ("def task(picker):\n  picker.look()", "needs a function task(picker) that yields"),
        ("\nimport absent_module", "mine.py, line 2: ModuleNotFoundError"),
    ],
)
def test_a_faulty_script_is_named_before_anything_starts(tmp_path, script, message):
    (tmp_path / "mine.py").write_text(script)
    run = labhand("run", "bin_picking", "script:=mine.py", cwd=tmp_path)
    assert run.returncode == 2
    assert message in run.stderr
    assert not (tmp_path / "runs").exists()
