"""Telling when something has been quiet for too long."""

import time
from collections.abc import Callable

LEAST_MISSES = 5
"""Looks in vain before silence counts, so that a pause of this whole process does not pass for the other's."""


class Silence:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self.end()

    def end(self) -> None:
        self._since, self._misses = self._now(), 0

    def exceeds(self, seconds: float) -> bool:
        """To be asked at least every 20 ms."""
        self._misses += 1
        return self._misses > LEAST_MISSES and self._now() - self._since > seconds
