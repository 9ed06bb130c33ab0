"""What the benchmarks share. Each prints Markdown on standard output, and its progress on standard error."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

COMMAND = [sys.executable, "-P", "-m", "labhand"]


def arguments(description, *protocols, **defaults):
    """The command line of a benchmark's module. Each of `defaults` becomes an option."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if protocols:
        parser.add_argument("protocol", choices=protocols)
    parser.add_argument("--quick", action="store_true", help="at the smallest size, to show that it works")
    parser.add_argument("--out", type=Path, help="a folder for pictures and finished trials")
    for name, default in defaults.items():
        kind = {"nargs": "*"} if isinstance(default, list) else {"type": type(default)}
        parser.add_argument(f"--{name}", default=default, help="(default: %(default)s)", **kind)
    return parser.parse_args()


def run_protocol(description, *protocols, **defaults):
    """Call the function that the command line names, with the options."""
    named = {protocol.__name__: protocol for protocol in protocols}
    options = arguments(description, *named, **defaults)
    with scratch() as folder:
        options.out = (options.out or folder).resolve()
        options.out.mkdir(parents=True, exist_ok=True)
        named[options.protocol](options)


def table(columns, rows):
    """Each row is printed as it comes."""
    print(f"| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print(flush=True)


def progress(*words):
    print(*words, file=sys.stderr, flush=True)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="labhand-") as folder:
        yield Path(folder)


def sample(name):
    """That folder of the sample data, or None."""
    root = os.environ.get("LABHAND_TEST_DATA")
    return Path(root, name).resolve() if root and Path(root, name).is_dir() else None


def samples(*names):
    """Those that are there, for a table that can do without the others."""
    if absent := [name for name in names if not sample(name)]:
        print(f"Left out, since LABHAND_TEST_DATA lacks them: {', '.join(absent)}.\n")
    return {name: sample(name) for name in names if name not in absent}


def run_command(*words, **keywords):
    """What `labhand WORDS --json` prints."""
    done = subprocess.run([*COMMAND, *map(str, words), "--json"], capture_output=True, text=True, **keywords)
    if done.returncode:
        sys.exit(f"labhand {' '.join(map(str, words))} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def run_task(*words):
    """The result of `labhand run` or `launch`, whose folder is not kept."""
    with scratch() as out:
        return run_command(*words, f"out:={out}")


def remembered(journal, key, trial, *inputs):
    """The trial's result, from the journal if it is there, so that a run which was cut short goes on."""
    for entry in map(json.loads, journal.read_text().splitlines() if journal.exists() else []):
        if entry["key"] == key:
            return entry["result"]
    result = trial(*inputs)
    with journal.open("a") as file:
        print(json.dumps({"key": key, "result": result}), file=file)
    return result


class Seconds(NamedTuple):
    clock: float
    cpu: float
    """Summed over threads and finished child processes. Only this means much on a busy machine."""


def timed(work, *inputs):
    """The seconds that it took, and its result."""

    def now():
        children = os.times()
        return time.perf_counter(), time.process_time() + children.children_user + children.children_system

    began, result, ended = now(), work(*inputs), now()
    return Seconds(ended[0] - began[0], ended[1] - began[1]), result
