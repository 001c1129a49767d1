"""Which neurons the cells select, and how well they detect machine text (paper §4)."""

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
    """The result of sparse probing on one sample.

    Attributes
    ----------
    n_texts, n_neurons, n_layers : int
        The size of the activations. `n_neurons` counts all layers.
    stable_set : list of int
        The neurons that are selected in at least 80% of the cells.
    n_ever_selected : int
        How many neurons are selected in any cell.
    fold_jaccard : float
        The mean Jaccard index between the selections of two cells.
    performance : Performance
        Each cell's test metrics, which `accuracy` summarises.
    patching : Patching
        The effect of patching each cell's selection, against random neurons.
    """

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
    """Summarise the selections, accuracy and patching of fitted cells."""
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
    """Find the stable set at each of these multiples of the default C."""
    design = StandardisedMatrix.of(sample.X, ~sample.held_out())
    C, sets = scaled_C(len(sample.X)), []
    for factor in factors:
        sets.append(stable_set(select(design, sample.labels, factor * C)))
        advance(1 / len(factors))
    return sets


def select_on_halves(sample: LabelledActivations, advance: Advance = unwatched) -> overlap.Halves:
    """Select neurons on disjoint halves of the sources. Cells would share most rows."""
    counts = splits.halves(sample.sources).reshape(-1, len(sample.X)).astype(int)
    C, sets = scaled_C(len(sample.X) // 2), []
    for selection in each_selection(StandardisedMatrix.of(sample.X, counts), sample.labels, C):
        sets.append(selection.features.tolist())
        advance(1 / len(counts))
    return overlap.Halves(sets[0::2], sets[1::2], sample.X.shape[1], sample.n_layers)


def on_fixed_sets(
    sample: LabelledActivations, sets: Sequence[Sequence[int]], advance: Advance = unwatched
) -> list[float]:
    """Cross-validate the balanced accuracy of an evaluator on each given set of neurons."""
    test, labels, accuracies = sample.held_out(), sample.labels, []
    for neurons in sets:
        scores = evaluate(StandardisedMatrix.of(sample.X[:, neurons], ~test), labels).scores
        correct = ((scores > 0) == labels) & test
        recalls = [(correct & side).sum(1) / (test & side).sum(1) for side in (labels, ~labels)]
        accuracies.append(float(np.mean(recalls)))
        advance(1 / len(sets))
    return accuracies
