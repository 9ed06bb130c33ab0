"""A spring with a force cap, and the two ways in which arms realise it. All along the world's axes, at the TCP."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Transform
from labhand.geometry.transforms import from_xyz_rpy, transform

MAX_STIFFNESS, MAX_TURN_STIFFNESS = 3000.0, 150.0
MAX_FORCE, MAX_TORQUE = 30.0, 6.0
MAX_SPEED, MAX_TURN_SPEED = 0.25, 1.0
"""A spring drags the arm no faster than this, however far away its target is."""


@dataclass(frozen=True, eq=False)
class CompliantTarget:
    X_world_tcp: Transform
    stiffness: float = 2000.0
    turn_stiffness: float = 60.0
    max_force: float = 14.0
    max_torque: float = 2.0

    def __post_init__(self) -> None:
        settings = (self.stiffness, self.turn_stiffness, self.max_force, self.max_torque)
        limits = (MAX_STIFFNESS, MAX_TURN_STIFFNESS, MAX_FORCE, MAX_TORQUE)
        if not (
            np.isfinite(self.X_world_tcp).all() and all(0 < x <= most for x, most in zip(settings, limits, strict=True))
        ):
            raise InputError(
                "a compliant target needs a finite pose, and settings above zero and at most "
                "{:g} N/m, {:g} Nm/rad, {:g} N and {:g} Nm".format(*limits)
            )

    @cached_property
    def damping(self) -> Floats:
        """For each axis: enough to settle, and to keep the capped pull from dragging the arm too fast."""
        along = max(3.0 * self.stiffness**0.5, self.max_force / MAX_SPEED)
        return np.repeat([along, max(0.6 * self.turn_stiffness**0.5, self.max_torque / MAX_TURN_SPEED)], 3)

    def pull(self, X_world_tcp: Transform) -> Floats:
        """The spring's force and torque on a TCP at this pose."""
        shift = self.X_world_tcp[:3, 3] - X_world_tcp[:3, 3]
        turn = cv2.Rodrigues(self.X_world_tcp[:3, :3] @ X_world_tcp[:3, :3].T)[0].ravel()
        return np.concatenate(
            [_capped(self.stiffness * shift, self.max_force), _capped(self.turn_stiffness * turn, self.max_torque)]
        )


def impedance_torques(
    target: CompliantTarget, X_world_tcp: Transform, jacobian: Floats, velocities: Floats, posture_error: Floats
) -> Floats:
    """Joint torques, without gravity's, for an arm that takes torques. `posture_error` steers a redundant elbow."""
    wrench = target.pull(X_world_tcp) - target.damping * (jacobian @ velocities)
    posture = 10.0 * posture_error - 2.0 * velocities
    moves_tcp = np.linalg.solve(jacobian @ jacobian.T + 1e-4 * np.eye(6), jacobian @ posture)
    return np.asarray(jacobian.T @ (wrench - moves_tcp) + posture)


def admittance_velocities(target: CompliantTarget, X_world_tcp: Transform, jacobian: Floats, wrench: Floats) -> Floats:
    """Joint velocities for a stiff arm with a force sensor. The damping keeps it stable against rigid contact."""
    twist = (target.pull(X_world_tcp) + wrench) / np.repeat([300.0, 12.0], 3)
    twist = np.concatenate([_capped(twist[:3], MAX_SPEED), _capped(twist[3:], MAX_TURN_SPEED)])
    return np.asarray(jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-4 * np.eye(6), twist))


def policy_target(X_world_base: Transform, X_world_tcp: Transform, twist: Floats) -> CompliantTarget:
    """One of FMB's normalised actions, with the stiffness and the 14 N of its controller."""
    if not np.isfinite(twist).all():
        raise InputError("a policy's action must be finite")
    step, R_world_base = np.clip(twist, -1, 1), X_world_base[:3, :3]
    turn = R_world_base @ from_xyz_rpy((0, 0, 0), 0.25 * step[3:])[:3, :3] @ R_world_base.T
    X = transform(turn @ X_world_tcp[:3, :3], X_world_tcp[:3, 3] + R_world_base @ (0.06 * step[:3]))
    return CompliantTarget(X, stiffness=2000, turn_stiffness=75, max_force=14, max_torque=6)


def _capped(vector: Floats, most: float) -> Floats:
    return vector * (most / max(float(vector @ vector) ** 0.5, most))
