"""`labhand bop`: estimates and scores on data sets in the BOP layout."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from labhand.cli.parsers import Commands, add_command, add_group


def register(commands: Commands) -> None:
    actions = add_group(commands, "bop", "estimate and score poses on a BOP data set")
    estimate = add_command(
        actions, "estimate", _estimate, "write a BOP results file; an interrupted run resumes when repeated"
    )
    score = add_command(actions, "score", _score, "average recall, ADD and ADD-S of a BOP results file")
    for parser in (estimate, score):
        parser.add_argument("dataset", type=Path, metavar="DATASET", help="the folder that holds models/ and test/")
        parser.add_argument("--split", help="the folder of scenes (default: test, or test_primesense)")
        parser.add_argument("--sensor", help="the suffix of file names, in a data set with several sensors")
        parser.add_argument(
            "--workers", type=int, default=min(8, os.cpu_count() or 1), help="processes (default: %(default)s)"
        )
        parser.add_argument("--json", action="store_true", help="print only JSON")
    estimate.add_argument("--out", type=Path, required=True, metavar="CSV", help="the results file to write")
    estimate.add_argument("--overwrite", action="store_true", help="replace CSV if it exists")
    score.add_argument("results", type=Path, metavar="CSV", help="the results file to score")


def _estimate(arguments: argparse.Namespace) -> None:
    from labhand.evaluation.bop_estimate import estimate_dataset, journal_of
    from labhand.formats.bop import BopDataset

    dataset = BopDataset.open(arguments.dataset, arguments.split, arguments.sensor)
    if journal_of(arguments.out).exists():
        print(f"Resuming from {journal_of(arguments.out)}", file=sys.stderr)
    try:
        with _progress("Estimating") as progress:
            images, poses = estimate_dataset(dataset, arguments.out, arguments.workers, progress, arguments.overwrite)
    except KeyboardInterrupt:
        print("The finished images are kept: repeat the command to resume.", file=sys.stderr)
        raise
    summary = {"images": images, "poses": poses, "out": str(arguments.out)}
    print(json.dumps(summary) if arguments.json else f"Wrote {poses} poses in {images} images to {arguments.out}")


def _score(arguments: argparse.Namespace) -> None:
    from labhand.evaluation.bop_score import score_results
    from labhand.formats.bop import BopDataset
    from labhand.formats.bop_results import load_results

    dataset = BopDataset.open(arguments.dataset, arguments.split, arguments.sensor)
    results = load_results(arguments.results)
    with _progress("Scoring") as progress:
        scores = score_results(dataset, results, arguments.workers, progress)
    if arguments.json:
        print(json.dumps(asdict(scores)))
        return
    print(f"AR     {scores.ar:.3f}  over {scores.targets} targets")
    print(f"VSD    {scores.vsd:.3f}\nMSSD   {scores.mssd:.3f}\nMSPD   {scores.mspd:.3f}")
    print(f"ADD    {scores.add:.3f}  below 0.1 d; AUC to 10 cm {scores.add_auc:.3f}")
    print(f"ADD-S  {scores.add_s:.3f}  below 0.1 d; AUC to 10 cm {scores.add_s_auc:.3f}")
    print(f"The best-scored pose is right (MSSD below 0.1 d) in {scores.best_pose_right:.1%} of cases")


@contextmanager
def _progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal; in a log, a line for each tenth."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=console, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None)

        def report(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and done and 10 * done // total > 10 * (done - 1) // total:
                print(f"{label}: {done} of {total} images", file=sys.stderr)

        yield report
