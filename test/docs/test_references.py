"""What the manual names exists, and what exists is named."""

import argparse
import re
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache

import pytest
from docs.manual import PAGES, ROOT, anchors, blocks, code, inline, table_rows

from benchmarks.catalogue import BENCHMARKS
from labhand.cli.main import main
from labhand.jobs.job import make_job
from labhand.nodes.launching.arguments import describe_arguments
from labhand.nodes.launching.graph import declare_graph
from labhand.tasks.options import TASKS

SOURCE = ROOT / "src/labhand"
INTERFACES = "docs/ros_interfaces.md"
OF_THE_SCRIPT = ("test", "install", "benchmark")
"""Commands of ./labhand alone."""
OF_OTHER_PROGRAMS = {"--scene"}


@cache
def commands():
    """The options of `labhand` and of each command below it, by the command's words."""
    parsers, register = [], argparse.ArgumentParser.__init__

    def note(parser, **keywords):
        register(parser, **keywords)
        parsers.append(parser)

    with pytest.MonkeyPatch.context() as patch, suppress(SystemExit):
        patch.setattr(argparse.ArgumentParser, "__init__", note)
        main(["--help"])
    return {tuple(parser.prog.split()[1:]): set(parser._option_string_actions) for parser in parsers}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for token in inline(page, "link_open", "image"):
        link = token.attrs.get("href") or token.attrs["src"]
        if not link.startswith("https://"):
            file, _, anchor = link.partition("#")
            target = str(((ROOT / page).parent / file).resolve().relative_to(ROOT)) if file else page
            assert (ROOT / target).exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    linked = {token.attrs["href"] for token in inline("README.md", "link_open")}
    assert set(PAGES) - linked == {"README.md"}


@pytest.mark.parametrize("page", PAGES)
def test_paths_exist(page):
    """In the checkout or in the package. NAME stands for each task."""
    folders = {path.name for root in (ROOT, SOURCE) for path in root.iterdir() if path.is_dir()} - {"runs", ".labhand"}
    for text in code(page):
        if re.fullmatch(r"[\w/]+/(\w+\.[\w.]+)?|test/\w+", text) and text.split("/")[0] in folders:
            for path in {text.replace("NAME", task) for task in TASKS}:
                assert (ROOT / path).exists() or (SOURCE / path).exists(), path


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_in_the_text_exist(page):
    for text in code(page):
        options = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))
        if named := re.match(r"(?:\./)?labhand ([a-z]+)(?: ([a-z]+)\b)?", text):
            first, second = named.groups()
            has_steps = any(words[:1] == (first,) and words[1:] for words in commands())
            if first not in OF_THE_SCRIPT:
                assert options <= commands()[(first, second) if has_steps and second else (first,)], text
        elif text.startswith("--") and page != "docs/figures.md":
            assert options <= OF_OTHER_PROGRAMS.union(*commands().values()), text


@pytest.mark.parametrize("page", PAGES)
def test_arguments_in_the_text_exist(page):
    known = {name for task in TASKS for name in describe_arguments(task)} | {"name"}
    assert {name for text in code(page) for name in re.findall(r"(\w+):=", text)} <= known


def test_each_command_and_option_is_in_the_manual():
    text = "\n".join([*(text for page in PAGES for text in code(page)), *(block.text for block in blocks("sh"))])
    missing = [" ".join(words) for words in commands() if " ".join(("labhand", *words)) not in text]
    missing += [option for options in commands().values() for option in options - {"-h"} if option not in text]
    assert not missing


@pytest.mark.parametrize("task", TASKS)
def test_each_argument_is_listed_with_its_default(task):
    listed = {}
    for page in ("docs/running.md", f"docs/{task}.md"):
        rows = table_rows(page)
        for row in rows[rows.index(["Argument", "Default", "Meaning"]) + 1 :]:
            if not row[0].startswith("`"):
                break
            listed |= dict.fromkeys(re.findall(r"`(\w+)`", row[0]), row[1])
    arguments = describe_arguments(task)
    assert set(listed) == set(arguments)
    for name, (default, _) in arguments.items():
        # An empty default is put in words, and bags.md explains `frames`.
        assert listed[name].strip("`") == default or not default or (name, listed[name]) == ("frames", ""), name


def test_each_benchmark_is_named_in_its_section():
    sections = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", (ROOT / "docs/figures.md").read_text(), re.MULTILINE))
    for name, benchmark in BENCHMARKS.items():
        assert name in " ".join(re.findall(r"labhand benchmark ([\w ]+)", sections[benchmark.section])).split()


@pytest.mark.parametrize("task", TASKS)
def test_each_node_is_listed_and_in_the_picture(task):
    (picture,) = blocks("mermaid")
    for node in declare_graph(make_job(task, {"record": True, "view": True, "rviz": True}), ""):
        assert node.name in code(INTERFACES) and re.search(rf"\b{node.name}\b", picture.text)


def test_each_ros_interface_is_listed_with_its_type():
    """As far as the source of the nodes spells its name out."""
    rows = [(re.findall(r"`(\S+)`", row[0]), " ".join(row[1:])) for row in table_rows(INTERFACES)]
    served = set()
    for path in (SOURCE / "nodes").rglob("*.py"):
        if path.stem not in ("gazebo", "isaac"):
            pattern = r'\.(?:create_publisher|serve|pursue|offer)\((?:(?:msg\.)?([A-Z]\w+), )?(command\()?f?"/?([^"]+)"'
            for kind, of_arm, name in re.findall(pattern, path.read_text()):
                served.add((re.sub(r"\{.*?\}", "*", "*/" * bool(of_arm) + name), kind or "Trigger"))
    assert len(served) > 20
    for name, kind in served:
        assert any(fnmatch(one, name) and f"{kind}`" in rest for names, rest in rows for one in names), (name, kind)
    named = {text.rpartition("/")[2] for text in code(INTERFACES)}
    assert {path.stem for path in (ROOT / "interfaces").glob("*/*.*")} <= named
