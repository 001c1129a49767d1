"""Whether a contrast of tuned with base generators would show for any other two groups too."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats

_MOST_SPLITS = 5000

Contrast = Callable[[Bools], float]


def of_means(values: Sequence[float] | Floats) -> Contrast:
    """The group's mean less that of the rest."""
    array = np.asarray(values)
    return lambda group: float(array[group].mean() - array[~group].mean())


def as_large(contrast: Contrast, group: Sequence[bool]) -> tuple[int, int]:
    """Of the groups of this size: how many reach its contrast, and how many were tried."""
    n, size, everyone = len(group), sum(group), np.arange(len(group))
    if math.comb(n, size) <= _MOST_SPLITS:
        groups = [np.isin(everyone, chosen) for chosen in combinations(range(n), size)]
    else:
        rng = np.random.default_rng(0)
        groups = [np.array(group), *(rng.permutation(group) for _ in range(_MOST_SPLITS - 1))]
    observed = contrast(np.array(group))
    return sum(not contrast(other) < observed - 1e-12 for other in groups), len(groups)
