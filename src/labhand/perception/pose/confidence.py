"""From the evidence on a pose to the log odds that it is right.

What counts as a good fit depends on the sensor's noise and on how much of the part is seen, so a small network
weighs the measures. `training/pose_confidence.py` fits it, once, to random parts in simulated scenes.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from labhand.geometry.arrays import Floats
from labhand.perception.pose.verification import Evidence

WEIGHTS_FILE = Path(__file__).with_name("confidence.json")
DIRECTIONS = {
    **dict.fromkeys(("visible", "curved", "drop_near", "drop_middle", "drop_far", "pixels"), 1),
    **dict.fromkeys(("missing", "noise", "coarseness"), 0),
}
"""Which measures can only raise the odds, and which may act either way. The others can only lower them."""
MOST_PIXELS = 3000

_PIXELS = Evidence._fields.index("pixels")


def network_inputs(evidence: Floats) -> Floats:
    """Square roots, since the first few per cent of a measure say the most."""
    inputs = np.sqrt(np.clip(evidence, 0, 1.5))
    inputs[..., _PIXELS] = np.log(np.clip(evidence[..., _PIXELS], 10, MOST_PIXELS))
    return inputs


def network(inputs: Floats, weights: dict[str, Floats]) -> Floats:
    units = np.tanh(inputs @ weights["hidden"] + weights["biases"])
    return np.asarray(units @ weights["outputs"] + inputs @ weights["direct"] + weights["bias"][0])


def log_odds(evidence: Evidence) -> float:
    return float(network(network_inputs(np.array(evidence)), _weights()))


def company_inputs(chosen: Floats) -> Floats:
    """From the log odds of poses that share no pixels: how many besides the best look right, and how many wrong."""
    others = np.sort(chosen)[:-1]
    likely = float(np.sum(1 / (1 + np.exp(-others - 2))))
    return np.array([np.log1p(likely), np.log1p(len(others) - likely), 1.0])


def company_log_odds(chosen: Floats) -> float:
    """What the rest of the frame adds: a fair fit is likelier among many like it than among misfits."""
    return float(company_inputs(chosen) @ _weights()["company"])


@cache
def _weights() -> dict[str, Floats]:
    return {name: np.array(values) for name, values in json.loads(WEIGHTS_FILE.read_bytes()).items()}
