"""The stability grid over C and N (Table 5), and the paper's rule for choosing from it.

The paper draws from a pool of 9,996 texts. On a pool of another size, each N is the same share of
the pool and each C the same penalty per text.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Advance, Bools, Floats, Ints, unwatched
from pytest_claims.analysis.intervals import Estimate, from_jackknife
from pytest_claims.analysis.neurons import overlap
from pytest_claims.analysis.neurons.authors_sample import PER_BUCKET, POOL_SIZE, SEED
from pytest_claims.analysis.neurons.cells import LabelledActivations
from pytest_claims.analysis.solvers.selector import paths
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix

CS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05)
NS = (500, 1000, 2000, 3500, 5000, 7500)
CHOSEN = CS.index(0.005), NS.index(7500)
N_DRAWS = 15
FEWEST_NEURONS = 50


@dataclass(frozen=True)
class Grid:
    """The stability of the selection at each C (rows) and sample size N (columns).

    `jaccard` is the mean Jaccard index between two draws, and `n_selected` the mean size of a
    selection.

    `left_out` holds `jaccard` without each draw in turn. `n_texts` is the size of the draws.
    """

    n_texts: list[int]
    jaccard: Floats
    n_selected: Floats
    left_out: Floats


def draws(labels: Bools, domains: Ints, N: int) -> Bools:
    """Replay the authors' 15 draws of about N texts, as masks of shape (15, n_rows)."""
    drawn = np.zeros((N_DRAWS, len(labels)), dtype=bool)
    for j, rows in enumerate(drawn):
        rng = np.random.default_rng(SEED + j)
        for domain in np.unique(domains):
            for label in (False, True):
                bucket = np.flatnonzero((domains == domain) & (labels == label))
                size = -(-(N // 12) * len(bucket) // PER_BUCKET)
                rows[rng.choice(bucket, size, replace=False)] = True
    return drawn


def measure(pool: LabelledActivations, advance: Advance = unwatched) -> Grid:
    """Select neurons on each draw at each C and N, and compare the draws."""
    counts = np.array([draws(pool.labels, pool.domains, N) for N in NS])
    design = StandardisedMatrix.of(pool.X, np.vstack(list(counts)))
    scaled_Cs = [C * POOL_SIZE / len(pool.X) for C in CS]
    n_selected = np.empty((len(CS), len(NS)))
    tables = np.empty((len(CS), len(NS), N_DRAWS, N_DRAWS))
    for j in range(len(NS)):
        fits = range(j * N_DRAWS, (j + 1) * N_DRAWS)
        for i, selections in enumerate(paths(design, pool.labels, scaled_Cs, fits)):
            sets = [selection.features.tolist() for selection in selections]
            n_selected[i, j] = np.mean([len(neurons) for neurons in sets])
            tables[i, j] = overlap.jaccards(sets, sets, both_empty=1)
            advance(NS[j] * CS[i] / (sum(NS) * sum(CS)))

    pairs = ~np.eye(N_DRAWS, dtype=bool)
    left_out = [tables[..., pairs & np.outer(kept, kept)].mean(axis=-1) for kept in pairs]
    jaccard = tables[..., pairs].mean(axis=-1)
    return Grid(counts[:, 0].sum(axis=1).tolist(), jaccard, n_selected, np.array(left_out))


def estimate(grids: Sequence[Grid], statistic: Callable[[Floats], float]) -> Estimate:
    """Estimate a statistic of the generators' minimum Jaccard, by a jackknife over draws."""
    left_out = np.min([grid.left_out for grid in grids], axis=0)
    observed = statistic(np.min([grid.jaccard for grid in grids], axis=0))
    return from_jackknife(float(observed), [statistic(table) for table in left_out])


def admissible(n_selected: Sequence[Floats]) -> Bools:
    """Mark the grid points at which every generator selects 50 neurons or more."""
    return np.asarray(np.min(n_selected, axis=0) >= FEWEST_NEURONS)


def choose(jaccards: Sequence[Floats], allowed: Bools) -> tuple[float, int] | None:
    """Choose the allowed C and N at which the least stable generator is most stable."""
    least = np.where(allowed, np.min(jaccards, axis=0), -np.inf)
    i, j = np.unravel_index(least.argmax(), least.shape)
    return (CS[i], NS[j]) if allowed.any() else None
