"""The last stretch of a bag's joints and transforms. Stamps may jump back, as when a player loops."""

from collections import deque
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from labhand.formats.geometry_messages import from_transform
from labhand.formats.sensor_messages import stamp_of
from labhand.geometry.arrays import Transform
from labhand.geometry.transforms import invert, transform

SAMPLES = 2000
"""Two seconds of the fastest arms."""
STALE = 1.0
"""Seconds from a frame beyond which a sample says nothing about it."""


class JointHistory:
    def __init__(self) -> None:
        self._groups: dict[tuple[str, ...], deque[tuple[float, Any]]] = {}

    def add(self, state: Any) -> None:
        self._groups.setdefault(tuple(state.name), deque(maxlen=SAMPLES)).append((stamp_of(state), state.position))

    def at(self, stamp: float) -> dict[str, float]:
        joints: dict[str, float] = {}
        for names, samples in self._groups.items():
            when, positions = min(reversed(samples), key=lambda sample: abs(sample[0] - stamp))
            if abs(when - stamp) < STALE and np.isfinite(positions).all():
                joints |= zip(names, map(float, positions), strict=False)
        return joints


class TransformHistory:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static: dict[str, Any] = {}
        self._moving: dict[str, deque[tuple[float, Any]]] = {}

    def add(self, message: Any, static: bool) -> None:
        for link in message.transforms:
            child = link.child_frame_id.strip("/")
            self._parents[child] = link.header.frame_id.strip("/")
            if static:
                self._static[child] = link.transform
            else:
                self._moving.setdefault(child, deque(maxlen=SAMPLES)).append((stamp_of(link), link.transform))

    def between(self, target: str, source: str, stamp: float) -> Transform | None:
        """`X_target_source`, if the bag knows it."""
        up, down = self._ancestry(source.strip("/")), self._ancestry(target)
        if up[-1] != down[-1]:
            return None
        ends = []
        for chain, other in ((down, up), (up, down)):
            X = np.eye(4)
            for frame in (frame for frame in chain if frame not in other):
                if (X_parent_frame := self._to_parent(frame, stamp)) is None:
                    return None
                X = X_parent_frame @ X
            ends.append(X)
        return invert(ends[0]) @ ends[1]

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while (parent := self._parents.get(chain[-1])) is not None and parent not in chain:
            chain.append(parent)
        return chain

    def _to_parent(self, frame: str, stamp: float) -> Transform | None:
        if frame in self._static:
            return from_transform(self._static[frame])
        near = [sample for sample in reversed(self._moving[frame]) if abs(sample[0] - stamp) < STALE]
        before = max((sample for sample in near if sample[0] <= stamp), key=lambda sample: sample[0], default=None)
        after = min((sample for sample in near if sample[0] >= stamp), key=lambda sample: sample[0], default=None)
        if before is None or after is None or before[0] == after[0]:
            return from_transform(nearest[1]) if (nearest := before or after) else None
        share = (stamp - before[0]) / (after[0] - before[0])
        X_before = from_transform(before[1])
        step = invert(X_before) @ from_transform(after[1])
        turn = Rotation.from_rotvec(share * Rotation.from_matrix(step[:3, :3]).as_rotvec())
        return X_before @ transform(turn.as_matrix(), share * step[:3, 3])
