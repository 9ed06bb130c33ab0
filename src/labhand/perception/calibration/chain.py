"""Fitting A X B = Y, the equation of both set-ups.

The camera is fixed to its mount and the target to its anchor: one is the hand and the other the base. For each sample
A is `X_anchor_mount` and B is `X_camera_target`. The unknowns are X, `X_mount_camera`, and Y, `X_anchor_target`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.transforms import from_xyz_rotvec, invert, transform

LEAST_NOISE = 1e-5
"""In metres and radians, so that exact samples have weights too."""
_POOLING = 8
"""How many samples it takes before an axis is trusted to have a noise of its own."""


@dataclass(frozen=True, eq=False)
class Chain:
    X: Transform
    Y: Transform

    def errors(self, A: Floats, B: Floats) -> Floats:
        """For each sample, the shift and the turn from the predicted target to the seen one, in the camera's frame."""
        predicted = invert(self.X) @ np.linalg.inv(A) @ self.Y
        turns = B[:, :3, :3] @ predicted[:, :3, :3].transpose(0, 2, 1)
        return np.hstack([B[:, :3, 3] - predicted[:, :3, 3], Rotation.from_matrix(turns).as_rotvec()])

    def nudged(self, step: Floats) -> "Chain":
        return Chain(self.X @ from_xyz_rotvec(step[:3], step[3:6]), self.Y @ from_xyz_rotvec(step[6:9], step[9:]))


def closed_form(A: Floats, B: Floats) -> Chain:
    """Rotations from the leading singular vectors of a sum of Kronecker products, then translations."""
    left, _, right = np.linalg.svd(np.einsum("nij,nlk->ikjl", A[:, :3, :3], B[:, :3, :3]).reshape(9, 9))
    R_X, R_Y = (_nearest_rotation(vector.reshape(3, 3)) for vector in (right[0], left[:, 0]))
    shifts = np.linalg.lstsq(_shift_terms(A), -(A[:, :3, 3] + _seen(A, R_X, B)).ravel())[0]
    return Chain(transform(R_X, shifts[:3]), transform(R_Y, shifts[3:]))


def refine(chain: Chain, A: Floats, B: Floats, noise: Floats) -> tuple[Chain, Floats]:
    """The likeliest chain under this noise, and the standard errors of X's shift and turn."""
    fit = least_squares(lambda step: (chain.nudged(step).errors(A, B) / noise).ravel(), np.zeros(12), method="lm")
    variances = np.diag(np.linalg.pinv(fit.jac.T @ fit.jac))
    return chain.nudged(fit.x), np.sqrt(variances[:6].reshape(2, 3).sum(axis=1))


def noise_of(errors: Floats) -> Floats:
    """For each of the six errors of a fit. A camera measures differently along its axis than across it."""
    count = len(errors)
    squares = np.mean(errors**2, axis=0).reshape(2, 3) * count / max(count - 2, 1)
    squares[:, :2] = squares[:, :2].mean(axis=1, keepdims=True)
    pooled = (count * squares + _POOLING * squares.mean(axis=1, keepdims=True)) / (count + _POOLING)
    return np.asarray(np.maximum(np.sqrt(pooled).ravel(), LEAST_NOISE))


def target_scale(chain: Chain, A: Floats, B: Floats) -> tuple[float, float]:
    """The factor by which the robot's motion says the target's distances should be multiplied, and its error."""
    terms = np.column_stack([_shift_terms(A), _seen(A, chain.X[:3, :3], B).ravel()])
    solution = np.linalg.lstsq(terms, -A[:, :3, 3].ravel())[0]
    variance = np.sum((terms @ solution + A[:, :3, 3].ravel()) ** 2) / (len(terms) - 7)
    return float(solution[6]), float(np.sqrt(variance * np.linalg.pinv(terms.T @ terms, hermitian=True)[6, 6]))


def _shift_terms(A: Floats) -> Floats:
    return np.hstack([A[:, :3, :3].reshape(-1, 3), np.tile(-np.eye(3), (len(A), 1))])


def _seen(A: Floats, R_X: Floats, B: Floats) -> Floats:
    return np.asarray(np.einsum("nij,nj->ni", A[:, :3, :3] @ R_X, B[:, :3, 3]))


def _nearest_rotation(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right * np.linalg.det(left @ right))
