"""Hand–eye calibration from pairs of poses, with its outliers found and its error measured on held-back views."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Mask, Transform
from labhand.perception.calibration.chain import LEAST_NOISE, Chain, closed_form, noise_of, refine, target_scale

Setup: TypeAlias = Literal["eye-in-hand", "eye-to-hand"]
LEAST_SAMPLES = 5
LEAST_SPREAD = math.radians(4)
"""Of the direction of the hand's steadiest axis, as a root mean square."""
WORST_FIT = (0.02, math.radians(3))
"""Samples whose median errors are larger do not describe one rigid set-up."""
OUTLIER = 6.0
"""In standard deviations, over all six errors. Noise alone gives about 2.4."""
HARMLESS = (0.0005, math.radians(0.05))
DRAWS, FOLDS = 120, 8


@dataclass(frozen=True, eq=False)
class Calibration:
    setup: Setup
    X_mount_camera: Transform
    """The mount is the hand or the base."""
    samples: int
    rejected: list[int]
    held_back: tuple[float, float]
    """The root mean square shift and turn of the target in views that the fit had not seen."""
    uncertainty: tuple[float, float]
    """The standard errors of the camera's position and orientation."""
    scale: float | None
    """The target's true size over its assumed size, if the robot's motion shows that they differ."""

    @property
    def figures(self) -> dict[str, Any]:
        return {
            "format": 1,
            "setup": self.setup,
            "X_hand_camera" if self.setup == "eye-in-hand" else "X_base_camera": self.X_mount_camera.tolist(),
            "samples": self.samples,
            "rejected": self.rejected,
            "held_back_error_mm": round(1000 * self.held_back[0], 3),
            "held_back_error_deg": round(math.degrees(self.held_back[1]), 3),
            "uncertainty_mm": round(1000 * self.uncertainty[0], 3),
            "uncertainty_deg": round(math.degrees(self.uncertainty[1]), 3),
            "target_scale": self.scale,
        }


def anchor_to_mount(setup: Setup, X_base_hand: Floats) -> Floats:
    """`X_anchor_mount`. Given that, it returns `X_base_hand`."""
    return X_base_hand if setup == "eye-in-hand" else np.linalg.inv(X_base_hand)


def calibrate(setup: Setup, X_base_hands: Floats, X_camera_targets: Floats) -> Calibration:
    if len(X_base_hands) != len(X_camera_targets):
        raise InputError(f"there are {len(X_base_hands)} hand poses but {len(X_camera_targets)} target poses")
    if len(X_base_hands) < LEAST_SAMPLES:
        raise InputError(f"{len(X_base_hands)} samples are too few; it takes {LEAST_SAMPLES}, and 20 are good")
    _require_rotation(X_base_hands)
    A, B = anchor_to_mount(setup, X_base_hands), X_camera_targets
    chain, sizes = _consensus(A, B)
    typical = np.median(sizes, axis=0)
    if (typical > WORST_FIT).any():
        raise InputError(_misfit(setup, A, B, typical))
    kept = np.asarray((sizes <= np.maximum(5 * typical, HARMLESS)).all(axis=1))
    for _ in range(8):
        _require_rotation(X_base_hands[kept], " once the outliers are left out")
        chain, noise, uncertainty = _fit(A[kept], B[kept])
        used, kept = kept, _inliers(chain.errors(A, B), noise, kept)
        if (kept == used).all():
            break
    if used.sum() < LEAST_SAMPLES:
        raise InputError(f"only {used.sum()} of the samples agree with each other; record more")
    A, B = A[used], B[used]
    scale, doubt = target_scale(chain, A, B)
    return Calibration(
        setup=setup,
        X_mount_camera=chain.X,
        samples=len(used),
        rejected=np.flatnonzero(~used).tolist(),
        held_back=_held_back(chain, A, B, noise),
        uncertainty=(float(uncertainty[0]), float(uncertainty[1])),
        scale=round(scale, 4) if abs(scale - 1) > max(0.01, 4 * doubt) else None,
    )


def _sizes(errors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(errors.reshape(-1, 2, 3), axis=2))


def _consensus(A: Floats, B: Floats) -> tuple[Chain, Floats]:
    """The chain with the least median error among those of a few samples each, and each sample's shift and turn."""
    rng = np.random.default_rng(0)
    draws = [np.arange(len(A)), *(rng.choice(len(A), 4, replace=False) for _ in range(DRAWS))]
    chains = [closed_form(A[draw], B[draw]) for draw in draws]
    sizes = np.array([_sizes(chain.errors(A, B)) for chain in chains])
    # Among few samples, the median would be one of the four that the chain was made to fit.
    rank = max(len(A) // 2, LEAST_SAMPLES - 1)
    best = int(np.argmin(np.prod(np.sort(sizes, axis=1)[:, rank] + LEAST_NOISE, axis=1)))
    return chains[best], sizes[best]


def _fit(A: Floats, B: Floats) -> tuple[Chain, Floats, Floats]:
    chain = closed_form(A, B)
    for _ in range(3):
        noise = noise_of(chain.errors(A, B))
        chain, uncertainty = refine(chain, A, B, noise)
    return chain, noise, uncertainty


def _inliers(errors: Floats, noise: Floats, fitted: Mask) -> Mask:
    """A sample that was left out also bears the fit's own error, which is large when samples are few."""
    allowance = np.where(fitted, 1, 1 + 6 / fitted.sum())
    plausible = np.linalg.norm(errors / noise, axis=1) < OUTLIER * allowance
    return np.asarray(plausible | (_sizes(errors) < HARMLESS).all(axis=1))


def _held_back(chain: Chain, A: Floats, B: Floats, noise: Floats) -> tuple[float, float]:
    folds, errors = np.arange(len(A)) % FOLDS, []
    for held in (folds == fold for fold in np.unique(folds)):
        errors.append(refine(chain, A[~held], B[~held], noise)[0].errors(A[held], B[held]))
    shift, turn = np.sqrt(np.mean(_sizes(np.vstack(errors)) ** 2, axis=0))
    return float(shift), float(turn)


def _require_rotation(X_base_hands: Floats, when: str = "") -> None:
    """The camera's position along an axis of the hand shows only if that axis points in different directions."""
    rotations = X_base_hands[:, :3, :3]
    _, strengths, axes = np.linalg.svd((rotations - rotations.mean(axis=0)).reshape(-1, 3), full_matrices=False)
    spreads = strengths / np.sqrt(len(rotations))
    if spreads[2] >= LEAST_SPREAD:
        return
    if spreads[0] < 2 * LEAST_SPREAD:
        found, wanted = "the hand hardly turns", "x, y and z axes"
    else:
        steady = "xyz"[int(np.argmax(np.abs(axes[2])))]
        found, wanted = (
            f"the hand turns only about its {steady} axis",
            " and ".join("xyz".replace(steady, "")) + " axes",
        )
    raise InputError(
        f"too little rotation{when}: {found}; add views with it tilted by 20° or more, each way, about its {wanted}"
    )


def _misfit(setup: Setup, A: Floats, B: Floats, typical: Floats) -> str:
    found = (
        f"the samples fit no {setup} set-up (median error {1000 * typical[0]:.0f} mm, {np.degrees(typical[1]):.1f}°)"
    )
    if (np.median(_consensus(np.linalg.inv(A), B)[1], axis=0) <= WORST_FIT).all():
        other = "eye-to-hand" if setup == "eye-in-hand" else "eye-in-hand"
        return f"{found}, but they fit {other}: either that is the set-up, or one file holds inverted poses"
    if typical[1] <= WORST_FIT[1]:
        return f"{found}; the rotations agree, so check the unit of length in both files and the target's size"
    return f"{found}; check that the rows pair up, that quaternions are x, y, z, w, and that the target did not slip"
