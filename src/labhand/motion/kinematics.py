"""Forward and inverse kinematics over the cell's tree of links."""

import math
from typing import NamedTuple

import numpy as np

from labhand.cell.model import ArmModel, CellModel, JointPositions
from labhand.errors import InputError
from labhand.geometry.arrays import Floats, Ints, Mask, Transform
from labhand.geometry.kernels import kernel, subkernel

LIMIT_MARGIN = 0.05
"""Solutions keep this far from joint limits, near which a Franka lowers its velocity limits."""


class Tree(NamedTuple):
    """One row a link, parents first, in the form that the kernels take."""

    parents: Ints
    origins: Floats
    axes: Floats
    sliding: Mask
    drivers: Ints
    """Index into the configuration, or -1 for a fixed link."""


class Kinematics:
    """A configuration is an array of the cell's driven joints, in the order of `model.driven_joints`."""

    def __init__(self, model: CellModel) -> None:
        self.model = model
        self.index = {name: i for i, name in enumerate(model.links)}
        links = model.links.values()
        self.tree = Tree(
            parents=np.array([self.index.get(link.parent or "", -1) for link in links]),
            origins=np.array([link.X_parent_link for link in links]),
            axes=np.array([link.joint.axis if link.joint else np.zeros(3) for link in links]),
            sliding=np.array([bool(link.joint and link.joint.sliding) for link in links]),
            drivers=np.array([model.driven_joints.index(link.joint.driver) if link.joint else -1 for link in links]),
        )

    def configuration(self, positions: JointPositions) -> Floats:
        unusable = [name for name in self.model.driven_joints if not math.isfinite(positions.get(name, math.nan))]
        if unusable:
            raise InputError(f"no position is given for {', '.join(unusable)}")
        return np.array([positions[name] for name in self.model.driven_joints], dtype=float)

    def columns(self, arm: ArmModel) -> Ints:
        """Where the arm's joints stand in a configuration."""
        return np.array([self.model.driven_joints.index(name) for name in arm.joints])

    def poses(self, positions: JointPositions) -> dict[str, Transform]:
        """`X_world_link` for every link."""
        poses = self.tree.origins.copy()
        place_links(self.tree, self.configuration(positions), poses)
        return dict(zip(self.index, poses, strict=True))

    def solver(self, arm: ArmModel) -> "ArmSolver":
        return ArmSolver(self, arm)


class ArmSolver:
    """Kinematics of one arm's TCP, on that arm's joints alone."""

    def __init__(self, kinematics: Kinematics, arm: ArmModel) -> None:
        rows = [kinematics.index[name] for name in kinematics.model.chain(arm.tcp)]
        tree = kinematics.tree
        moving = tree.drivers[rows] >= 0
        drivers = np.where(moving, np.cumsum(moving) - 1, -1)
        self._chain = Tree(np.arange(len(rows)) - 1, tree.origins[rows], tree.axes[rows], tree.sliding[rows], drivers)
        self.lower, self.upper = arm.limits.lower + LIMIT_MARGIN, arm.limits.upper - LIMIT_MARGIN

    def forward(self, q: Floats) -> Transform:
        poses = self._chain.origins.copy()
        place_links(self._chain, q, poses)
        return np.asarray(poses[-1])

    def jacobian(self, q: Floats) -> Floats:
        """From joint velocities to the TCP's velocity and rate of turn, along the world's axes."""
        poses, jacobian = self._chain.origins.copy(), np.empty((6, len(q)))
        place_links(self._chain, q, poses)
        _fill_jacobian(self._chain, poses, jacobian)
        return jacobian

    def track(self, X_world_tcps: Floats, seed: Floats) -> Floats | None:
        """Joints for each pose in turn, each found from the last and the first from `seed`; None if one is missed."""
        path = np.empty((len(X_world_tcps), len(seed)))
        path[0] = seed
        return path if _track(self._chain, np.ascontiguousarray(X_world_tcps), self.lower, self.upper, path) else None


@kernel
def place_links(tree: Tree, configuration: Floats, poses: Floats) -> None:
    """Write `X_world_link` into `poses`, which starts as a copy of `tree.origins`."""
    for link in range(1, len(poses)):
        X, parent, origin = poses[link], poses[tree.parents[link]], tree.origins[link]
        for i in range(3):
            for j in range(4):
                X[i, j] = parent[i, 0] * origin[0, j] + parent[i, 1] * origin[1, j] + parent[i, 2] * origin[2, j]
            X[i, 3] += parent[i, 3]
        if tree.drivers[link] < 0:
            continue
        amount = configuration[tree.drivers[link]]
        x, y, z = tree.axes[link, 0], tree.axes[link, 1], tree.axes[link, 2]
        sine, cosine = math.sin(amount), math.cos(amount)
        for i in range(3):
            a, b, c = X[i, 0], X[i, 1], X[i, 2]
            along = a * x + b * y + c * z
            if tree.sliding[link]:
                X[i, 3] += along * amount
            else:
                X[i, 0] = a * cosine + (b * z - c * y) * sine + x * along * (1 - cosine)
                X[i, 1] = b * cosine + (c * x - a * z) * sine + y * along * (1 - cosine)
                X[i, 2] = c * cosine + (a * y - b * x) * sine + z * along * (1 - cosine)


@kernel
def _track(chain: Tree, targets: Floats, lower: Floats, upper: Floats, path: Floats) -> bool:
    """Damped least squares from `path[0]`."""
    poses = chain.origins.copy()
    jacobian, error, normal = np.empty((6, path.shape[1])), np.empty(6), np.empty((6, 6))
    for row in range(len(targets)):
        q = path[row]
        for joint in range(len(q)):
            q[joint] = min(max(path[max(row - 1, 0), joint], lower[joint]), upper[joint])
        for _ in range(80):
            place_links(chain, q, poses)
            size = _pose_error(poses[-1], targets[row], error)
            if size < 1e-14:
                break
            _fill_jacobian(chain, poses, jacobian)
            _release_limited_joints(jacobian, error, q, lower, upper)
            _solve_damped(jacobian, 0.05 * size + 1e-9, normal, error)
            for joint in range(len(q)):
                step = 0.0
                for i in range(6):
                    step += jacobian[i, joint] * error[i]
                q[joint] = min(max(q[joint] + step, lower[joint]), upper[joint])
        else:
            return False
    return True


@subkernel
def _pose_error(X: Transform, target: Transform, error: Floats) -> float:
    """Fill `error` with the translation and rotation vector from `X` to `target`; return its squared length."""
    cosine, sine, size = -0.5, 0.0, 0.0
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        error[i] = target[i, 3] - X[i, 3]
        error[3 + i] = 0.0
        for column in range(3):
            error[3 + i] += 0.5 * (X[j, column] * target[k, column] - X[k, column] * target[j, column])
            cosine += 0.5 * X[i, column] * target[i, column]
        sine += error[3 + i] ** 2
        size += error[i] ** 2
    sine = math.sqrt(sine)
    angle = math.atan2(sine, cosine)
    for i in range(3):
        # At exactly half a turn the axis is lost, and any turn gets it back.
        error[3 + i] = error[3 + i] * angle / sine if sine > 1e-12 else angle / 2
    return size + angle * angle


@kernel
def _fill_jacobian(chain: Tree, poses: Floats, jacobian: Floats) -> None:
    for link in range(len(poses)):
        joint, X, axis = chain.drivers[link], poses[link], chain.axes[link]
        if joint < 0:
            continue
        for i in range(3):
            jacobian[3 + i, joint] = X[i, 0] * axis[0] + X[i, 1] * axis[1] + X[i, 2] * axis[2]
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            jacobian[i, joint] = jacobian[3 + j, joint] * (poses[-1, k, 3] - X[k, 3])
            jacobian[i, joint] -= jacobian[3 + k, joint] * (poses[-1, j, 3] - X[j, 3])


@subkernel
def _release_limited_joints(jacobian: Floats, error: Floats, q: Floats, lower: Floats, upper: Floats) -> None:
    """A joint that is being pushed against its limit is no help, so leave the work to the others."""
    for joint in range(len(q)):
        push = 0.0
        for i in range(6):
            push += jacobian[i, joint] * error[i]
        if (q[joint] <= lower[joint] and push <= 0) or (q[joint] >= upper[joint] and push >= 0):
            jacobian[:, joint] = 0.0


@subkernel
def _solve_damped(jacobian: Floats, damping: float, normal: Floats, error: Floats) -> None:
    """Replace `error` by (J Jᵀ + damping I)⁻¹ error. At this size LAPACK's call costs more than the elimination."""
    for i in range(6):
        for j in range(6):
            normal[i, j] = damping if i == j else 0.0
            for joint in range(jacobian.shape[1]):
                normal[i, j] += jacobian[i, joint] * jacobian[j, joint]
    for pivot in range(6):
        for i in range(6):
            if i != pivot:
                factor = normal[i, pivot] / normal[pivot, pivot]
                error[i] -= factor * error[pivot]
                for j in range(pivot, 6):
                    normal[i, j] -= factor * normal[pivot, j]
    for i in range(6):
        error[i] /= normal[i, i]
