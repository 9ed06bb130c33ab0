"""Measure the figures of docs/figures.md again. The tables are printed, and saved in a folder."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import ROOT
from benchmarks.catalogue import BENCHMARKS
from benchmarks.common import progress, table
from labhand.folders import new_folder, numbered


def parse(words=None):
    parser = argparse.ArgumentParser(prog="./labhand benchmark", description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help="which ones; by default all")
    parser.add_argument("--list", action="store_true", help="show the names, their sections and rough durations")
    parser.add_argument("--quick", action="store_true", help="run each at its smallest size, to show that it works")
    parser.add_argument("--out", type=Path, help="by default a new folder in runs/; trials in it are not run again")
    parser.add_argument("--peers", metavar="PYTHON", help="a Python that has labhand and the peers")
    options = parser.parse_intermixed_args(words)
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark {unknown[0]!r}; there are: {', '.join(BENCHMARKS)}")
    return options


def peers_python():
    """OpenCV's contrib wheel replaces labhand's own cv2, so the peers have an environment apart."""
    installed = subprocess.run([ROOT / "labhand", "install", "benchmarks"]).returncode == 0
    return ROOT / ".labhand/peers/bin/python" if installed else None


def measure(benchmark, options, show):
    """Each has a process of its own, so that none warms or loads another. Returns whether nothing failed."""
    if reason := benchmark.lack(options.quick):
        show(f"Skipped: {reason}.\n\n")
        return True
    python = (options.peers or peers_python()) if benchmark.peers else sys.executable
    if python is None:
        show("Failed: the peers could not be installed.\n\n")
        return False
    words = [python, "-m", *f"benchmarks.{benchmark.command}".split(), "--out", options.out]
    with subprocess.Popen(words + ["--quick"] * options.quick, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            show(line)
    if process.returncode:
        show(f"\nFailed with status {process.returncode}.\n\n")
    return not process.returncode


def main():
    options = parse()
    chosen = {name: BENCHMARKS[name] for name in options.names or BENCHMARKS}
    if options.list:
        rows = [(name, each.section, each.minutes, each.lack(False) or "") for name, each in chosen.items()]
        return table(("Name", "Section", "Minutes, roughly", "Skipped here, since"), rows)
    new = numbered(time.strftime("benchmarks-%Y%m%d-%H%M%S"))
    options.out = (options.out or new_folder(ROOT / "runs", new)).resolve()
    options.out.mkdir(parents=True, exist_ok=True)
    with (options.out / "figures.md").open("a", encoding="utf-8") as page:

        def show(text):
            for stream in (sys.stdout, page):
                print(text, end="", file=stream, flush=True)

        failed = []
        for name, benchmark in chosen.items():
            show(f"## {benchmark.section}: {name}{', at its smallest size' * options.quick}\n\n")
            if not measure(benchmark, options, show):
                failed.append(name)
    progress(f"Saved in {page.name}")
    return f"These failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
