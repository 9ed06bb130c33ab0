"""How far one arm, and what it holds, stays from itself and from everything else."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labhand.cell.model import ArmModel
from labhand.geometry.arrays import Floats, Ints, Mask
from labhand.geometry.convex import Hull, hull_distance
from labhand.geometry.kernels import kernel, subkernel
from labhand.motion.kinematics import Kinematics, Tree, place_links

STEP = 0.01
"""No point of the arm moves further than this between two checked configurations."""
LOOK_AHEAD = 0.04
"""Distances are measured this much further than is asked, which saves measuring them again for a while."""


class _Shapes(NamedTuple):
    links: Ints
    starts: Ints
    points: Floats
    radii: Floats
    moving: Mask
    pairs: Ints
    allowances: Floats
    """Added to each pair's distance."""
    groups: Ints
    """Where each run of pairs begins whose shapes the same joints move against each other."""
    levers: Floats
    """For each group and joint, the most that a radian can change those pairs' distances."""


class CollisionModel:
    """The pairs of shapes that can meet when one arm moves."""

    def __init__(self, kinematics: Kinematics, arm: ArmModel) -> None:
        model = kinematics.model
        self.kinematics, self.arm, self.columns = kinematics, arm, kinematics.columns(arm)
        self.names = [name for name, link in model.links.items() for _ in link.shapes]
        self.hulls = [shape.hull for link in model.links.values() for shape in link.shapes]
        chain = model.chain(arm.tcp)
        own = model.below(chain[1])
        # How many of this arm's joints move each shape: -1 for all that is not this arm.
        self.depths = np.array(
            [sum(j.name in arm.joints for j in model.joints_above(name)) if name in own else -1 for name in self.names]
        )
        self._on_tool = np.isin(self.names, model.below(f"{arm.name}_tool"))
        first, second = self.depths[:, None], self.depths[None, :]
        apart = np.array([np.isin(self.names, model.links[name].never_touches) for name in self.names])
        self.own_pairs = np.argwhere((second >= 0) & (first - second >= 2) & ~apart)
        # The first link turns on the spot, and its shapes may reach into whatever the arm is bolted to.
        self.world_pairs = np.argwhere((first >= 2) & (second < 0))

        lengths = np.array([np.linalg.norm(model.links[name].X_parent_link[:3, 3]) for name in chain])
        beyond = np.cumsum(lengths[::-1])[::-1] - lengths
        self.reach = beyond[[bool(model.links[name].joint) for name in chain]] + 0.05
        """For each joint, about the furthest that it moves any point of the arm in one radian."""
        self.levers = np.array([self.lever(name, hull) for name, hull in zip(self.names, self.hulls, strict=True)])

    def lever(self, link: str, hull: Hull) -> Floats:
        """For each of the arm's joints, a bound on how far a radian moves any point of this shape."""
        links, lever = self.kinematics.model.links, np.zeros(len(self.columns))
        length = float(np.linalg.norm(hull.points, axis=1).max())
        for above in (links[name] for name in reversed(self.kinematics.model.chain(link))):
            if above.joint and above.joint.name in self.arm.joints:
                lever[self.arm.joints.index(above.joint.name)] = length
            elif above.joint and above.joint.sliding:
                length += 2 * above.joint.limits["upper"]
            length += float(np.linalg.norm(above.X_parent_link[:3, 3]))
        return lever

    def checker(
        self, configuration: Floats, held: Hull | None = None, obstacles: Sequence[Hull] = (), reaching_in: bool = False
    ) -> "Checker":
        """`held` is in the TCP's frame; the other joints stay at `configuration`.

        When `reaching_in`, the gripper may enter the obstacles, though the arm still may not.
        """
        avoiding = np.flatnonzero((self.depths >= 2) & ~(self._on_tool & reaching_in))
        return Checker(self, configuration, held, obstacles, avoiding)


class Checker:
    def __init__(
        self, model: CollisionModel, configuration: Floats, held: Hull | None, obstacles: Sequence[Hull], avoiding: Ints
    ) -> None:
        self._model, self._configuration = model, configuration.copy()
        hulls = [*model.hulls, *obstacles]
        links = [*model.names, *["world"] * len(obstacles)]
        self._names = [*model.names, *["a measured obstacle"] * len(obstacles), "the held part"]
        added = range(len(model.hulls), len(hulls))
        pairs = [model.own_pairs, model.world_pairs, _product(avoiding, added)]
        levers = np.vstack([model.levers, np.zeros((len(obstacles), len(model.columns)))])
        self._reach = model.reach
        if held is not None:
            others = np.flatnonzero(model.depths < len(model.columns) - 1)
            pairs.append(_product([len(hulls)], [*others, *added]))
            hulls.append(held)
            links.append(model.arm.tcp)
            levers = np.vstack([levers, model.lever(model.arm.tcp, held)])
            self._reach = model.reach + np.linalg.norm(held.points, axis=1).max()
        allowances = np.zeros(sum(map(len, pairs)))
        # The arm's own shapes are generous and their places exact, so between them it needs no margin.
        allowances[: len(model.own_pairs)] = 0.015
        meeting = np.concatenate(pairs)
        # The first shape of a pair is the further out, and the joints that carry both do not move them apart.
        depths = (levers > 0).sum(axis=1)[meeting]
        kinds = depths @ (len(model.columns) + 1, 1)
        order = np.argsort(kinds, kind="stable")
        groups = np.flatnonzero(np.diff(kinds[order], prepend=-1))
        apart = levers[meeting[:, 0]] * (levers[meeting[:, 1]] == 0)
        self._shapes = _Shapes(
            links=np.array([model.kinematics.index[name] for name in links]),
            starts=np.cumsum([0, *(len(hull.points) for hull in hulls)]),
            points=np.concatenate([hull.points for hull in hulls], dtype=float),
            radii=np.array([hull.radius for hull in hulls], dtype=float),
            moving=levers.sum(axis=1) > 0,
            pairs=meeting[order],
            allowances=allowances[order],
            groups=np.append(groups, len(order)),
            levers=np.maximum.reduceat(apart[order], groups),
        )

    def clearance(self, path: Floats, enough: float, fatal: float = 0.0) -> tuple[float, str]:
        """The least distance, up to `enough`, along straight lines through the arm's configurations in `path`.

        Also names the two things that come closest. The search ends at the first distance of `fatal` or less.
        """
        distance, pair = _least_distance(
            self._model.kinematics.tree,
            self._shapes,
            self._configuration,
            self._model.columns,
            self._reach,
            np.ascontiguousarray(np.atleast_2d(path)),
            enough,
            fatal,
        )
        return distance, " and ".join(self._names[shape] for shape in self._shapes.pairs[pair]) if pair >= 0 else ""

    def is_free(self, path: Floats, margin: float) -> bool:
        return self.clearance(path, margin, margin - 1e-9)[0] >= margin


def _product(first: Sequence[int] | Ints, second: Sequence[int]) -> Ints:
    return np.column_stack([np.repeat(first, len(second)), np.tile(second, len(first))]).astype(np.int64)


@kernel
def _least_distance(
    tree: Tree,
    shapes: _Shapes,
    configuration: Floats,
    columns: Ints,
    reach: Floats,
    path: Floats,
    enough: float,
    fatal: float,
) -> tuple[float, int]:
    """A pair is left alone until its shapes may have used up their distance, and so is a step with no pair due."""
    poses, points, bounds = tree.origins.copy(), shapes.points.copy(), np.empty((len(shapes.links), 6))
    groups = len(shapes.levers)
    closed, pace, group_due, due = np.zeros(groups), np.zeros(groups), np.zeros(groups), np.zeros(len(shapes.pairs))
    least, culprit = enough, -1
    for row in range(len(path)):
        previous = max(row - 1, 0)
        travel = 0.0
        pace[:] = 0.0
        for joint in range(len(columns)):
            change = abs(path[row, joint] - path[previous, joint])
            travel += change * reach[joint]
            for group in range(groups):
                pace[group] += change * shapes.levers[group, joint]
        steps = int(travel / STEP) + 1
        for step in range(1, steps + 1):
            placed = False
            for group in range(groups):
                closed[group] += pace[group] / steps
                if closed[group] < group_due[group]:
                    continue
                if not placed:
                    for joint in range(len(columns)):
                        change = path[row, joint] - path[previous, joint]
                        configuration[columns[joint]] = path[previous, joint] + change * step / steps
                    place_links(tree, configuration, poses)
                    _place_shapes(shapes, poses, points, bounds, row > 0)
                    placed = True
                group_due[group] = np.inf
                for pair in range(shapes.groups[group], shapes.groups[group + 1]):
                    if closed[group] >= due[pair]:
                        needed = max(least - shapes.allowances[pair], 1e-9)
                        distance = _distance(shapes, points, bounds, pair, needed + LOOK_AHEAD)
                        due[pair] = closed[group] + distance - needed
                        if distance > 0:
                            distance += shapes.allowances[pair]
                        if distance < least:
                            least, culprit = distance, pair
                            if least <= fatal:
                                return least, culprit
                    group_due[group] = min(group_due[group], due[pair])
    return least, culprit


@subkernel
def _distance(shapes: _Shapes, points: Floats, bounds: Floats, pair: int, enough: float) -> float:
    """Exact up to `enough`, and never too large."""
    a, b = shapes.pairs[pair, 0], shapes.pairs[pair, 1]
    gap = 0.0
    for i in range(3):
        gap += max(bounds[a, i] - bounds[b, 3 + i], bounds[b, i] - bounds[a, 3 + i], 0.0) ** 2
    if gap >= enough**2:
        return math.sqrt(gap)
    radius = shapes.radii[a] + shapes.radii[b]
    first, second = points[shapes.starts[a] : shapes.starts[a + 1]], points[shapes.starts[b] : shapes.starts[b + 1]]
    return float(hull_distance(first, second, enough + radius) - radius)


@subkernel
def _place_shapes(shapes: _Shapes, poses: Floats, points: Floats, bounds: Floats, again: bool) -> None:
    for shape in range(len(shapes.links)):
        if again and not shapes.moving[shape]:
            continue
        X = poses[shapes.links[shape]]
        for i in range(3):
            low, high = np.inf, -np.inf
            for k in range(shapes.starts[shape], shapes.starts[shape + 1]):
                value = X[i, 0] * shapes.points[k, 0] + X[i, 1] * shapes.points[k, 1] + X[i, 2] * shapes.points[k, 2]
                points[k, i] = value + X[i, 3]
                low, high = min(low, points[k, i]), max(high, points[k, i])
            bounds[shape, i], bounds[shape, 3 + i] = low - shapes.radii[shape], high + shapes.radii[shape]
