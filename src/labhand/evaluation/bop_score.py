"""Average recall of pose estimates on a BOP data set, with ADD and ADD-S beside it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from labhand.errors import InputError
from labhand.evaluation import pose_errors
from labhand.evaluation.bop_workers import Progress, run_jobs
from labhand.formats.bop import BopDataset, ImageId, ScoringModel
from labhand.formats.bop_results import BopResult
from labhand.geometry.arrays import Floats, Transform

STEPS = np.arange(1, 11) * 0.05
"""Thresholds of MSSD and VSD, and VSD's tolerances; MSPD's are a hundred times these, in pixels."""
LEAST_VISIBLE = 0.1
AUC_LIMIT = 0.1


@dataclass(frozen=True)
class Scores:
    """Each from 0 to 1, but for the count."""

    ar: float
    vsd: float
    mssd: float
    mspd: float
    add: float
    """Recall below a tenth of the diameter."""
    add_s: float
    add_auc: float
    add_s_auc: float
    best_pose_right: float
    """The share of images and objects whose best-scored pose has an MSSD below a tenth of the diameter."""
    targets: int


def score_results(
    dataset: BopDataset, results: Iterable[BopResult], workers: int = 1, progress: Progress | None = None
) -> Scores:
    targets = dataset.targets() or _visible_instances(dataset)
    estimates: dict[tuple[ImageId, int], list[Transform]] = defaultdict(list)
    for result in sorted(results, key=lambda result: -result.score):
        estimates[result.image, result.object].append(result.X_camera_part)
    _check_they_belong(dataset, estimates, targets)
    jobs = [
        (image, {number: (count, estimates[image, number][:count]) for number, count in counts.items()})
        for image, counts in targets.items()
    ]
    sums: dict[str, float] = defaultdict(float)
    _scoring_model.cache_clear()
    for found in run_jobs(partial(_score_image, dataset), jobs, workers, progress):
        for name, value in found.items():
            sums[name] += value
    if not (instances := int(sums.pop("instances"))):
        raise InputError(f"{dataset.root / dataset.split} has no true pose of any target to score against")
    best_pose_right = sums.pop("best_pose_right") / sum(map(len, targets.values()))
    recalls = {name: value / instances for name, value in sums.items()}
    ar = (recalls["vsd"] + recalls["mssd"] + recalls["mspd"]) / 3
    return Scores(ar=ar, **recalls, best_pose_right=best_pose_right, targets=instances)


def matched_errors(errors: Floats, threshold: float) -> Floats:
    """Estimates (rows, best first) each take the nearest true instance left, if its error is below the threshold."""
    left, matched = np.array(errors), []
    for row in left:
        if len(row) and row.min() < threshold:
            matched.append(row.min())
            left[:, row.argmin()] = np.inf
    return np.array(matched)


def _visible_instances(dataset: BopDataset) -> dict[ImageId, dict[int, int]]:
    """The targets of a split that lists none, by the benchmark's rule."""
    targets: dict[ImageId, dict[int, int]] = defaultdict(dict)
    numbers = dataset.objects()
    for image in dataset.images():
        for number in numbers:
            if count := sum(share >= LEAST_VISIBLE for _, share in dataset.true_poses(image, number)):
                targets[image][number] = count
    if not targets:
        raise InputError(f"{dataset.root / dataset.split} has no visible instances to score against")
    return targets


def _check_they_belong(
    dataset: BopDataset, estimates: dict[tuple[ImageId, int], list[Transform]], targets: dict[ImageId, dict[int, int]]
) -> None:
    if not estimates:
        return
    if not any(number in targets.get(image, ()) for image, number in estimates):
        raise InputError(f"no result is for an image and object of {dataset.root}: are they for another data set?")
    distance = np.median([np.linalg.norm(X[:3, 3]) for poses in estimates.values() for X in poses])
    if 0 < distance < 0.01:
        raise InputError(f"the results put parts {1000 * distance:.2g} mm from the camera: t must be in millimetres")


@cache
def _scoring_model(dataset: BopDataset, number: int) -> ScoringModel:
    return dataset.scoring_model(number)


def _score_image(dataset: BopDataset, job: tuple[ImageId, dict[int, tuple[int, list[Transform]]]]) -> dict[str, float]:
    """For each measure, how many of the image's targets were found, averaged over the measure's thresholds."""
    image, objects = job
    depth, intrinsics = dataset.depth(image)
    delta = 0.005 if dataset.root.name.lower().startswith("itodd") else 0.015
    found: dict[str, float] = defaultdict(float)
    for number, (count, estimates) in objects.items():
        model = _scoring_model(dataset, number)
        everyone = [X for X, _ in dataset.true_poses(image, number)]
        truths, vertices = everyone[:count], model.mesh.vertices
        found["instances"] += len(truths)

        mssd = _table(partial(pose_errors.mssd, vertices=vertices, symmetries=model.symmetries), estimates, everyone)
        found["best_pose_right"] += bool((mssd[:1] < 0.1 * model.diameter).any())
        found["mssd"] += _mean_matches(mssd[:, :count], STEPS * model.diameter)
        mspd = partial(pose_errors.mspd, vertices=vertices, symmetries=model.symmetries, intrinsics=intrinsics)
        found["mspd"] += _mean_matches(_table(mspd, estimates, truths) * 640 / intrinsics.width, 100 * STEPS)

        drawn = [
            [pose_errors.render_for_vsd(model.mesh, X, intrinsics) for X in poses] for poses in (estimates, truths)
        ]
        vsd = [
            pose_errors.vsd(a, b, depth, intrinsics, STEPS * model.diameter, delta) for a in drawn[0] for b in drawn[1]
        ]
        by_tau = np.reshape(vsd, (len(estimates), len(truths), len(STEPS))).transpose(2, 0, 1)
        found["vsd"] += float(np.mean([_mean_matches(errors, STEPS) for errors in by_tau]))

        for name, measure in (("add", pose_errors.add), ("add_s", pose_errors.add_s)):
            errors = _table(partial(measure, vertices=vertices), estimates, truths)
            found[name] += len(matched_errors(errors, 0.1 * model.diameter))
            matched = matched_errors(errors, AUC_LIMIT)
            found[f"{name}_auc"] += len(matched) and len(matched) * pose_errors.area_under_curve(matched, AUC_LIMIT)
    return found


def _table(
    error: Callable[[Transform, Transform], float], estimates: Sequence[Transform], truths: Sequence[Transform]
) -> Floats:
    return np.reshape(
        [error(estimate, truth) for estimate in estimates for truth in truths], (len(estimates), len(truths))
    )


def _mean_matches(errors: Floats, thresholds: Floats) -> float:
    return float(np.mean([len(matched_errors(errors, threshold)) for threshold in thresholds]))
