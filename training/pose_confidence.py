"""Fit the weights that turn a pose's evidence into its log odds of being right.

They see only random parts in simulated scenes: no real frame, and no part that the figures are measured on.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.pose.parts import random_part
from benchmarks.pose.scenes import shoot
from labhand.cache import cached_arrays
from labhand.evaluation.pose_errors import mssd
from labhand.geometry.transforms import invert
from labhand.perception.pose import PoseEstimator, confidence
from labhand.perception.pose.selection import Candidate, select
from labhand.perception.pose.verification import Evidence

PARTS_IN_FAMILY = 6
SCENES_OF_FAMILY = 12
HIDDEN_UNITS = 12
DECAY = 1e-4


def label(candidate: Candidate, truths: list[np.ndarray]) -> float:
    """1 if right, 0 if wrong, NaN if it is too close to call."""
    model, X = candidate.model, candidate.X_camera_model
    near = [truth for truth in truths if np.linalg.norm(truth[:3, 3] - X[:3, 3]) < 0.2 * model.diameter]
    error = min((mssd(X, truth, model.extremes, model.twins) for truth in near), default=np.inf) / model.diameter
    if error < 0.1:
        return 1.0
    for truth in near:
        points = model.grid.points[::40, :3] @ (invert(truth) @ X)[:3, :3].T + (invert(truth) @ X)[:3, 3]
        apart = np.linalg.norm(model.grid.points[model.grid.nearest_to(points), :3] - points, axis=1)
        if np.mean(apart < 0.04 * model.diameter) > 0.9:
            return np.nan
    return np.nan if error < 0.15 else 0.0


def examples(family: int) -> np.ndarray:
    """For each pose: its evidence, a number for its search, whether it was chosen, and its label.

    A family is a few parts of like size, sought both where they are and where they are not.
    """
    random = np.random.default_rng([1, family])
    on_table = family % 5 < 2
    sizes = random.uniform(*((0.07, 0.2) if on_table else (0.04, 0.11)), PARTS_IN_FAMILY)
    parts = [random_part(random, size) for size in sizes]
    estimator = PoseEstimator({str(index): part.mesh for index, part in enumerate(parts)}, threads=1)
    rows = []
    for scene in range(SCENES_OF_FAMILY // (2 if on_table else 1)):
        random = np.random.default_rng([2, family, scene])
        if on_table:
            present = random.integers(PARTS_IN_FAMILY, size=random.integers(5, 14))
            sensor, sought = random.choice(["stereo"] * 5 + ["industrial"]), range(PARTS_IN_FAMILY)
        else:
            present = np.full(random.choice([1, 6, 12, 18, 24]), scene % PARTS_IN_FAMILY)
            if random.random() < 0.2:
                present[1:] = random.integers(PARTS_IN_FAMILY, size=len(present) - 1)
            sensor = random.choice(["industrial"] * 3 + ["stereo"] * 3 + ["shiny"])
            sought = (
                present[0] + np.array([0, *random.choice(np.arange(1, PARTS_IN_FAMILY), 2, replace=False)])
            ) % PARTS_IN_FAMILY
        shot = shoot([parts[index] for index in present], on_table, sensor, random)
        depth = shot.depth.astype(np.float32)
        for index in sought:
            model = estimator.models[str(index)]
            truths = [
                X @ invert(model.X_model_part) for X, part in zip(shot.poses, present, strict=True) if part == index
            ]
            candidates = estimator.candidates(model, depth, shot.camera, depth > 0)
            chosen = {found.evidence for found in select(candidates)}
            search = (family * SCENES_OF_FAMILY + scene) * PARTS_IN_FAMILY + index
            rows += [(*found.evidence, search, found.evidence in chosen, label(found, truths)) for found in candidates]
    return np.array(rows)


def kept_examples(tag: str, family: int) -> np.ndarray:
    return cached_arrays(f"pose-examples-{tag}", [family], lambda: {"rows": examples(family)})["rows"]


def fit(inputs: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
    """One hidden layer, in which each measure may only push the way that its meaning allows."""
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0)
    x = (inputs - mean) / spread
    count = x.shape[1]
    signs = np.array([confidence.DIRECTIONS.get(name, -1) for name in Evidence._fields])

    def unpack(flat: np.ndarray) -> list[np.ndarray]:
        hidden, direct, biases, outputs, bias = np.split(
            flat, np.cumsum([count * HIDDEN_UNITS, count, HIDDEN_UNITS, HIDDEN_UNITS])
        )
        return [hidden.reshape(count, -1), direct, biases, outputs, bias]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, direct, biases, outputs, bias = unpack(flat)
        units = np.tanh(x @ hidden + biases)
        odds = units @ outputs + x @ direct + bias
        error = (expit(odds) - right) / len(x)
        inner = np.outer(error, outputs) * (1 - units**2)
        gradient = np.concatenate(
            [(x.T @ inner).ravel(), x.T @ error, inner.sum(axis=0), units.T @ error, [error.sum()]]
        )
        decay = DECAY * np.append(flat[:-1], 0)
        return np.mean(np.logaddexp(0, odds) - right * odds) + decay @ flat / 2, gradient + decay

    directions = np.concatenate(
        [np.repeat(signs, HIDDEN_UNITS), signs, np.zeros(HIDDEN_UNITS), np.ones(HIDDEN_UNITS), [0]]
    )
    start = np.random.default_rng(0).normal(0, 0.2, len(directions))
    bounds = [(0 if way > 0 else None, 0 if way < 0 else None) for way in directions]
    start = np.where(directions == 0, 4 * start, np.abs(start) * directions)
    hidden, direct, biases, outputs, bias = unpack(
        minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 500}).x
    )
    return {
        "hidden": hidden / spread[:, None],
        "biases": biases - mean / spread @ hidden,
        "outputs": outputs,
        "direct": direct / spread,
        "bias": bias - mean / spread @ direct,
    }


def fit_company(odds: np.ndarray, searches: np.ndarray, right: np.ndarray) -> np.ndarray:
    numbers, search = np.unique(searches, return_inverse=True)
    inputs = np.array([confidence.company_inputs(odds[searches == number]) for number in numbers])[search]

    def loss(weights: np.ndarray) -> float:
        shifted = odds + inputs @ weights
        return np.nansum(np.logaddexp(0, shifted) - right * shifted)

    return minimize(loss, np.zeros(inputs.shape[1])).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag", help="names this run's examples in the cache; use a new one when the search changes")
    parser.add_argument("--families", type=int, default=100)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--out", type=Path, default=confidence.WEIGHTS_FILE)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.workers) as pool:
        rows = np.vstack(list(pool.map(partial(kept_examples, arguments.tag), range(arguments.families))))
    evidence, (searches, chosen, right) = rows[:, :-3], rows[:, -3:].T
    inputs, usable = confidence.network_inputs(evidence), ~np.isnan(right) & (evidence[:, 0] > 0.05)
    weights = fit(inputs[usable], right[usable])
    odds = confidence.network(inputs, weights)
    weights["company"] = fit_company(odds[chosen > 0], searches[chosen > 0], right[chosen > 0])
    lines = [f' "{name}": {json.dumps(np.round(values, 4).tolist())}' for name, values in weights.items()]
    arguments.out.write_text("{\n" + ",\n".join(lines).replace("], [", "],\n  [") + "\n}\n")
    print(f"Fitted to {usable.sum()} poses, {right[usable].sum():.0f} of them right")


if __name__ == "__main__":
    main()
