"""Mean ablation (paper §5.2): accuracy lost when neurons are held at their training mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations
from pytest_claims.analysis.neurons.patching import SWEEP, random_sets


@dataclass(frozen=True)
class Ablation:
    """The drop in accuracy in each cell, for three choices of what to ablate.

    `selected` ablates the top k neurons, `random` as many random ones, and `complement` all but the
    top k.
    """

    selected: Floats
    random: Floats
    complement: Floats


def drop(X: Floats, cell: FoldFit, sets: Ints) -> float:
    """Compute the accuracy lost by ablating a set, averaged over the rows of `sets`."""
    scores = cell.scores[cell.rows]
    return cell.accuracy(scores) - cell.accuracy(scores - cell.contributions(X, sets))


def complement_drop(X: Floats, cell: FoldFit, neurons: Ints) -> float:
    """Compute the accuracy lost by ablating all neurons but these.

    What is left of the score can be smaller than its offset, so that every text falls in one class
    however well the neurons separate them. The sound protocol therefore refits the intercept.
    """
    if cell.protocol == "authors":
        # The evaluator is linear, so its score at the training mean is its mean training score.
        intercept = float(np.average(cell.scores, weights=cell.train))
    else:
        train = cell.tested_on(cell.train)
        [scores] = train.contributions(X, neurons[None])
        intercept = _best_intercept(scores, train.shares)
    kept = intercept + cell.contributions(X, neurons[None])
    return cell.accuracy(cell.scores[cell.rows]) - cell.accuracy(kept)


def _best_intercept(scores: Floats, shares: Floats) -> float:
    """Find the intercept that minimises the log-loss.

    Each class has half of the weight in `shares`, so there the mean predicted probability is 0.5.
    """
    from scipy.optimize import brentq

    bound = float(np.abs(scores).max()) + 1
    return float(brentq(lambda intercept: shares @ expit(scores + intercept) - 0.5, -bound, bound))


def sweep(sample: LabelledActivations, cells: Sequence[FoldFit]) -> dict[str, Ablation]:
    """Ablate the top k selected neurons, for each k of the patching sweep."""

    def drops(cell: FoldFit, k: int | None) -> tuple[float, float, float]:
        X, top = sample.X, cell.selection.features[:k]
        random = random_sets(X.shape[1], len(top))
        return drop(X, cell, top[None]), drop(X, cell, random), complement_drop(X, cell, top)

    return {
        name: Ablation(*np.transpose([drops(cell, k) for cell in cells]))
        for name, k in SWEEP.items()
    }
