"""Whether two models rank the groups, or the pairs of groups, alike."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import PermutationTest, from_permutations
from pytest_claims.analysis.sae.pooled import SEED

N_PERMUTATIONS = 999


def spearman(a: ArrayLike, b: ArrayLike) -> float:
    """Compute Spearman's rank correlation, which is NaN if either side is constant."""
    from scipy.stats import rankdata

    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.corrcoef(*rankdata(np.array([a, b], dtype=float), axis=1)).flat[1])


def of_groups(a: Floats, b: Floats) -> PermutationTest:
    """Test the rank correlation of two values per group, by shuffling the groups."""
    return _permuted(lambda order: spearman(a, b[order]), len(a))


def of_pairs(a: Floats, b: Floats) -> PermutationTest:
    """Test the rank correlation of two (n_groups, n_groups) tables, by Mantel's test.

    Pairs are not independent, so whole groups are shuffled.
    """
    pairs = np.triu_indices(len(a), k=1)
    return _permuted(lambda order: spearman(a[pairs], b[np.ix_(order, order)][pairs]), len(a))


def _permuted(correlation: Callable[[Ints], float], n_groups: int) -> PermutationTest:
    rng = np.random.default_rng(SEED)
    null = [correlation(rng.permutation(n_groups)) for _ in range(N_PERMUTATIONS)]
    return from_permutations(correlation(np.arange(n_groups)), null)
