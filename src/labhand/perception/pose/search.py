"""The search for one part in one scene: vote, sift, refine, verify; then again on what is left unexplained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from labhand.geometry.arrays import Floats, Ints, Mask, Picture, Transform
from labhand.geometry.thinning import thin
from labhand.perception.pose.alignment import Views, align, rate
from labhand.perception.pose.colour import colour_mismatch
from labhand.perception.pose.confidence import log_odds
from labhand.perception.pose.model import PAIR_REACH, PartModel, nearest_views
from labhand.perception.pose.refinement import JUMP, refined
from labhand.perception.pose.scene import Scene
from labhand.perception.pose.selection import Candidate, pixels_in, select
from labhand.perception.pose.shortlist import shortlist
from labhand.perception.pose.surfaces import oriented_points
from labhand.perception.pose.threads import Threads
from labhand.perception.pose.verification import verify
from labhand.perception.pose.voting import vote

ROUNDS = 2
ANCHORS = 900
PEAKS = 3
SETTLED = 1.0
"""A pose with these log odds has explained its pixels, and later rounds leave them alone."""
CONFIRMED = 2.0
PLAUSIBLE = -3.0
FEWEST_PIXELS_ACROSS = 14
COLOUR_WEIGHT = 4.0
"""The log odds that wholly wrong colours cost a doubtful pose. A clear fit loses less, since CAD colours are often
only for display."""


class Sieve(NamedTuple):
    surface_points: int
    outline_points: int
    reaches: tuple[float, ...]
    """In diameters, one for each step of alignment."""
    rivals: int
    most: int


COARSE = Sieve(36, 0, (0.1, 0.07, 0.05), rivals=12, most=400)
FINE = Sieve(128, 32, (0.06, 0.04, 0.03), rivals=3, most=70)
FROM_AFAR = Sieve(96, 32, (0.16, 0.12, 0.09, 0.06, 0.04, 0.03), rivals=2, most=2)


@dataclass(frozen=True, eq=False)
class Search:
    model: PartModel
    scene: Scene
    picture: Picture | None
    """None unless both the frame and the mesh have colours."""
    threads: Threads

    def run(self, mask: Mask, known: Sequence[Candidate] = ()) -> list[Candidate]:
        """Every pose that was examined, right or wrong. `mask` is in the camera's pixels.

        The pixels of the `known` poses, of this part or of others, are not searched again.
        """
        scene = self.scene
        near_enough = scene.depth < self.model.diameter * scene.intrinsics.fx / FEWEST_PIXELS_ACROSS
        allowed = scene.shrink(mask) & near_enough
        free = allowed & ~scene.background.mask
        foreground = free.copy()
        random = np.random.default_rng(0)
        for candidate in known:
            free.ravel()[pixels_in(scene, candidate)] = False
        candidates = [candidate for candidate in known if candidate.model is self.model]
        for _ in range(ROUNDS):
            poses = self._sift(self._sift(self._vote(free, random), free, COARSE), free, FINE)
            candidates += self.threads.map(self.examine, poses)
            for candidate in select(candidates):
                if candidate.log_odds > SETTLED:
                    free.ravel()[candidate.pixels] = False
        doubles = [
            X for found in select(candidates) if found.log_odds > PLAUSIBLE for X in self._doubles(found, foreground)
        ]
        candidates += self.threads.map(self.examine, doubles)
        return [
            found for found in candidates if 2 * np.count_nonzero(allowed.ravel()[found.pixels]) > len(found.pixels)
        ]

    def confirm(self, poses: Sequence[Transform]) -> list[Candidate]:
        """Those of these poses that the scene leaves no doubt about."""
        return [found for found in self.threads.map(self.examine, poses) if found.log_odds > CONFIRMED]

    def near(self, poses: Floats) -> list[Candidate]:
        """The best few poses that alignment reaches from these, with no voting."""
        free = (self.scene.smooth > 0) & ~self.scene.background.mask
        return [self.examine(X) for X in self._sift(poses, free, FROM_AFAR)]

    def examine(self, X_camera_model: Transform) -> Candidate:
        model, scene = self.model, self.scene
        reaches = scene.tolerance(X_camera_model[2, 3]) * np.array([1.7, 1.4, 1.2, 1.2])
        X = refined(model, X_camera_model, scene.depth, scene.intrinsics, scene.noise, reaches, 400, scene.normals)
        evidence, pixels = verify(model, scene, X)
        candidate = Candidate(model, scene, X, evidence, pixels, log_odds(evidence))
        if self.picture is None:
            return candidate
        twins = X @ (model.twins if candidate.log_odds > PLAUSIBLE else model.twins[:1])
        mismatches = colour_mismatch(model, scene, self.picture, twins)
        doubt = float(np.interp(candidate.log_odds, (-2, 2), (1, 0.3)))
        penalty = COLOUR_WEIGHT * doubt * float(np.clip(mismatches.min() - 0.2, 0, 1))
        return replace(candidate, X_camera_model=twins[mismatches.argmin()], log_odds=candidate.log_odds - penalty)

    def _vote(self, free: Mask, random: np.random.Generator) -> Floats:
        model, scene = self.model, self.scene
        surface, edges = oriented_points(
            scene.smooth, scene.depth, scene.normals, free, scene.intrinsics.lens, 3 * scene.noise
        )
        (surface, counts), (edges, _) = thin(surface, model.spacing), thin(edges, model.spacing)
        surface = surface[counts >= 0.15 * (model.spacing * scene.intrinsics.fx / surface[:, 2]) ** 2]
        anchors = surface[random.permutation(len(surface))[: min(ANCHORS, len(surface) // 2)]]
        points = np.vstack([surface, edges])
        reach = PAIR_REACH * model.diameter
        return self.threads.in_chunks(
            lambda some: vote(model.pairs, some, points, model.spacing, reach, PEAKS), anchors
        )

    def _sift(self, poses: Floats, free: Mask, sieve: Sieve) -> Floats:
        poses = self.threads.in_chunks(lambda some: self._aligned(some, sieve), poses)
        ratings, matches = self._rated(poses, free, sieve)
        order = np.argsort(-ratings, kind="stable")[: np.count_nonzero(ratings > 0.02)]
        apart = 0.07 * self.model.diameter
        return poses[shortlist(order, poses, matches, self.model.twins, free.shape, apart, sieve.rivals, sieve.most)]

    def _doubles(self, found: Candidate, foreground: Mask) -> Floats:
        """The poses that are easily confused with this one, where they fit about as well."""
        lookalikes = self.model.symmetries.lookalikes
        if not len(lookalikes):
            return lookalikes
        poses = self._aligned(found.X_camera_model @ np.vstack([np.eye(4)[None], lookalikes]), FINE)
        ratings = self._rated(poses, foreground, FINE)[0]
        best = 1 + np.argsort(-ratings[1:], kind="stable")[:3]
        return np.asarray(poses[best[ratings[best] > 0.85 * ratings[0]]])

    def _aligned(self, poses: Floats, sieve: Sieve) -> Floats:
        model, scene = self.model, self.scene
        view = Views(nearest_views(poses), model.surfaces, model.outlines, sieve.surface_points, sieve.outline_points)
        image = scene.depth, scene.normals, scene.intrinsics.lens
        align(poses, view, *image, self._reaches(sieve), JUMP * scene.noise, model.diameter)
        return poses

    def _rated(self, poses: Floats, free: Mask, sieve: Sieve) -> tuple[Floats, Ints]:
        model, scene = self.model, self.scene
        view = Views(
            nearest_views(poses),
            model.surfaces,
            model.outlines,
            2 * sieve.surface_points,
            max(sieve.outline_points, 24),
        )
        image = scene.smooth, scene.normals, free, scene.intrinsics.lens
        return rate(poses, view, *image, 0.9 * self._reaches(sieve)[-1], JUMP * scene.noise, model.diameter)

    def _reaches(self, sieve: Sieve) -> Floats:
        least = self.scene.tolerance(self.scene.typical_depth)
        return np.array([max(reach * self.model.diameter, least) for reach in sieve.reaches])
