"""Where a task's seconds go."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from labhand.devices.protocols import Clock

_Turn = TypeVar("_Turn")


class Stopwatch:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.restart()

    def restart(self) -> None:
        self._lapped = self._clock.now()
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._overlapped: defaultdict[str, float] = defaultdict(float)
        self._motion, self._moving_until = "", 0.0

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        began = self._clock.now()
        try:
            yield
        finally:
            spent = self._clock.now() - began
            overlap = min(self._moving_until - began, spent)
            if overlap > 0 and stage != self._motion:
                self._seconds[self._motion] += overlap
                self._overlapped[stage] += overlap
                spent -= overlap
            self._seconds[stage] += spent

    def trial(self, turns: Iterator[_Turn]) -> Iterator[_Turn]:
        """Times a trial from its start. The arm also waits for whoever records each turn."""
        self.restart()
        for turn in turns:
            with self("record"):
                yield turn

    def moving(self, stage: str, seconds: float) -> None:
        """A motion has begun. Whatever else is done in these seconds keeps nobody waiting, and counts as the motion."""
        self._motion, self._moving_until = stage, self._clock.now() + seconds

    def lap(self) -> dict[str, float]:
        """Seconds by stage since the last lap. Those that no stage has claimed are "other"."""
        seconds, self._seconds, now = self._seconds, defaultdict(float), self._clock.now()
        seconds["other"], self._lapped = max(now - self._lapped - sum(seconds.values()), 0), now
        return dict(seconds)

    def overlapped(self) -> dict[str, float]:
        """Seconds of work during motions, by stage, since the last call."""
        seconds, self._overlapped = self._overlapped, defaultdict(float)
        return dict(seconds)
