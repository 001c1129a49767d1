"""Names for the types in signatures."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# Called with each further share of a long computation that is done.
Advance = Callable[[float], object]


def unwatched(share: float) -> None:
    """The `Advance` of a caller that shows no progress."""
