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
    """The test metrics of a probe, one value per cell. Machine text is the positive class."""

    accuracy: Floats
    auc: Floats
    f1: Floats
    false_positive_rate: Floats


@dataclass(frozen=True)
class Accuracy:
    """The accuracy of the probe on all neurons (`full`) and on each cell's selection (`sparse`).

    `ratio` is sparse over full, and `ratio_above_chance` is the same after subtracting 0.5 from
    both. `mean_selected` is the mean size of a selection.
    """

    full: Estimate
    sparse: Estimate
    ratio: Estimate
    ratio_above_chance: Estimate
    mean_selected: float


@dataclass(frozen=True)
class Performance:
    """The metrics of the full and the sparse probe, and the selection's size, in each cell.

    `n_tested` counts the rows that are tested in any cell.
    """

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
        half_width = 3 / max(self.n_tested, 1)
        return Accuracy(
            full=cell_mean(full, half_width),
            sparse=cell_mean(sparse, half_width),
            ratio=_at_least_as_wide(cell_ratio(sparse, full), half_width),
            ratio_above_chance=_at_least_as_wide(
                kept_above_chance(sparse, full), half_width / CHANCE
            ),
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


def _at_least_as_wide(estimate: Estimate, half_width: float) -> Estimate:
    return Estimate(
        estimate.value,
        min(estimate.low, estimate.value - half_width),
        max(estimate.high, estimate.value + half_width),
    )


def _measure(cell: FoldFit, all_scores: Floats) -> tuple[float, float, float, float]:
    """Compute the fields of `Metrics` for one cell, or NaN if it tests only one class."""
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
