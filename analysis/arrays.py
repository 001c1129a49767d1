"""Type aliases for arrays and for progress callbacks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# A progress callback. It is given the fraction of the work that was done since its last call.
Advance = Callable[[float], object]


def unwatched(share: float) -> None:
    """Ignore progress. This is the default `Advance`."""
