"""The cloth's solver against mechanics."""

import dataclasses

import numpy as np
import pytest

from labhand.geometry.transforms import apply, invert, transform
from labhand.grasping.cloth.approach import tcp_pose
from labhand.sim.cloth_unfolding.body import ClothBody
from labhand.sim.cloth_unfolding.garments import SPACING, Material, random_garment, shirt, towel
from labhand.sim.cloth_unfolding.hands import PARKED

COTTON = Material(density=0.3, stretch=1000, shear=30, bending_length=0.02, friction=0.2)
TOP = np.array([0, 0, 0.9])


def hang_by_the_top_edge(stage, garment):
    """In the plane y = 0, with the first hand pinching the middle of the top edge from above."""
    hands, flat = stage.hands(garment), garment.flat
    hands.cloth.place((flat - (0, flat[:, 1].max() - 0.015, 0))[:, [0, 2, 1]] + TOP)
    hands.put(0, tcp_pose(TOP, (0, 0, -1), (0, 1, 0)))
    hands.widths[0] = 0.02
    hands.move(0.03, widths=(0, 0.085))
    return hands


def test_the_gripper_feels_the_weight_and_the_cloth_keeps_its_length(stage):
    hands = hang_by_the_top_edge(stage, towel(0.1, 0.5, COTTON))
    force = hands.move(2.0)[0]
    assert force == pytest.approx([0, 0, -0.3 * 0.1 * 0.5 * 9.81], abs=0.005)
    assert np.ptp(hands.cloth.positions[:, 2]) == pytest.approx(0.5, rel=0.02)


@pytest.mark.parametrize(("bending_length", "overhang"), [(0.025, 0.05), (0.035, 0.075)])
def test_an_overhang_droops_as_in_peirces_cantilever_test(bending_length, overhang):
    """A mesh bends from half a cell inside the clamp, and its last vertex weighs for half a cell beyond the tip."""
    garment = towel(0.5, 0.05, dataclasses.replace(COTTON, bending_length=bending_length))
    tip = garment.flat[:, 0].max()
    cloth = ClothBody(garment, np.array([[0.3, 0.3, 0.02, 0], [0.29, 0.3, 0.02, 0]]), [])
    clamp = [
        transform(translation=(tip - overhang - 0.2995, 0, -0.022)),
        transform(translation=(tip - overhang - 0.2895, 0, 0.022)),
    ]
    for _ in range(800):
        cloth.step(np.array(clamp))
    x, _, z = cloth.positions[garment.flat[:, 0] > tip - 1e-6].mean(axis=0)
    angle = np.arctan2(-z, x - (tip - overhang))
    assert (overhang + SPACING) * (np.cos(angle / 2) / (8 * np.tan(angle))) ** (1 / 3) == pytest.approx(
        bending_length, rel=0.2
    )


def test_a_folded_towel_lies_on_itself(stage):
    garment = towel(0.6, 0.3, COTTON)
    hands, (x, y, _) = stage.hands(garment), garment.flat.T
    bend = np.clip(x / 0.03, -np.pi / 2, np.pi / 2)
    hands.cloth.place(np.column_stack([np.abs(x - 0.03 * bend) - 0.03 * np.cos(bend), y, 0.035 + 0.03 * np.sin(bend)]))
    hands.move(1.5)
    heights = hands.cloth.positions[:, 2]
    assert heights[x < -0.1].max() + 0.003 < heights[(x > 0.1) & (x < 0.2) & (np.abs(y) < 0.1)].min() < 0.02
    assert heights.min() > 0


@pytest.mark.parametrize("kind", ["towel", "shirt"])
def test_a_pile_is_crumpled_and_its_reference_is_its_flat_area(stage, kind):
    rng = np.random.default_rng(0)
    garment = random_garment(kind, rng)
    pile, flat_area = stage.pile(garment, rng), garment.fabric_area / len(garment.panels)
    assert pile[:, 2].min() > 0 and 0.03 < pile[:, 2].max() < 0.2
    assert stage.reference_area(garment) == pytest.approx(flat_area, rel=0.14)
    assert stage.area(garment, pile) < 0.4 * flat_area


def test_a_shirt_is_open_at_the_neck_the_cuffs_and_the_waist():
    garment = shirt(0.5, 0.4, 0.12, 0.3, COTTON)
    openings = 4
    assert len(garment.pattern) - len(garment.edges) + len(garment.faces) == 2 - openings


@pytest.mark.parametrize(("depth", "panels"), [(-0.03, set()), (0.02, {-1, 1})])
def test_a_pinch_takes_every_layer_between_the_pads_and_nothing_else(stage, depth, panels):
    garment = shirt(0.45, 0.2, 0.03, 0.0, dataclasses.replace(COTTON, bending_length=0.03))
    hands = hang_by_the_top_edge(stage, garment)
    hands.move(1.5)
    cloth = hands.cloth
    hem = cloth.positions[np.linalg.norm(garment.pattern[:, :2] - (0, -0.45), axis=1) < 0.01].mean(axis=0)
    X_world_tcp = tcp_pose(hem + np.array([0, 0, depth]), (0, 0, 1), (0, 1, 0))
    hands.put(1, transform(translation=(0, 0, -0.1)) @ X_world_tcp)
    hands.move(0.5, [hands.X_world_tcps[0], X_world_tcp])
    while 1 not in cloth.pinched:
        hands.move(0.004, widths=hands.widths - (0, 0.0006))
    x, y, z = np.abs(apply(invert(X_world_tcp), cloth.sample_points)).T
    taken = np.isin(np.arange(len(x)), cloth.pinched[1])
    assert taken[(x < 0.01) & (y < hands.widths[1] / 2) & (z < 0.017)].all()
    assert not taken[(x > 0.012) | (z > 0.021)].any()
    assert set(garment.pattern[garment.samples[taken], 2].ravel()) == panels


def test_a_finger_pushes_cloth_that_it_meets_flat_on(stage):
    hands = hang_by_the_top_edge(stage, towel(0.15, 0.5, dataclasses.replace(COTTON, bending_length=0.04)))
    hands.put(1, tcp_pose((0, -0.1, 0.5), (0, 1, 0)))
    hands.move(1.5, [hands.X_world_tcps[0], tcp_pose((0, 0.05, 0.5), (0, 1, 0))])
    level = hands.cloth.positions[np.abs(hands.cloth.positions[:, 2] - 0.5) < 0.015]
    assert level[:, 1].mean() > 0.04
    hands.move(0.2, widths=(0.085, 0.085))
    hands.put(1, PARKED[1])
    hands.move(1.5)
    assert hands.cloth.positions[:, 2].max() < 0.2
