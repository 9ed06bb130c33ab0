"""The competition's figures over a number of trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from labhand.evaluation.statistics import wilson_interval


def mean(values: ArrayLike) -> float | None:
    return round(float(np.mean(np.asarray(values))), 4) if np.size(values) else None


def mean_interval(values: ArrayLike) -> list[float] | None:
    """Student's 95% interval."""
    sample = np.asarray(values, float)
    if len(sample) < 2:
        return None
    half = stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample))
    return [round(float(sample.mean() + sign * half), 4) for sign in (-1, 1)]


def summarise(coverages: Sequence[float], held: Sequence[bool]) -> dict[str, Any]:
    """A missed grasp counts, with whatever the cloth then covers."""
    interval = mean_interval(coverages)
    return {
        "trials": len(coverages),
        "coverage": mean(coverages),
        "coverage_interval": interval and [max(end, 0.0) for end in interval],
        "grasp_success": mean(held),
        "grasp_success_interval": wilson_interval(sum(held), len(held)),
        "coverage_when_grasped": mean([coverage for coverage, holds in zip(coverages, held, strict=True) if holds]),
    }
