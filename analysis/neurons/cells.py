"""Labelled activations and their cross-validated probes, on which the other analyses build.

A "cell" is the paper's word for one fold of one seed, so 5 folds × 3 seeds give 15 cells. `FoldFit`
holds what is fitted in one. The "stable set" is the neurons that are selected in at least 80% of
the cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pytest_claims.analysis.arrays import Advance, Bools, Floats, Ints, unwatched
from pytest_claims.analysis.intervals import Estimate, cv_mean, cv_ratio
from pytest_claims.analysis.neurons import splits
from pytest_claims.analysis.solvers.early_stop import evaluate_as_released
from pytest_claims.analysis.solvers.evaluator import evaluate
from pytest_claims.analysis.solvers.placement import transposed
from pytest_claims.analysis.solvers.selector import Selection, scaled_C, select
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix

CHANCE = 0.5
STABLE_SHARE = 0.8  # 12 of 15 cells

_BLOCK_ENTRIES = 2**17  # gathered at a time, so that the temporary arrays stay in the CPU's cache

# "authors" follows the released code: folds by row, plain accuracy, an evaluator that stops early.
# "sound" has folds by source, balanced accuracy and a converged evaluator.
ProtocolName = Literal["sound", "authors"]
EVALUATORS = {"sound": evaluate, "authors": evaluate_as_released}


@dataclass(frozen=True)
class LabelledActivations:
    """The activations of a sample of texts, with what is known about each text.

    `X` is (n_texts, n_neurons). `labels` is true for a machine's text. `domains` and `sources` are
    integer codes, by which folds are stratified and grouped.
    """

    X: Floats
    labels: Bools
    domains: Ints
    sources: Ints
    n_layers: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "X", np.ascontiguousarray(self.X))  # or each `take` would copy it

    def held_out(self) -> Bools:
        """Mark the test rows of each cell, with folds by source: shape (15, n_texts)."""
        return splits.held_out(self.labels, self.domains, self.sources)


@dataclass(frozen=True)
class FoldFit:
    """One cell: a split into training and test rows, and the probes that were fitted on it.

    Attributes
    ----------
    train, test : ndarray of shape (n_texts,)
        How often each row is on that side of the split.
    selection : Selection
        The neurons that the L1 selector chose.
    mean, weights : ndarray of shape (n_neurons,)
        The training mean of the raw activations, and the L2 evaluator's weights on them.
    scores, sparse_scores : ndarray of shape (n_texts,)
        Every row's log-odds, from the evaluator on all neurons and from one on the selection.
    """

    protocol: ProtocolName
    labels: Bools
    train: Ints
    test: Ints
    selection: Selection
    mean: Floats
    weights: Floats
    scores: Floats
    sparse_scores: Floats

    @property
    def rows(self) -> Ints:
        """The indices of the test rows."""
        return np.flatnonzero(self.test)

    @property
    def shares(self) -> Floats:
        """The test rows' weights, which sum to 1. The sound protocol balances the classes."""
        counts, labels = self.test[self.rows].astype(float), self.labels[self.rows]
        if self.protocol == "sound":
            counts /= np.bincount(labels, counts)[labels.astype(int)]
        return np.asarray(counts / counts.sum())

    def tested_on(self, test: Ints | Bools) -> "FoldFit":
        """Return the same probes with other test rows."""
        return replace(self, test=test.astype(int))

    def accuracy(self, scores: Floats) -> float:
        """Compute the accuracy of scores (..., n_test_rows), averaged over leading axes."""
        return float(np.mean(((scores > 0) == self.labels[self.rows]) @ self.shares))

    def contributions(self, X: Floats, sets: Ints) -> Floats:
        """Compute what each set of neurons adds to each test row's score, relative to its mean.

        `sets` is (n_sets, set_size), and the result is (n_sets, n_test_rows).
        """
        rows, mean, weights = self.rows, self.mean[sets], self.weights[sets]
        n_blocks = len(rows) * sets.size // _BLOCK_ENTRIES + 1
        parts = []
        for block in np.array_split(rows, n_blocks):
            centred = X.take(block[:, None, None] * X.shape[1] + sets) - mean
            parts.append(np.einsum("rsk,sk->sr", centred, weights, dtype=float))
        return np.hstack(parts)

    def refit(self, columns: Floats) -> Floats:
        """Fit a new evaluator on these columns alone, and return its test scores."""
        return _refit_scores(columns, self.labels, self.train, self.protocol)[self.rows]


def cross_validate(
    sample: LabelledActivations, protocol: ProtocolName, advance: Advance = unwatched
) -> list[FoldFit]:
    """Fit the 15 cells of a sample, with the protocol's folds and the paper's penalty."""
    by_row = protocol == "authors"
    test = splits.held_out_by_row(sample.labels, sample.domains) if by_row else sample.held_out()
    return fit(sample, ~test, test, scaled_C(len(sample.X)), protocol, advance)


def fit(
    sample: LabelledActivations,
    train: Ints | Bools,
    test: Ints | Bools,
    C: float,
    protocol: ProtocolName,
    advance: Advance = unwatched,
) -> list[FoldFit]:
    """Fit one cell for each row of `train` and `test`, which are (n_cells, n_texts)."""
    design, labels = StandardisedMatrix.of(sample.X, train), sample.labels
    selections = select(design, labels, C)
    advance(0.3)
    probes = EVALUATORS[protocol](design, labels)
    advance(0.7)
    # Gathering columns from a row-major matrix is slow, so it is done once for all cells.
    selected = np.unique(np.concatenate([selection.features for selection in selections]))
    columns = transposed(sample.X.take(selected, axis=1))
    return [
        FoldFit(
            protocol,
            labels,
            train[i].astype(int),
            test[i].astype(int),
            selection,
            mean=design.centre + design.mean[i] * design.spread,
            weights=probes.weights[i] / design.spread,
            scores=probes.scores[i],
            sparse_scores=_refit_scores(
                columns[selected.searchsorted(selection.features)].T, labels, train[i], protocol
            ),
        )
        for i, selection in enumerate(selections)
    ]


def stable_set(selections: Sequence[Selection]) -> list[int]:
    """List the neurons that are in at least 80% of the selections."""
    votes = np.bincount(np.concatenate([selection.features for selection in selections]))
    return np.flatnonzero(votes / len(selections) >= STABLE_SHARE).tolist()


def cell_mean(values: ArrayLike, resolution: float = 0.0) -> Estimate:
    """Estimate the mean of one value per cell, by `cv_mean` with five folds."""
    return cv_mean(values, splits.N_FOLDS, resolution=resolution)


def cell_ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """Estimate the ratio of two means over the cells, by `cv_ratio` with five folds."""
    return cv_ratio(numerators, denominators, splits.N_FOLDS)


def kept_above_chance(accuracies: Floats, full: Floats) -> Estimate:
    """Estimate the fraction of the full probe's accuracy above chance that another keeps."""
    return cell_ratio(accuracies - CHANCE, full - CHANCE)


def _refit_scores(columns: Floats, labels: Bools, train: Ints, protocol: ProtocolName) -> Floats:
    return np.asarray(
        EVALUATORS[protocol](StandardisedMatrix.of(columns, train[None]), labels).scores[0]
    )
