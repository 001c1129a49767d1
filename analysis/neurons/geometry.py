"""The cosine between the difference of class means and the evaluator's weights (Table 9).

As in the released code, both vectors span all raw neurons. `nested` has the variant that Appendix F
describes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Advance, Bools, Floats, unwatched
from pytest_claims.analysis.neurons import splits
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations, fit
from pytest_claims.analysis.solvers.selector import scaled_C


@dataclass(frozen=True)
class Geometry:
    """The two vectors' cosine and norms, and the accuracy, each averaged over the splits."""

    cosine: float
    accuracy: float
    difference_norm: float
    weight_norm: float


def mean_difference(X: Floats, labels: Bools) -> Floats:
    """Subtract the human texts' mean activations from the machine texts'."""
    machine, human = (X.mean(axis=0, dtype=float, where=s[:, None]) for s in (labels, ~labels))
    return np.asarray(machine - human)


def cosine(a: Floats, b: Floats) -> float:
    norms = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / norms) if norms else math.nan


def of_cells(sample: LabelledActivations, cells: Sequence[FoldFit]) -> Geometry:
    difference = mean_difference(sample.X, sample.labels)
    return Geometry(
        cosine=float(np.mean([cosine(difference, cell.weights) for cell in cells])),
        accuracy=float(np.mean([cell.accuracy(cell.scores[cell.rows]) for cell in cells])),
        difference_norm=float(np.linalg.norm(difference)),
        weight_norm=float(np.mean([np.linalg.norm(cell.weights) for cell in cells])),
    )


def as_released(sample: LabelledActivations, advance: Advance = unwatched) -> Geometry:
    """Measure the geometry on the three 80/20 splits that the authors use for this table."""
    test = splits.held_out_once(sample.labels)
    C = scaled_C(len(sample.X))
    return of_cells(sample, fit(sample, ~test, test, C, "authors", advance))
