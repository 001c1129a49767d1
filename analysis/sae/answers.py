"""Statistics of a language model's answers to the completion tasks (H3)."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import Estimate, clustered_mean, unbounded

Clusterings = Iterable[NDArray[Any]]  # each names a cluster for every task


def rank(log_probs: Floats, targets: Sequence[int]) -> Floats:
    """The rank of each row's target among its next tokens. The likeliest has rank 1."""
    of_target = log_probs[range(len(log_probs)), targets][:, None]
    return np.asarray(1.0 + (log_probs > of_target).sum(axis=1))


def entropy(log_probs: Floats) -> Floats:
    """The entropy of each row's distribution, in nats."""
    return np.asarray(-(np.exp(log_probs) * log_probs).sum(axis=1))


def widest_mean(values: Floats, clusterings: Clusterings, tasks: Ints | slice) -> Estimate:
    """The mean over these tasks, with the widest of the intervals that the clusterings give."""
    each = (clustered_mean(values[tasks], clusters[tasks]) for clusters in clusterings)
    return max(each, key=lambda found: found.high - found.low)


def geometric_mean(logs: Floats, clusterings: Clusterings) -> Estimate:
    """The geometric mean of the ratios whose logarithms are finite, with the widest interval."""
    if not len(tasks := np.flatnonzero(np.isfinite(logs))):
        return unbounded(np.nan)
    found = widest_mean(logs, clusterings, tasks)
    if np.isinf(found.high):
        return unbounded(float(np.exp(found.value)))
    return Estimate(*np.exp([found.value, found.low, found.high]).tolist())
