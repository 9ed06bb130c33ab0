"""Where a task's seconds go."""

from collections.abc import Iterator
from contextlib import contextmanager

from labhand.devices.protocols import Clock


class Stopwatch:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        began = self._clock.now()
        try:
            yield
        finally:
            self._seconds[stage] = self._seconds.get(stage, 0.0) + self._clock.now() - began

    def lap(self) -> dict[str, float]:
        """Seconds by stage since the last lap."""
        seconds, self._seconds = self._seconds, {}
        return seconds
