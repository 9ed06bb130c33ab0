"""Each fenced block of the manual is run. What would take long or move hardware is read by the real parsers."""

import argparse
import inspect
import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from docs.manual import BLOCKS, PAGES, ROOT, blocks, code

from benchmarks.__main__ import parse as parse_benchmark
from labhand.cell.model import load_cell
from labhand.cli.main import main
from labhand.grasping.cloth.selector import make_cloth_selector
from labhand.jobs.job import make_job
from labhand.nodes.launching.arguments import resolve_arguments
from labhand.resources import built_in_or_file

QUICK = {
    "pose": r"\b[1-9] found|X_camera_part",
    "bop estimate": r"Wrote 2 poses",
    "bop score": r'AR +(0\.9|1\.0)|"ar": (0\.9|1\.0)',
    "cloth select": r"rank +score.*\n +1 ",
    "cloth coverage": r"Coverage 0\.4",
    "calibrate board": r"Print \S+ at 100%",
    "calibrate solve": r"X_hand_camera",
    "cell": r"",
    "fmb export": r"Wrote \d+ parts",
    "run insertion peg:=my_peg.stl": r"seated\W+1\b",
}
"""How the commands that really run begin, and what they must print."""
OTHER_PROGRAMS = ("rosdep install", "colcon build", "source install/", "ros2 bag play", "gz topic", "uv pip compile")


class Parsed(Exception):
    """Ends a program once it has read its command line."""


def by_page(block):
    return Path(block.page).stem


def parse(words):
    """What `labhand WORDS` would hand to its handler."""
    seen, set_defaults = [], argparse.ArgumentParser.set_defaults
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            argparse.ArgumentParser, "set_defaults", lambda self, **_: set_defaults(self, handler=seen.append)
        )
        main(words)
    return seen[0]


def check_task(task, assignments):
    """With its files and its cell, unless those are a real cell's."""
    values = resolve_arguments(task, dict(assignment.split(":=") for assignment in assignments))
    if values.get("cell") == "lab.yaml" and not Path("lab.yaml").exists():
        assert main(["cell", "ur5e_bin_hardware", "lab.yaml"]) == 0
    job = make_job(task, values)
    if job.options.backend == "sim":
        job.check()


def check_module(module, words):
    def stop(parser):
        parse_args(parser)
        raise Parsed

    parse_args = argparse.ArgumentParser.parse_args
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parsed):
        patch.setattr(argparse.ArgumentParser, "parse_args", stop)
        patch.setattr(sys, "argv", [module, *words])
        patch.delitem(sys.modules, module, raising=False)
        runpy.run_module(module, run_name="__main__")


def check_labhand(words, capsys):
    match words:
        case ["test"]:
            assert "test" in runpy.run_path(ROOT / "labhand")
        case ["install", *extras]:
            assert set(extras) <= set(runpy.run_path(ROOT / "labhand")["EXTRAS"])
        case ["benchmark", *rest]:
            parse_benchmark(rest)
        case ["exec", "python", "-m", module, *rest]:
            check_module(module, rest)
        case _ if quick := [start for start in QUICK if " ".join(words).startswith(start)]:
            with pytest.MonkeyPatch.context() as patch:
                # A run would take this process's signals for its own.
                patch.setattr("signal.signal", lambda *_: None)
                status, (out, err) = main(words), capsys.readouterr()
            assert status == 0, err
            assert re.search(QUICK[quick[0]], out)
        case ["run" | "launch", *_]:
            arguments = parse(words)
            check_task(arguments.task, arguments.assignments)
        case _:
            parse(words)


def check_command(words, capsys):
    match words:
        case [first, *rest] if re.match(r"[A-Z_]+=", first):
            check_command(rest, capsys)
        case [program, *rest] if Path(program).name == "labhand":
            check_labhand(rest, capsys)
        case ["ros2", "launch", "labhand_ros", file, *assignments]:
            assert (ROOT / "launch" / file).is_file()
            check_task(file.removesuffix(".launch.py"), assignments)
        case ["ros2", "run", "labhand_ros", node, "--ros-args", *options]:
            assert (ROOT / f"src/labhand/nodes/programs/{node}.py").is_file() and set(options[::2]) == {"-p"}
            check_task("bin_picking", options[1::2])
        case ["ros2", "interface", "show", name]:
            package, kind, stem = name.split("/")
            assert package == "labhand_ros" and (ROOT / f"interfaces/{kind}/{stem}.{kind}").is_file()
        case ["docker", "compose", "-f", file, "run", "--rm", service, *rest]:
            assert service in yaml.safe_load((ROOT / file).read_text())["services"]
            if rest:
                check_command(rest, capsys)
        case ["ISAAC_SIM/python.sh", script]:
            assert (ROOT / script).is_file()
        case _:
            assert " ".join(words).startswith(OTHER_PROGRAMS), f"nothing checks `{' '.join(words)}`"


def test_each_block_is_of_a_kind_that_is_checked():
    assert {block.language for block in BLOCKS} == {"sh", "python", "yaml", "toml", "mermaid"}


@pytest.mark.parametrize("block", blocks("sh"), ids=by_page)
def test_shell(block, home, capsys):
    for command in re.split(r"\n|&&?", re.sub(r"#.*", "", block.text)):
        if words := shlex.split(command.replace("~/", "")):
            check_command(words, capsys)


@pytest.mark.parametrize("page", PAGES)
def test_the_benchmarks_named_in_the_text(page, capsys):
    for text in code(page):
        if text.startswith("./labhand benchmark"):
            check_command(text.split(), capsys)


@pytest.mark.parametrize("block", blocks("python"), ids=by_page)
def test_python(block, home):
    exec(block.text, names := {})
    if block.page == "docs/own_task.md":
        # test/graph/test_own_task.py plays it.
        assert inspect.isgeneratorfunction(names["task"])
    else:
        assert block.page == "docs/pose.md"
        assert names["pose"].X_camera_part == pytest.approx(names["poses"][0].X_camera_part, abs=0.02)


@pytest.mark.parametrize("block", blocks("yaml"), ids=by_page)
def test_yaml(block, tmp_path):
    """A parameter file, a cell file, or a section of one."""
    path, document = tmp_path / "example.yaml", yaml.safe_load(block.text)
    if "/**" in document:
        path.write_text(block.text)
        assert resolve_arguments("bin_picking", {"params_file": str(path)}) == document["/**"]["ros__parameters"]
    else:
        path.write_text(("" if "format" in document else built_in_or_file("cell", "fr3_bin").read_text()) + block.text)
        make_job("bin_picking", {"cell": str(path)}).check()


@pytest.mark.parametrize("block", blocks("toml"), ids=by_page)
def test_the_entry_point_adds_a_selector(block, tmp_path, monkeypatch):
    ((group, entries),) = tomllib.loads(block.text)["project"]["entry-points"].items()
    ((name, target),) = entries.items()
    module, selector = target.split(":")
    (tmp_path / f"{module}.py").write_text(f"def {selector}(model):\n    return sorted(model.arms)")
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(f"[{group}]\n{name} = {target}")
    monkeypatch.syspath_prepend(tmp_path)
    assert make_cloth_selector(name, load_cell("cloth")) == ["left", "right"]
