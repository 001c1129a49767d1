"""Cross-validation cells and resamples. All but the authors' keep a source's texts together."""

import warnings

import numpy as np

from pytest_claims.analysis.arrays import Bools, Ints

N_FOLDS = 5
SEEDS = (42, 123, 456)
N_RESAMPLES = 100
N_HALVINGS = 10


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


def held_out_by_row(labels: Bools, domains: Ints) -> Bools:
    """The authors' 15 cells, which are stratified by class and domain and ignore sources."""
    from sklearn.model_selection import StratifiedKFold

    strata, cells = 2 * domains + labels, []
    for seed in SEEDS:
        folds = StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # a small domain
            cells += [np.isin(range(len(strata)), test) for _, test in folds.split(strata, strata)]
    return np.array(cells)


def held_out_once(labels: Bools) -> Bools:
    """The authors' three 80/20 splits for Table 9."""
    from sklearn.model_selection import train_test_split

    rows = np.arange(len(labels))
    tests = (train_test_split(rows, test_size=0.2, stratify=labels, random_state=s) for s in SEEDS)
    return np.array([np.isin(rows, test) for _, test in tests])


def halves(sources: Ints) -> Bools:
    """Ten ways to cut the sources in two: shape (10, 2, n_rows).

    A source falls on the same side in every sample, so the first half of one generator's sample
    shares no text with the second half of another's.
    """
    coins = np.random.default_rng(SEEDS[0]).random((sources.max() + 1, N_HALVINGS)) < 0.5
    return np.stack([coins[sources].T, ~coins[sources].T], axis=1)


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


def linked(first: Ints, second: Ints) -> Ints:
    """A code that rows share if a chain of equal values in either column joins them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    others = second + first.max() + 1
    graph = coo_array((np.ones(len(first)), (first, others)), shape=(others.max() + 1,) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][first])
