"""Array types and the conventions behind them: metres, radians, xyzw quaternions, REP 103 and 118."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

Transform: TypeAlias = Floats
"""4×4. `X_a_b` maps coordinates in frame b into frame a."""

Depth: TypeAlias = NDArray[np.float32]
"""Height × width, metres along the optical axis, 0 where nothing was measured."""

Picture: TypeAlias = NDArray[np.uint8]
"""Height × width × 3, RGB."""
