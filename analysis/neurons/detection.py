"""What the cells of one sample select, and how well they detect (paper §4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Advance, unwatched
from pytest_claims.analysis.neurons import overlap, splits
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations, stable_set
from pytest_claims.analysis.neurons.metrics import Accuracy, Performance
from pytest_claims.analysis.neurons.patching import Patching, patch_selections
from pytest_claims.analysis.solvers.evaluator import evaluate
from pytest_claims.analysis.solvers.selector import each_selection, scaled_C, select
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix


@dataclass(frozen=True)
class Detection:
    n_texts: int
    n_neurons: int
    n_layers: int
    stable_set: list[int]
    n_ever_selected: int
    fold_jaccard: float
    performance: Performance
    patching: Patching

    @property
    def accuracy(self) -> Accuracy:
        return self.performance.accuracy


def detect(sample: LabelledActivations, cells: Sequence[FoldFit]) -> Detection:
    sets = [cell.selection.features.tolist() for cell in cells]
    return Detection(
        n_texts=len(sample.X),
        n_neurons=sample.X.shape[1],
        n_layers=sample.n_layers,
        stable_set=stable_set([cell.selection for cell in cells]),
        n_ever_selected=len(set().union(*sets)),
        fold_jaccard=overlap.mean_between(overlap.jaccards(sets, sets)),
        performance=Performance.of(cells),
        patching=patch_selections(sample, cells),
    )


def stable_sets(
    sample: LabelledActivations, factors: Sequence[float], advance: Advance = unwatched
) -> list[list[int]]:
    """The stable set at each multiple of the usual C."""
    design = StandardisedMatrix.of(sample.X, ~sample.held_out())
    C, found = scaled_C(len(sample.X)), []
    for factor in factors:
        found.append(stable_set(select(design, sample.labels, factor * C)))
        advance(1 / len(factors))
    return found


def select_on_halves(sample: LabelledActivations, advance: Advance = unwatched) -> overlap.Halves:
    """Selections on halves that share no source, unlike cells, which share most of their rows."""
    counts = splits.halves(sample.sources).reshape(-1, len(sample.X)).astype(int)
    C, found = scaled_C(len(sample.X) // 2), []
    for selection in each_selection(StandardisedMatrix.of(sample.X, counts), sample.labels, C):
        found.append(selection.features.tolist())
        advance(1 / len(counts))
    return overlap.Halves(found[0::2], found[1::2], sample.X.shape[1], sample.n_layers)


def on_fixed_sets(
    sample: LabelledActivations, sets: Sequence[Sequence[int]], advance: Advance = unwatched
) -> list[float]:
    """Cross-validated accuracy of an evaluator on each given set of neurons."""
    test, labels, found = sample.held_out(), sample.labels, []
    for neurons in sets:
        scores = evaluate(StandardisedMatrix.of(sample.X[:, neurons], ~test), labels).scores
        right = ((scores > 0) == labels) & test
        recalls = [(right & side).sum(1) / (test & side).sum(1) for side in (labels, ~labels)]
        found.append(float(np.mean(recalls)))
        advance(1 / len(sets))
    return found
