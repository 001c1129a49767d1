"""Cross-validation folds and resamples. All but the authors' keep a source's texts together."""

import warnings

import numpy as np

from pytest_claims.analysis.arrays import Bools, Ints

N_FOLDS = 5
SEEDS = (42, 123, 456)
N_RESAMPLES = 100
N_HALVINGS = 10


def held_out(labels: Bools, domains: Ints, sources: Ints) -> Bools:
    """Mark the test rows of 5 folds × 3 seeds, grouped by source: shape (15, n_rows).

    Sources are shuffled, ordered by the classes and domain of their texts, and dealt to the folds
    in turn, which stratifies by both.
    """
    _, first, source_index = np.unique(sources, return_index=True, return_inverse=True)
    n_machine, n_human = np.bincount(source_index, labels), np.bincount(source_index, ~labels)
    strata = (n_machine + n_human, domains[first], n_human > 0, n_machine > 0)
    cells = []
    for seed in SEEDS:
        order = np.lexsort((np.random.default_rng(seed).permutation(len(first)), *strata))
        fold = np.empty(len(first), dtype=int)
        fold[order] = np.arange(len(first)) % N_FOLDS
        cells += [fold[source_index] == k for k in range(N_FOLDS)]
    return np.array(cells)


def held_out_by_row(labels: Bools, domains: Ints) -> Bools:
    """Mark the test rows of the authors' 15 cells: stratified, but not grouped by source."""
    from sklearn.model_selection import StratifiedKFold

    strata, cells = 2 * domains + labels, []
    for seed in SEEDS:
        folds = StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # a small domain
            cells += [np.isin(range(len(strata)), test) for _, test in folds.split(strata, strata)]
    return np.array(cells)


def held_out_once(labels: Bools) -> Bools:
    """Mark the test rows of the authors' three 80/20 splits for Table 9."""
    from sklearn.model_selection import train_test_split

    rows = np.arange(len(labels))
    tests = (train_test_split(rows, test_size=0.2, stratify=labels, random_state=s) for s in SEEDS)
    return np.array([np.isin(rows, test) for _, test in tests])


def halves(sources: Ints) -> Bools:
    """Split the sources in two at random, ten times: masks of shape (10, 2, n_rows).

    A source falls on the same side in every sample, so the first half of one generator's sample
    shares no text with the second half of another's.
    """
    coins = np.random.default_rng(SEEDS[0]).random((sources.max() + 1, N_HALVINGS)) < 0.5
    return np.stack([coins[sources].T, ~coins[sources].T], axis=1)


def source_counts(sources: Ints) -> Ints:
    """Count how often each row is drawn in a bootstrap of sources: shape (100, n_rows)."""
    distinct, source_index = np.unique(sources, return_inverse=True)
    n = len(distinct)
    rng = np.random.default_rng(SEEDS[0])
    return rng.multinomial(n, np.full(n, 1 / n), size=N_RESAMPLES)[:, source_index]


def shuffled(labels: Bools, domains: Ints, rng: np.random.Generator) -> Bools:
    """Permute the labels within each domain, so that the classes stay matched."""
    permuted = labels.copy()
    for domain in np.unique(domains):
        permuted[domains == domain] = rng.permutation(labels[domains == domain])
    return permuted


def linked(first: Ints, second: Ints) -> Ints:
    """Merge two groupings: rows share a code if a chain of shared groups connects them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    others = second + first.max() + 1
    graph = coo_array((np.ones(len(first)), (first, others)), shape=(others.max() + 1,) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][first])
