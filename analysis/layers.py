"""Where in the encoder the selected neurons lie (paper §6.1)."""

import math
from collections.abc import Sequence

import numpy as np

from pytest_claims.analysis.arrays import Advance, Ints, unwatched
from pytest_claims.analysis.design import Design
from pytest_claims.analysis.detection import Sample
from pytest_claims.analysis.intervals import Estimate, from_resamples
from pytest_claims.analysis.selector import each_selection, penalty_for

N_LAYERS = 12


def last_layer_share(neurons: Sequence[int] | Ints, n_neurons: int) -> float:
    """NaN for an empty set."""
    if len(neurons) == 0:
        return math.nan
    return float(np.mean(np.asarray(neurons) * N_LAYERS // n_neurons == N_LAYERS - 1))


def resampled_shares(sample: Sample, counts: Ints, advance: Advance = unwatched) -> list[float]:
    """The last layer's share of the selection, refitted on each row of `counts`."""
    (n_texts, n_neurons), shares = sample.X.shape, []
    for found in each_selection(Design.of(sample.X, counts), sample.labels, penalty_for(n_texts)):
        shares.append(last_layer_share(found.features, n_neurons))
        advance(1 / len(counts))
    return shares


def excess(tuned: Sequence[Sequence[float]], base: Sequence[Sequence[float]]) -> Estimate:
    """Tuned less base. Each holds a row per generator, from the same resamples of the sources."""
    return from_resamples(np.mean(tuned, axis=0) - np.mean(base, axis=0))
