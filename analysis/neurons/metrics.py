"""How well the probes of some cells classify their test rows (paper Tables 1, 4 and 6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.neurons.cells import (
    CHANCE,
    FoldFit,
    cell_mean,
    cell_ratio,
    kept_above_chance,
)


@dataclass(frozen=True)
class Metrics:
    """A value for each cell. Machine text is the positive class."""

    accuracy: Floats
    auc: Floats
    f1: Floats
    false_positive_rate: Floats


@dataclass(frozen=True)
class Accuracy:
    """Of the probe on all neurons, and of one on each cell's own selection."""

    full: Estimate
    sparse: Estimate
    ratio: Estimate
    ratio_above_chance: Estimate
    mean_selected: float


@dataclass(frozen=True)
class Performance:
    full: Metrics
    sparse: Metrics
    n_selected: Floats
    n_tested: int

    @classmethod
    def of(cls, cells: Sequence[FoldFit]) -> "Performance":
        full = np.transpose([_measure(cell, cell.scores) for cell in cells])
        sparse = np.transpose([_measure(cell, cell.sparse_scores) for cell in cells])
        sizes = np.array([len(cell.selection.features) for cell in cells], dtype=float)
        n_tested = int(np.any([cell.test for cell in cells], axis=0).sum())
        return cls(Metrics(*full), Metrics(*sparse), sizes, n_tested)

    @property
    def accuracy(self) -> Accuracy:
        full, sparse = self.full.accuracy, self.sparse.accuracy
        # Without a single error, the error rate may still be three in N (the rule of three).
        reach = 3 / max(self.n_tested, 1)
        return Accuracy(
            full=cell_mean(full, reach),
            sparse=cell_mean(sparse, reach),
            ratio=_reaching(cell_ratio(sparse, full), reach),
            ratio_above_chance=_reaching(kept_above_chance(sparse, full), reach / CHANCE),
            mean_selected=float(self.n_selected.mean()),
        )


def weighted_auc(labels: Bools, scores: Floats, weights: Floats) -> float:
    """Compute the ROC AUC as `sklearn.metrics.roc_auc_score` does, without its input validation.

    On a small sample that validation takes as long as fitting the probes.
    """
    _, rank = np.unique(scores, return_inverse=True)
    positive, negative = np.bincount(rank, weights * labels), np.bincount(rank, weights * ~labels)
    # Weighted pairs in which each class has the higher score, with ties counted half.
    wins = positive @ (negative.cumsum() - negative / 2)
    losses = negative @ (positive.cumsum() - positive / 2)
    return float(wins / (wins + losses))


def _reaching(found: Estimate, reach: float) -> Estimate:
    return Estimate(
        found.value, min(found.low, found.value - reach), max(found.high, found.value + reach)
    )


def _measure(cell: FoldFit, all_scores: Floats) -> tuple[float, float, float, float]:
    labels, scores = cell.labels[cell.rows], all_scores[cell.rows]
    if labels.all() or not labels.any():
        return (np.nan,) * 4
    shares = cell.shares
    flagged = shares * (scores > 0)
    return (
        cell.accuracy(scores),
        weighted_auc(labels, scores, shares),
        2 * flagged[labels].sum() / (flagged.sum() + shares[labels].sum()),
        flagged[~labels].sum() / shares[~labels].sum(),
    )
