"""How sure a measured rate is."""

import math


def wilson_interval(successes: int, trials: int) -> list[float] | None:
    """The 95% confidence interval of a rate."""
    if not trials:
        return None
    z = 1.96
    middle, scale = successes + z**2 / 2, trials + z**2
    spread = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    return [round((middle - spread) / scale, 3), round((middle + spread) / scale, 3)]
