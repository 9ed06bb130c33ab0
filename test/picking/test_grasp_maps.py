"""Grasps without a mesh, on height maps whose right answers are known."""

import numpy as np
import pytest

from labhand.cell.model import CellModel, load_cell
from labhand.grasping.unknown.height_map import HeightMap
from labhand.grasping.unknown.selector import HeightMapSelector


def selector_of(cell):
    return HeightMapSelector(CellModel(load_cell(cell).cell.model_copy(update={"fixtures": {}})), "arm", {})


@pytest.fixture(scope="module")
def jaws():
    return selector_of("fr3_bin")


@pytest.fixture(scope="module")
def cup():
    return selector_of("fr3_bin_suction")


def relief(height, angle=0.0, centre=(0.0, 0.0), seed=0):
    """`height(u, v)` along the object's own axes, as a noisy camera would sample it."""
    x, y = np.mgrid[-0.12:0.12:0.0011, -0.12:0.12:0.0011].reshape(2, -1)
    z = height(x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle))
    noise = np.random.default_rng(seed).normal(0, 0.0005, len(z))
    return HeightMap.of(np.column_stack([x + centre[0], y + centre[1], z + noise]), z > 0.003)


def block(length, width, top):
    return lambda u, v: top * ((np.abs(u) < length / 2) & (np.abs(v) < width / 2))


@pytest.mark.parametrize("seed", range(5))
def test_jaws_close_across_the_middle_of_a_bar(jaws, seed):
    rng = np.random.default_rng(seed)
    angle, centre, width = rng.uniform(0, np.pi), rng.uniform(-0.5, 0.5, 2), rng.uniform(0.015, 0.05)
    best = jaws.on(relief(block(0.11, width, 0.025), angle, centre, seed), 0.0)[0]
    assert not best.refusal
    assert abs(best.X_world_tcp[:2, 1] @ (np.cos(angle), np.sin(angle))) < np.sin(np.radians(12))
    assert np.linalg.norm(best.X_world_tcp[:2, 3] - centre) < 0.012
    assert width < best.opening - 0.004 < width + 0.018
    assert 0.011 <= best.X_world_tcp[2, 3] < 0.03


@pytest.mark.parametrize(
    ("height", "reason"),
    [(block(0.12, 0.12, 0.02), "too_wide"), (lambda u, v: np.maximum(0.02 - 0.6 * np.hypot(u, v), 0), "slippery")],
)
def test_jaws_say_why_they_refuse(jaws, height, reason):
    reasons = {grasp.refusal for grasp in jaws.on(relief(height), 0.0)}
    assert reason in reasons
    assert "" not in reasons


def test_the_cup_meets_a_slope_squarely_near_its_middle(cup):
    best = cup.on(relief(lambda u, v: block(0.06, 0.05, 1)(u, v) * (0.03 + 0.3 * u)), 0.0)[0]
    assert best.X_world_tcp[:3, 2] @ (0.3, 0, -1) / np.hypot(0.3, 1) > np.cos(np.radians(4))
    assert np.linalg.norm(best.X_world_tcp[:3, 3] - (0, 0, 0.03)) < 0.01


def test_the_cup_refuses_a_ribbed_surface(cup):
    ribbed = relief(lambda u, v: block(0.06, 0.05, 1)(u, v) * (0.02 + 0.005 * (u % 0.009 < 0.0045)))
    assert {grasp.refusal for grasp in cup.on(ribbed, 0.0)} == {"no_seal"}
