"""Mean ablation (paper §5.2): accuracy lost when neurons are held at their training mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.neurons.cells import Cell, Sample
from pytest_claims.analysis.neurons.patching import SWEEP, random_sets


@dataclass(frozen=True)
class Ablation:
    """The drop in each cell. `complement` ablates all but the top k, and leaves those."""

    selected: Floats
    random: Floats
    complement: Floats


def drop(X: Floats, cell: Cell, sets: Ints) -> float:
    """The mean over the rows of `sets`."""
    scores = cell.scores[cell.rows]
    return cell.accuracy(scores) - cell.accuracy(scores - cell.contributions(X, sets))


def complement_drop(X: Floats, cell: Cell, neurons: Ints) -> float:
    # The evaluator is linear, so its score at the training mean is its mean training score.
    kept = np.average(cell.scores, weights=cell.train) + cell.contributions(X, neurons[None])
    return cell.accuracy(cell.scores[cell.rows]) - cell.accuracy(kept)


def sweep(sample: Sample, cells: Sequence[Cell]) -> dict[str, Ablation]:
    def drops(cell: Cell, k: int | None) -> tuple[float, float, float]:
        X, top = sample.X, cell.selection.features[:k]
        random = random_sets(X.shape[1], len(top))
        return drop(X, cell, top[None]), drop(X, cell, random), complement_drop(X, cell, top)

    return {
        name: Ablation(*np.transpose([drops(cell, k) for cell in cells]))
        for name, k in SWEEP.items()
    }
