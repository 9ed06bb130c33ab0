"""Pose estimates for a whole BOP data set, in a run that can be interrupted and resumed."""

import fcntl
import json
import time
from functools import cache, partial
from pathlib import Path
from typing import IO

from labhand.errors import InputError
from labhand.evaluation.bop_workers import Progress, run_jobs
from labhand.formats.bop import BopDataset, ImageId
from labhand.formats.bop_results import BopResult, results_text
from labhand.formats.files import require_format, write_whole, writing_to
from labhand.perception.pose import PoseEstimator
from labhand.perception.pose.model import PartModel

JOURNAL_FORMAT = 1


def journal_of(out: Path) -> Path:
    """Where finished images are kept until the last is done, so that `out` is never a partial result."""
    return out.with_name(out.name + ".partial")


def estimate_dataset(
    dataset: BopDataset, out: Path, workers: int = 1, progress: Progress | None = None, overwrite: bool = False
) -> tuple[int, int]:
    """Write the results file; return how many images and poses it covers. The true poses are never read."""
    if out.is_dir() or (out.exists() and out.stat().st_size and not overwrite):
        raise InputError(f"{out} already exists: choose another --out, or replace it with --overwrite")
    targets: dict[ImageId, dict[int, int] | None] = {**(dataset.targets() or dict.fromkeys(dataset.images()))}
    if not targets or not dataset.objects():
        raise InputError(f"{dataset.root} has no images in {dataset.split}, or no models")
    _model.cache_clear()
    with writing_to(journal_of(out)), _open_journal(journal_of(out)) as journal:
        rows = _finished_images(journal, f"{dataset.root / dataset.split} {dataset.sensor}")
        jobs = [(image, counts) for image, counts in targets.items() if image not in rows]
        resumed = len(targets) - len(jobs)
        report = progress and (lambda done, total: progress(resumed + done, resumed + total))
        for image, found in run_jobs(partial(_estimate_image, dataset), jobs, workers, report):
            rows[image] = found
            print(json.dumps([image, found]), file=journal, flush=True)
        write_whole(out, results_text(row for image in targets for row in rows[image]).encode(), synced=True)
        journal_of(out).unlink()
    return len(targets), sum(len(rows[image]) for image in targets)


def _open_journal(path: Path) -> IO[str]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        journal = path.open("a+", encoding="ascii", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write in {path.parent}: {error.strerror}") from error
    try:
        fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        journal.close()
        raise InputError(f"another run is writing {path}: wait for it, or choose another --out") from error
    return journal


def _finished_images(journal: IO[str], source: str) -> dict[ImageId, list[str]]:
    journal.seek(0)
    *lines, cut_short = journal.read().split("\n")
    heading = json.dumps({"format": JOURNAL_FORMAT, "source": source})
    if not lines and heading.startswith(cut_short):
        print(heading.removeprefix(cut_short), file=journal, flush=True)
        return {}
    try:
        found = json.loads(lines[0])
        require_format(found["format"], JOURNAL_FORMAT, journal.name)
        if found["source"] != source:
            raise ValueError
        finished = {ImageId(*image): rows for image, rows in map(json.loads, lines[1:])}
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(
            f"{journal.name} is not an unfinished run on this data set: move it, or choose another --out"
        ) from error
    journal.truncate(sum(len(line) + 1 for line in lines))
    return finished


@cache
def _model(dataset: BopDataset, number: int) -> PartModel:
    model = PartModel.of(dataset.mesh(number))
    PoseEstimator({"": model}).warm_up()
    return model


def _estimate_image(dataset: BopDataset, job: tuple[ImageId, dict[int, int] | None]) -> tuple[ImageId, list[str]]:
    """With a list of targets, the best poses whatever their score; without, every object above the threshold."""
    image, counts = job
    estimator = PoseEstimator(
        {str(number): _model(dataset, number) for number in counts or dataset.objects()}, threads=1
    )
    depth, intrinsics = dataset.depth(image)
    rgb = dataset.picture(image, depth.shape) if estimator.uses_colour else None
    start = time.perf_counter()
    if counts is None:
        poses = estimator.estimate(depth, intrinsics, rgb=rgb)
    else:
        most = {str(number): count for number, count in counts.items()}
        poses = estimator.estimate(depth, intrinsics, rgb=rgb, counts=most, min_score=0)
    seconds = time.perf_counter() - start
    return image, [BopResult(image, int(pose.part), pose.score, pose.X_camera_part, seconds).row() for pose in poses]
