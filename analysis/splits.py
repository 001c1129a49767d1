"""Cross-validation cells and bootstrap samples that keep a source's texts together."""

import numpy as np

from pytest_claims.analysis.arrays import Bools, Ints

N_FOLDS = 5
SEEDS = (42, 123, 456)
N_RESAMPLES = 100


def held_out(labels: Bools, domains: Ints, sources: Ints) -> Bools:
    """The test rows of 5 folds × 3 seeds: shape (15, n_rows).

    Sources are shuffled, ordered by the classes and domain of their texts, and dealt to the folds
    in turn, which stratifies by both.
    """
    _, first, owner = np.unique(sources, return_index=True, return_inverse=True)
    n_machine, n_human = np.bincount(owner, labels), np.bincount(owner, ~labels)
    strata = (n_machine + n_human, domains[first], n_human > 0, n_machine > 0)
    cells = []
    for seed in SEEDS:
        order = np.lexsort((np.random.default_rng(seed).permutation(len(first)), *strata))
        fold = np.empty(len(first), dtype=int)
        fold[order] = np.arange(len(first)) % N_FOLDS
        cells += [fold[owner] == k for k in range(N_FOLDS)]
    return np.array(cells)


def source_counts(sources: Ints) -> Ints:
    """How often each row is drawn when sources are resampled: shape (100, n_rows)."""
    distinct, owner = np.unique(sources, return_inverse=True)
    n = len(distinct)
    rng = np.random.default_rng(SEEDS[0])
    return rng.multinomial(n, np.full(n, 1 / n), size=N_RESAMPLES)[:, owner]


def shuffled(labels: Bools, domains: Ints, rng: np.random.Generator) -> Bools:
    """Labels permuted within each domain, so that the classes stay matched."""
    permuted = labels.copy()
    for domain in np.unique(domains):
        permuted[domains == domain] = rng.permutation(labels[domains == domain])
    return permuted
