"""A sample, and the probes of its cross-validation cells. The other analyses start from these."""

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

# The authors' has folds by row, plain accuracy and an evaluator that stops early.
ProtocolName = Literal["sound", "authors"]
EVALUATORS = {"sound": evaluate, "authors": evaluate_as_released}


@dataclass(frozen=True)
class LabelledActivations:
    """Activations (n_texts, n_neurons), and per text: is it a machine's, its domain, its source."""

    X: Floats
    labels: Bools
    domains: Ints
    sources: Ints
    n_layers: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "X", np.ascontiguousarray(self.X))  # or each `take` would copy it

    def held_out(self) -> Bools:
        return splits.held_out(self.labels, self.domains, self.sources)


@dataclass(frozen=True)
class FoldFit:
    """One split of a sample, and its probes.

    `train` and `test` count how often each row is on that side. `weights` are the evaluator's on
    raw activations, whose training mean is `mean`. `scores` are its log-odds for every row, and
    `sparse_scores` those of an evaluator on the selection alone.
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
        return np.flatnonzero(self.test)

    @property
    def shares(self) -> Floats:
        """Each test row's weight. Under the sound protocol either class has half."""
        counts, labels = self.test[self.rows].astype(float), self.labels[self.rows]
        if self.protocol == "sound":
            counts /= np.bincount(labels, counts)[labels.astype(int)]
        return np.asarray(counts / counts.sum())

    def tested_on(self, test: Ints | Bools) -> "FoldFit":
        return replace(self, test=test.astype(int))

    def accuracy(self, scores: Floats) -> float:
        """Of scores for the test rows: the mean over any leading axes."""
        return float(np.mean(((scores > 0) == self.labels[self.rows]) @ self.shares))

    def contributions(self, X: Floats, sets: Ints) -> Floats:
        """What each set of neurons (a row of `sets`) adds to each test row's score."""
        rows, mean, weights = self.rows, self.mean[sets], self.weights[sets]
        n_blocks = len(rows) * sets.size // _BLOCK_ENTRIES + 1
        parts = []
        for block in np.array_split(rows, n_blocks):
            centred = X.take(block[:, None, None] * X.shape[1] + sets) - mean
            parts.append(np.einsum("rsk,sk->sr", centred, weights, dtype=float))
        return np.hstack(parts)

    def refit(self, columns: Floats) -> Floats:
        """The test rows' scores from a new evaluator on these columns alone."""
        return _scores(columns, self.labels, self.train, self.protocol)[self.rows]


def cross_validate(
    sample: LabelledActivations, protocol: ProtocolName, advance: Advance = unwatched
) -> list[FoldFit]:
    """The 15 cells."""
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
    """A cell for each row of `train` and `test`."""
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
            sparse_scores=_scores(
                columns[selected.searchsorted(selection.features)].T, labels, train[i], protocol
            ),
        )
        for i, selection in enumerate(selections)
    ]


def stable_set(selections: Sequence[Selection]) -> list[int]:
    votes = np.bincount(np.concatenate([selection.features for selection in selections]))
    return np.flatnonzero(votes / len(selections) >= STABLE_SHARE).tolist()


def cell_mean(values: ArrayLike, resolution: float = 0.0) -> Estimate:
    """Of a value for each cell."""
    return cv_mean(values, splits.N_FOLDS, resolution=resolution)


def cell_ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    return cv_ratio(numerators, denominators, splits.N_FOLDS)


def kept_above_chance(accuracies: Floats, full: Floats) -> Estimate:
    return cell_ratio(accuracies - CHANCE, full - CHANCE)


def _scores(columns: Floats, labels: Bools, train: Ints, protocol: ProtocolName) -> Floats:
    return np.asarray(
        EVALUATORS[protocol](StandardisedMatrix.of(columns, train[None]), labels).scores[0]
    )
