"""The joint choice among poses: each pixel belongs to one part."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from labhand.geometry.arrays import Ints, Transform
from labhand.geometry.transforms import apply, invert
from labhand.perception.pose.confidence import company_log_odds
from labhand.perception.pose.model import PartModel
from labhand.perception.pose.scene import Scene
from labhand.perception.pose.verification import Evidence

SHARED = 0.3
"""The share of a pose's pixels that likelier poses may have claimed."""
HOPELESS = -8.0
"""Log odds below which a pose is no rival to another."""


@dataclass(frozen=True, eq=False)
class Candidate:
    model: PartModel
    scene: Scene
    X_camera_model: Transform
    evidence: Evidence
    pixels: Ints
    """Flat indices of the scene's pixels that lie on the part."""
    log_odds: float
    lead: float = np.inf
    """In log odds, over the best different pose on the same pixels."""

    @property
    def score(self) -> float:
        """The chance that the part is there, less a little for being partly hidden and for having a close rival."""
        chance = 1 / (1 + np.exp(-max(self.log_odds, -30)))
        return float(chance * (0.75 + 0.25 * self.evidence.visible) * (1 - 0.15 * np.exp(-self.lead / 1.5)))


def select(candidates: Iterable[Candidate], counts: Mapping[PartModel, int] | None = None) -> list[Candidate]:
    """The likeliest candidates that share few pixels; at most `counts` of each part."""
    ordered = sorted(candidates, key=lambda candidate: -candidate.log_odds)
    owners = {scene: np.full(scene.depth.size, -1, np.int32) for scene in {candidate.scene for candidate in ordered}}
    chosen: list[Candidate] = []
    taken: Counter[PartModel] = Counter()
    for candidate in ordered:
        claims = owners[candidate.scene][candidate.pixels]
        claims = claims[claims >= 0]
        if len(claims) < SHARED * len(candidate.pixels):
            if counts is None or taken[candidate.model] < counts[candidate.model]:
                for scene, owner in owners.items():
                    owner[pixels_in(scene, candidate)] = len(chosen)
                chosen.append(candidate)
                taken[candidate.model] += 1
        elif len(claims) and candidate.log_odds > HOPELESS:
            index = int(np.bincount(claims).argmax())
            winner = chosen[index]
            if winner.lead == np.inf and not _same_place(winner, candidate):
                chosen[index] = replace(winner, lead=winner.log_odds - candidate.log_odds)
    return chosen


def in_company(candidates: list[Candidate]) -> list[Candidate]:
    """All the candidates for one part in one frame, with their odds moved by how well the others fit."""
    shift = company_log_odds(np.array([found.log_odds for found in select(candidates)]))
    return [replace(found, log_odds=found.log_odds + shift) for found in candidates]


def pixels_in(scene: Scene, candidate: Candidate) -> Ints:
    """A candidate's pixels, in a scene that may be binned differently."""
    source = candidate.scene
    if source.factor == scene.factor:
        return candidate.pixels
    rows, columns = np.divmod(candidate.pixels, source.intrinsics.width)
    within = np.arange(0, source.factor, min(source.factor, scene.factor))
    rows = np.minimum((rows[:, None] * source.factor + within) // scene.factor, scene.intrinsics.height - 1)
    columns = np.minimum((columns[:, None] * source.factor + within) // scene.factor, scene.intrinsics.width - 1)
    return np.asarray(rows[:, :, None] * scene.intrinsics.width + columns[:, None]).ravel()


def _same_place(a: Candidate, b: Candidate) -> bool:
    """Whether both put the surface in the same place, as the turns of a nearly round cup do."""
    if a.model is not b.model:
        return False
    grid = a.model.grid
    points = apply(invert(a.X_camera_model) @ b.X_camera_model, grid.points[:: len(grid.points) // 200 + 1, :3])
    apart = np.linalg.norm(grid.points[grid.nearest_to(points), :3] - points, axis=1)
    return bool(apart.max() < 0.06 * a.model.diameter)
