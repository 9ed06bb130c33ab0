"""Helpers that tests in several folders share."""

import subprocess
import sys
import time

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.geometry.transforms import transform
from labhand.resources import built_in_or_file

COMMAND = [sys.executable, "-P", "-m", "labhand"]


def labhand(*arguments, **keywords):
    """Run the command as a user would."""
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=400, **keywords)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def edited_cell(folder, name, *replacements):
    text = built_in_or_file("cell", name).read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    path = folder / "cell.yaml"
    path.write_text(text)
    return path


def random_pose(rng, spread=0.1):
    return transform(Rotation.random(rng=rng).as_matrix(), rng.uniform(-spread, spread, 3))


def random_joints(model, rng):
    limits = {name: model.joints[name].limits for name in model.driven_joints}
    return {name: float(rng.uniform(limit["lower"], limit["upper"])) for name, limit in limits.items()}


def arm_joints(model, positions, arm="arm"):
    return np.array([positions[name] for name in model.arms[arm].joints])
