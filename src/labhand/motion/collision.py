"""How far one arm, and what it holds, stays from itself and from everything else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labhand.cell.model import ArmModel
from labhand.geometry.arrays import Floats, Ints
from labhand.geometry.convex import Hull, hull_distance
from labhand.geometry.kernels import kernel, subkernel
from labhand.motion.kinematics import Kinematics, Tree, place_links

STEP = 0.01
"""No point of the arm moves further than this between two checked configurations."""


class _Shapes(NamedTuple):
    links: Ints
    starts: Ints
    points: Floats
    radii: Floats
    pairs: Ints
    allowances: Floats
    """Added to each pair's distance."""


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
        self._reach = model.reach
        if held is not None:
            others = np.flatnonzero(model.depths < len(model.columns) - 1)
            pairs.append(_product([len(hulls)], [*others, *added]))
            hulls.append(held)
            links.append(model.arm.tcp)
            self._reach = model.reach + np.linalg.norm(held.points, axis=1).max()
        allowances = np.zeros(sum(map(len, pairs)))
        # The arm's own shapes are generous and their places exact, so between them it needs no margin.
        allowances[: len(model.own_pairs)] = 0.015
        self._shapes = _Shapes(
            links=np.array([model.kinematics.index[name] for name in links]),
            starts=np.cumsum([0, *(len(hull.points) for hull in hulls)]),
            points=np.concatenate([hull.points for hull in hulls], dtype=float),
            radii=np.array([hull.radius for hull in hulls], dtype=float),
            pairs=np.ascontiguousarray(np.concatenate(pairs)),
            allowances=allowances,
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
    return np.array([(i, j) for i in first for j in second], dtype=np.int64).reshape(-1, 2)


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
    poses, points, bounds = tree.origins.copy(), shapes.points.copy(), np.empty((len(shapes.links), 6))
    least, culprit = enough, -1
    for row in range(len(path)):
        previous = max(row - 1, 0)
        travel = 0.0
        for joint in range(len(columns)):
            travel += abs(path[row, joint] - path[previous, joint]) * reach[joint]
        steps = int(travel / STEP) + 1
        for step in range(1, steps + 1):
            for joint in range(len(columns)):
                change = path[row, joint] - path[previous, joint]
                configuration[columns[joint]] = path[previous, joint] + change * step / steps
            place_links(tree, configuration, poses)
            _place_shapes(shapes, poses, points, bounds)
            for pair in range(len(shapes.pairs)):
                a, b = shapes.pairs[pair, 0], shapes.pairs[pair, 1]
                gap = max(bounds[a, 0] - bounds[b, 3], bounds[b, 0] - bounds[a, 3])
                gap = max(gap, bounds[a, 1] - bounds[b, 4], bounds[b, 1] - bounds[a, 4])
                if max(gap, bounds[a, 2] - bounds[b, 5], bounds[b, 2] - bounds[a, 5]) >= least:
                    continue
                radius = shapes.radii[a] + shapes.radii[b]
                first = points[shapes.starts[a] : shapes.starts[a + 1]]
                second = points[shapes.starts[b] : shapes.starts[b + 1]]
                distance = hull_distance(first, second, least + radius) - radius
                if distance > 0:
                    distance += shapes.allowances[pair]
                if distance < least:
                    least, culprit = distance, pair
                    if least <= fatal:
                        return least, culprit
    return least, culprit


@subkernel
def _place_shapes(shapes: _Shapes, poses: Floats, points: Floats, bounds: Floats) -> None:
    for shape in range(len(shapes.links)):
        X = poses[shapes.links[shape]]
        for i in range(3):
            low, high = np.inf, -np.inf
            for k in range(shapes.starts[shape], shapes.starts[shape + 1]):
                value = X[i, 0] * shapes.points[k, 0] + X[i, 1] * shapes.points[k, 1] + X[i, 2] * shapes.points[k, 2]
                points[k, i] = value + X[i, 3]
                low, high = min(low, points[k, i]), max(high, points[k, i])
            bounds[shape, i], bounds[shape, 3 + i] = low - shapes.radii[shape], high + shapes.radii[shape]
