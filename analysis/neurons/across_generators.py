"""Tests and intervals whose unit is the generator, for claims about generators in general.

An interval over texts holds the generators fixed, and so finds any two groups of them different.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from pytest_claims.analysis.arrays import Bools, Floats
from pytest_claims.analysis.intervals import (
    Estimate,
    PermutationTest,
    from_jackknife,
    from_permutations,
    half_mean,
    widened,
)

_MAX_SHUFFLES = 4999


def regrouping_test(contrast: Callable[[Bools], float], group: Sequence[bool]) -> PermutationTest:
    """Test a group's contrast with the other generators, by permuting who is in the group."""
    true, n, size = np.array(group), len(group), sum(group)
    if math.comb(n, size) <= _MAX_SHUFFLES:
        every = (np.isin(range(n), chosen) for chosen in combinations(range(n), size))
        others = [other for other in every if (other != true).any()]
    else:
        rng = np.random.default_rng(0)
        others = [rng.permutation(true) for _ in range(_MAX_SHUFFLES)]
    return from_permutations(contrast(true), [contrast(other) for other in others])


def rank_correlation(x: Sequence[float], y: Sequence[float]) -> PermutationTest:
    """Test Spearman's correlation between two values per generator, by permutation."""
    first, second = (pd.Series(side).rank().to_numpy() - (len(side) + 1) / 2 for side in (x, y))
    if math.factorial(len(x)) <= _MAX_SHUFFLES + 1:
        others = np.array(list(permutations(second))[1:])
    else:
        others = np.random.default_rng(0).permuted(np.tile(second, (_MAX_SHUFFLES, 1)), axis=1)
    scale = float(np.linalg.norm(first) * np.linalg.norm(second)) or math.nan
    return from_permutations(float(first @ second / scale), others @ first / scale)


def mean_of_pairs(table: Floats, pairs: Bools) -> Estimate:
    """Estimate the mean of a (n_generators, n_generators) table over the mask `pairs`.

    Pairs that share a generator are dependent, so the jackknife leaves out a generator at a time.
    """

    def mean(kept: Bools) -> float:
        entries = table[pairs & np.outer(kept, kept)]
        return float(entries.mean()) if len(entries) else math.nan

    left_out = ~np.eye(len(table), dtype=bool)
    return from_jackknife(mean(np.ones(len(table), dtype=bool)), [mean(kept) for kept in left_out])


def mean_between_halves(tables: Floats) -> Estimate:
    """Estimate the off-diagonal mean of tables (n_halvings, n_generators, n_generators).

    The generators share their human texts, so the halvings' error is added to the jackknife's.
    """
    pairs = ~np.eye(tables.shape[1], dtype=bool)
    over_generators = mean_of_pairs(tables.mean(axis=0), pairs)
    half_width = over_generators.high - over_generators.value
    return widened(half_mean(tables[:, pairs].mean(axis=1)), half_width)
