"""A task's arguments, with the two that ROS users expect of any launch file. Imports no ROS."""

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from labhand.errors import InputError
from labhand.formats.documents import read_document
from labhand.tasks.options import TASKS, parse_options

_CONVENTIONAL = {
    "params_file": ("", "A ROS parameter file that sets any of these; an argument given beside it wins"),
    "use_sim_time": ("auto", "Every backend but real keeps the simulator's time, and a value that differs is refused"),
}
_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}


def describe_arguments(task: str) -> dict[str, tuple[str, str]]:
    """Each argument's default and meaning."""
    fields = TASKS[task].model_fields.items()
    return {name: (_spelt(field.default), field.description or "") for name, field in fields} | _CONVENTIONAL


def resolve_arguments(task: str, given: Mapping[str, str], defaults: Mapping[str, str] | None = None) -> dict[str, Any]:
    """The values that a job takes, checked."""
    values: dict[str, Any] = dict(given)
    if (file := values.pop("params_file", "")) and task in TASKS:
        values = _read_parameters(Path(file).expanduser(), task, given.get("namespace", "")) | values
    simulated_time = _spelt(values.pop("use_sim_time", "auto")).lower()
    values = {**(defaults or {}), **values}
    backend = parse_options(task, values).backend
    if simulated_time not in ("auto", fitting := _spelt(backend != "real")):
        raise InputError(f"backend:={backend} needs use_sim_time:={fitting}, which is the default")
    return values


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _read_parameters(path: Path, task: str, namespace: str) -> dict[str, Any]:
    """The graph's nodes must agree, so what the file says of any one of them holds for all."""
    programs = [file.stem for file in (Path(__file__).parents[1] / "programs").glob("[a-z]*.py")]
    nodes = ["/" + f"{namespace}/{program}".strip("/") for program in programs]
    known, values = describe_arguments(task).keys() - {"params_file"}, dict[str, Any]()
    sections = list(_sections(read_document(path, largest_bytes=10**6), ()))
    if not sections:
        raise InputError(f"{path} has no ros__parameters; begin it with the lines '/**:' and '  ros__parameters:'")
    for words, parameters in sections:
        pattern = "".join(_WILDCARDS.get(word) or re.escape(f"/{word}") for word in words)
        for name, value in parameters.items() if any(re.fullmatch(pattern, node) for node in nodes) else ():
            if name in known:
                if values.setdefault(name, value) != value:
                    raise InputError(f"{path} gives {name} two values, but the nodes of a graph share theirs")
            elif close := difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=0.75):
                raise InputError(f"{path}: {name!r} is unknown; did you mean {close[0]!r}?")
    return values


def _sections(tree: Any, words: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    """A node's namespace may be written into its name, or as the keys above it."""
    for key, below in tree.items() if isinstance(tree, dict) and len(words) < 6 else ():
        if key == "ros__parameters":
            yield words, below if isinstance(below, dict) else {}
        else:
            yield from _sections(below, (*words, *str(key).strip("/").split("/")))
