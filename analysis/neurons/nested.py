"""The stable set itself as a detector (Appendices E and F), which the authors' code never tries.

The stable set of a whole sample has seen every test row. So each cell finds its own by nested
cross-validation, with 15 inner cells of its training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pytest_claims.analysis.arrays import Advance, Floats, Ints, unwatched
from pytest_claims.analysis.neurons import ablation, geometry, splits
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations, stable_set
from pytest_claims.analysis.solvers.selector import each_selection, scaled_C
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix


@dataclass(frozen=True)
class Nested:
    """How well each cell's own stable set detects machine text, with one value per cell.

    `accuracy` is that of a new evaluator on the set, and `gap` its lead over the full evaluator
    with all other neurons ablated. The concept activation vector (CAV) is the difference of the
    class means within the set.
    """

    size: Floats
    accuracy: Floats
    gap: Floats
    cav_accuracy: Floats
    cav_cosine: Floats


def inner_stable_sets(
    sample: LabelledActivations, cells: Sequence[FoldFit], advance: Advance = unwatched
) -> list[Ints]:
    """Find a stable set for each cell from its training rows alone."""
    inner = []
    for cell in cells:
        rows = cell.train > 0
        held_out = splits.held_out(sample.labels[rows], sample.domains[rows], sample.sources[rows])
        inner.append(np.zeros((len(held_out), len(rows)), dtype=bool))
        inner[-1][:, rows] = ~held_out
    C = scaled_C(round(np.mean([cell.train.sum() for cell in cells])))
    selections = each_selection(StandardisedMatrix.of(sample.X, np.vstack(inner)), sample.labels, C)
    sets = []
    for counts in inner:
        sets.append(np.array(stable_set(list(islice(selections, len(counts)))), dtype=int))
        advance(1 / len(cells))
    return sets


def probe(
    sample: LabelledActivations, cells: Sequence[FoldFit], advance: Advance = unwatched
) -> Nested:
    sets = inner_stable_sets(sample, cells, advance)
    measured = [_measure(sample, cell, neurons) for cell, neurons in zip(cells, sets, strict=True)]
    return Nested(*np.transpose(measured))


def _measure(sample: LabelledActivations, cell: FoldFit, neurons: Ints) -> tuple[float, ...]:
    """Compute the fields of `Nested` for one cell."""
    columns, train = sample.X[:, neurons].astype(float), cell.train > 0
    accuracy = cell.accuracy(cell.refit(columns))
    full = cell.accuracy(cell.scores[cell.rows])
    ablated = full - ablation.complement_drop(sample.X, cell, neurons)

    cav = geometry.mean_difference(columns[train], sample.labels[train])
    l1_weights = np.zeros(sample.X.shape[1])
    l1_weights[cell.selection.features] = cell.selection.weights
    cosine = geometry.cosine(cav, l1_weights[neurons] / columns[train].std(axis=0))
    projected = cell.accuracy(cell.refit(columns @ cav[:, None]))
    return len(neurons), accuracy, accuracy - ablated, projected, cosine
