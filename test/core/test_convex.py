import numpy as np
import pytest
from scipy.optimize import nnls
from support import random_pose

from labhand.geometry.convex import RoundedBox, enclosing_hull, hull_distance
from labhand.geometry.transforms import apply, invert


def distance_by_least_squares(a, b):
    """The shortest convex combination of the differences, with the weights' sum held by a heavy row."""
    differences = (a[:, None] - b[None]).reshape(-1, 3)
    weights, _ = nnls(np.vstack([differences.T, np.full(len(differences), 1e3)]), [0, 0, 0, 1e3], maxiter=10_000)
    return np.linalg.norm(weights @ differences)


def test_distance_agrees_with_least_squares_for_points_segments_and_solids():
    rng, overlaps = np.random.default_rng(0), 0
    for _ in range(600):
        a, b = (apply(random_pose(rng, 0.04), rng.normal(0, 0.03, (rng.integers(1, 10), 3))) for _ in range(2))
        truth = distance_by_least_squares(a, b)
        assert hull_distance(a, b, np.inf) == pytest.approx(truth, abs=1e-5)
        overlaps += truth < 1e-6
    assert 30 < overlaps < 500


def test_boxes_with_parallel_faces():
    box = RoundedBox(np.eye(4), np.array([0.7, 0.7, 0.02])).corners
    small = RoundedBox(np.eye(4), np.full(3, 0.01)).corners
    for height, gap in ((0.033, 0.003), (0.03, 0), (0.025, 0), (0, 0)):
        assert hull_distance(box, small + np.array([0.2, 0.1, height]), np.inf) == pytest.approx(gap, abs=1e-6)


def test_an_early_answer_is_enough_and_never_too_large():
    rng = np.random.default_rng(1)
    for _ in range(100):
        a, b = rng.normal(0, 0.02, (8, 3)), rng.normal(0, 0.02, (8, 3)) + 0.2
        assert 0.01 < hull_distance(a, b, 0.01) <= distance_by_least_squares(a, b) + 1e-6


def test_the_enclosing_hull_encloses():
    points = np.random.default_rng(2).normal(size=(3000, 3)) * (0.03, 0.01, 0.02)
    hull = enclosing_hull(points)
    assert len(hull.points) <= 64
    assert max(distance_by_least_squares(hull.points, point[None]) for point in points[::3]) <= hull.radius + 1e-6


def test_inverse_undoes_a_transform():
    X = random_pose(np.random.default_rng(3))
    assert invert(X) == pytest.approx(np.linalg.inv(X))
