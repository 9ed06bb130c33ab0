"""Loose rigid bodies in the simulated cell."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from manifold3d import Manifold, Mesh64
from numpy.typing import NDArray

from labhand.cache import cached_arrays
from labhand.geometry.arrays import Floats
from labhand.geometry.mesh import Mesh

MAX_HULLS = 16


@dataclass(frozen=True, eq=False)
class Body:
    """`count` copies of one shape. The camera sees `mesh`; contact is with `hulls`, as MuJoCo needs convex shapes."""

    name: str
    mesh: Mesh
    hulls: Sequence[Floats]
    count: int = 1
    density: float = 1500.0

    @property
    def copies(self) -> list[str]:
        return [f"{self.name}#{i}" for i in range(self.count)]


def convex_pieces(mesh: Mesh) -> list[Floats]:
    def decompose() -> dict[str, NDArray[Any]]:
        import coacd

        print("Splitting a part into convex pieces, once; a round one may take half a minute", file=sys.stderr)
        coacd.set_log_level("error")
        pieces = coacd.run_coacd(
            coacd.Mesh(mesh.vertices, mesh.faces),
            # Left to decide for itself, CoACD aborts the process on some slivers.
            preprocess_mode="off" if _is_one_closed_shell(mesh) else "on",
            threshold=0.05,
            max_convex_hull=MAX_HULLS,
            resolution=1000,
            mcts_nodes=10,
            mcts_iterations=30,
            mcts_max_depth=2,
            decimate=True,
            max_ch_vertex=64,
        )
        return {str(i): np.asarray(vertices) for i, (vertices, _) in enumerate(pieces)}

    return list(cached_arrays("convex-pieces-1", [mesh.vertices, mesh.faces], decompose).values())


def _is_one_closed_shell(mesh: Mesh) -> bool:
    vertices, faces = np.array(mesh.vertices, float, order="C"), np.array(mesh.faces, np.uint64, order="C")
    solid = Manifold(Mesh64(vertices, faces))
    return not solid.is_empty() and len(solid.decompose()) == 1
