"""Tests and intervals whose unit is the generator, for claims about generators in general.

An interval over texts holds the generators fixed, and so finds any two groups of them different.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, permutations

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats
from pytest_claims.analysis.intervals import (
    Estimate,
    PermutationTest,
    from_jackknife,
    from_permutations,
    half_mean,
    widened,
)

_MOST_SHUFFLES = 4999


def regrouping_test(contrast: Callable[[Bools], float], group: Sequence[bool]) -> PermutationTest:
    """The contrast of a group with the other generators, against all other groups of its size."""
    true, n, size = np.array(group), len(group), sum(group)
    if math.comb(n, size) <= _MOST_SHUFFLES:
        every = (np.isin(range(n), chosen) for chosen in combinations(range(n), size))
        others = [other for other in every if (other != true).any()]
    else:
        rng = np.random.default_rng(0)
        others = [rng.permutation(true) for _ in range(_MOST_SHUFFLES)]
    return from_permutations(contrast(true), [contrast(other) for other in others])


def rank_correlation(x: Sequence[float], y: Sequence[float]) -> PermutationTest:
    """Spearman's correlation of two values for each generator, against all other pairings."""
    from scipy.stats import rankdata

    first, second = (rankdata(side) - (len(side) + 1) / 2 for side in (x, y))
    if math.factorial(len(x)) <= _MOST_SHUFFLES + 1:
        others = np.array(list(permutations(second))[1:])
    else:
        others = np.random.default_rng(0).permuted(np.tile(second, (_MOST_SHUFFLES, 1)), axis=1)
    scale = float(np.linalg.norm(first) * np.linalg.norm(second)) or math.nan
    return from_permutations(float(first @ second / scale), others @ first / scale)


def mean_of_pairs(table: Floats, pairs: Bools) -> Estimate:
    """The mean of the entries `pairs` of a table of generators by generators.

    Pairs that share a generator are dependent, so the jackknife leaves out a generator at a time.
    """

    def mean(kept: Bools) -> float:
        entries = table[pairs & np.outer(kept, kept)]
        return float(entries.mean()) if len(entries) else math.nan

    left_out = ~np.eye(len(table), dtype=bool)
    return from_jackknife(mean(np.ones(len(table), dtype=bool)), [mean(kept) for kept in left_out])


def mean_between_halves(tables: Floats) -> Estimate:
    """The mean over pairs of different generators, from such a table for each halving.

    The generators share their human texts, so the halvings' error is added to the jackknife's.
    """
    pairs = ~np.eye(tables.shape[1], dtype=bool)
    over_generators = mean_of_pairs(tables.mean(axis=0), pairs)
    reach = over_generators.high - over_generators.value
    return widened(half_mean(tables[:, pairs].mean(axis=1)), reach)
