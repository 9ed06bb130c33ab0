"""Fit the weights of the cloth selector and of the judge of results, on what episodes.py has simulated.

Simulated pinches teach a network that sees the true cloth around the fingers. That teacher labels every way to grasp
many views of every hang, and the ranker learns those labels from the depth image alone.
"""

import argparse
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit

from labhand.devices.protocols import Frame
from labhand.geometry.arrays import Floats, Mask
from labhand.grasping.cloth.learned import expected_coverage
from labhand.grasping.cloth.network import Network
from labhand.grasping.cloth.regrasp import result_features
from labhand.grasping.cloth.relief import WAYS, Relief
from labhand.grasping.cloth.selector import HangingCloth
from labhand.perception.cloth import cloth_points
from labhand.sim.cloth_unfolding.garments import Garment
from training.cloth.adamw import outcome_gradient, save, train
from training.cloth.episodes import BASES, HELD_POINT, STAGE, garment_for, look
from training.cloth.oracle import (
    ABOVE,
    AREAS,
    COUNTS,
    CUES,
    PUSHES,
    SLICE,
    Truth,
    cues,
    distances_along,
    spread,
    truth_of,
)

COVERAGE_OF_SPREAD = (0.48, 0.31, 0.2)
"""The parabola through simulated stretches; fitting the judge prints it anew."""
VIEWS, CELLS_PER_VIEW = 7, 50
Rows = dict[str, Floats]


def states(files: Sequence[Path]) -> Iterator[tuple[Garment, Rows, Truth]]:
    for file in files:
        columns, garment = dict(np.load(file)), garment_for(int(file.stem))
        reference, distances = columns.pop("reference"), distances_along(garment)
        for values in zip(*columns.values(), strict=True):
            row = dict(zip(columns, values, strict=True)) | {"reference": reference}
            yield garment, row, truth_of(garment, distances, row["held"])


def split(files: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Garments to fit on, and garments to check on."""
    return [f for f in files if int(f.stem) % 24 > 1], [f for f in files if int(f.stem) % 24 <= 1]


def pinches(files: Sequence[Path]) -> tuple[Floats, Floats, Floats]:
    inputs, spreads = [], []
    for garment, row, truth in states(files):
        inputs += list(
            cues(truth, row["hanging"][garment.samples].mean(axis=1, dtype=float), row["grasps"][:, None])[:, 0]
        )
        spreads += [spread(truth, np.flatnonzero(taken)) if taken.any() else 0 for taken in row["taken"]]
    spreads = np.array(spreads, np.float32)[:, None]
    return np.array(inputs), np.float32(spreads > 0), np.polyval(COVERAGE_OF_SPREAD, spreads)


def fit_teacher(files: Sequence[Path]) -> Network:
    (inputs, holds, coverages), (unseen, unseen_holds, _) = map(pinches, split(files))
    mirror = np.arange(CUES)
    for start, end, width in ((PUSHES, SLICE, 2), (SLICE, ABOVE, 10), (ABOVE, CUES, 5)):
        mirror[start:end] = mirror[start:end].reshape(-1, width)[:, ::-1].ravel()
    # Grasps into the air are not worth simulating, but the teacher must know them.
    empty = inputs[: len(inputs) // 10] * (np.arange(CUES) >= SLICE + 90) * (np.arange(len(inputs) // 10)[:, None] % 2)
    inputs = np.concatenate([inputs, inputs[:, mirror], empty], dtype=np.float32)
    holds, coverages = (np.concatenate([labels, labels, np.zeros((len(empty), 1))]) for labels in (holds, coverages))
    # Scaling tells the teacher, which has few examples, to trust the guessed areas before the details.
    trust = np.select([np.arange(CUES) < COUNTS, np.arange(CUES) < SLICE], [4, 2], 0.1).astype(np.float32)
    teacher = train(
        (CUES, 64, 32, 2),
        len(inputs),
        lambda k: (inputs[k] * trust, outcome_gradient(holds[k], coverages[k])),
        epochs=30,
        size=64,
        rate=3e-3,
        decay=0.3,
    )
    teacher.parameters[0] *= trust[:, None]
    chances = expit(teacher(unseen)[:, :1])
    print(f"Teacher, on {len(inputs)} pinches: {np.mean((chances > 0.5) == unseen_holds):.0%} of unseen holds foretold")
    return teacher


def smeared(frame: Frame, mask: Mask, rng: np.random.Generator) -> tuple[Frame, Mask]:
    """As a stereo network sees it: no holes, smooth, and falling away towards the outline."""
    solid = cv2.morphologyEx(mask.astype(np.float32), cv2.MORPH_CLOSE, np.ones((3, 3)), borderValue=0)
    weight, total = (cv2.GaussianBlur(image, (0, 0), 2.0) for image in (mask.astype(np.float32), frame.depth))
    rim = 1 - cv2.GaussianBlur(solid, (0, 0), rng.uniform(0.7, 2))
    depth = solid * (total / np.maximum(weight, 1e-6) + rng.uniform(0, 0.3) * rim**2)
    return dataclasses.replace(frame, depth=depth.astype(np.float32)), solid > 0


def labelled_views(files: Sequence[Path], teacher: Network, cells_per_view: int) -> list[tuple[Floats, Floats, Floats]]:
    """Each hang turned and scaled at random, for either arm. Features are stored in a byte each."""
    rng, views = np.random.default_rng(0), []
    for garment, row, truth in states(files):
        for turn in (np.arange(VIEWS) + rng.random()) * 2 * np.pi / VIEWS:
            positions = (
                Rotation.from_euler("z", turn).apply(row["hanging"] - HELD_POINT) * rng.uniform(0.9, 1.1) + HELD_POINT
            )
            seen = look(garment, positions, rng)
            points = cloth_points(*(smeared(*seen, rng) if rng.random() < 0.2 else seen))
            relief = Relief(points, HELD_POINT, STAGE.X_world_camera[:3, 3], rng.choice(BASES))
            if len(cells := rng.permutation(relief.edge_cells())[:cells_per_view]):
                guesses = cues(truth, positions[garment.samples].mean(axis=1), relief.grasps(cells))
                odds, coverages = teacher(guesses.reshape(-1, CUES)).T.reshape(2, len(cells), -1)
                holds = expit(odds) * (guesses[..., AREAS + 2] > 0)
                views.append((np.rint(127 * relief.features(cells)).astype(np.int8), holds, coverages))
    return views


def fit_ranker(
    fitted: Sequence[tuple[Floats, Floats, Floats]], unseen: Sequence[tuple[Floats, Floats, Floats]]
) -> Network:
    features, holds, coverages = map(np.concatenate, zip(*fitted, strict=True))
    ranker = train(
        (features.shape[1], 256, 128, 128, 2 * len(WAYS)),
        len(features),
        lambda k: (features[k] * np.float32(1 / 127), outcome_gradient(holds[k], coverages[k], focus=7.0)),
        epochs=20,
        size=512,
        rate=2e-3,
        decay=0.1,
    )
    report(ranker, unseen)
    return ranker


def report(ranker: Network, views: Sequence[tuple[Floats, Floats, Floats]]) -> None:
    rows = []
    for features, holds, coverages in views:
        worth, chosen = (
            holds * coverages + (1 - holds) * 0.3,
            expected_coverage(ranker(features / np.float32(127))).argmax(),
        )
        rows.append((holds.flat[chosen], worth.flat[chosen], worth.max()))
    print(
        "Ranker, by the teacher on unseen garments: holds {:.2f}, covers {:.3f} of at best {:.3f}".format(
            *np.mean(rows, 0)
        )
    )


def fit_judge(files: Sequence[Path]) -> Network:
    rng, line = np.random.default_rng(0), []

    def results(part: Sequence[Path]) -> tuple[Floats, Floats]:
        inputs, coverages = [], []
        for garment, row, truth in (state for state in states(part) if state[1]["taken"].any()):
            line.append((spread(truth, np.flatnonzero(row["taken"])), row["area"] / row["reference"]))
            for turn in range(6):
                scale, middle = rng.uniform(0.9, 1.1), row["grippers"].mean(axis=0)
                # From behind as well, and mirrored.
                result, grippers = (
                    (row[key] - middle) * (scale * (-1) ** (turn // 2), scale, scale) + middle
                    for key in ("result", "grippers")
                )
                hung = Rotation.from_euler("z", turn).apply(row["hanging"] - HELD_POINT) * scale + HELD_POINT
                hanging = HangingCloth(*look(garment, hung, rng), HELD_POINT, "right")
                inputs.append(result_features(hanging, *look(garment, result, rng), grippers[:: (-1) ** turn]))
                coverages.append([line[-1][1]])
        return np.array(inputs), np.array(coverages)

    (inputs, coverages), (unseen, truths) = map(results, split(files))
    judge = train(
        (inputs.shape[1], 48, 24, 1), len(inputs), lambda k: (inputs[k], lambda y: y - coverages[k]), 80, 32, 3e-3, 0.1
    )
    print("Coverage of spread:", np.polyfit(*np.transpose(line), 2).round(2))
    print(f"Judge, on {len(line)} results: off by {np.std(judge(unseen) - truths):.3f} on unseen garments")
    return judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=("ranker", "judge"))
    parser.add_argument("folder", type=Path, help="where the episodes are")
    arguments = parser.parse_args()
    name, folder = arguments.network, arguments.folder
    if name == "judge":
        save(fit_judge(sorted(folder.glob("grasps/*.npz"))), name)
    else:
        teacher = fit_teacher(sorted([*folder.glob("pinches/*.npz"), *folder.glob("grasps/*.npz")]))
        fitted, unseen = split(sorted(folder.glob("*/*.npz")))
        save(fit_ranker(labelled_views(fitted, teacher, CELLS_PER_VIEW), labelled_views(unseen, teacher, 400)), name)


if __name__ == "__main__":
    main()
