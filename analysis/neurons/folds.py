"""How much accuracy gains from folds by row, which leak a source's texts into the test set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pytest_claims.analysis.arrays import Bools, Floats
from pytest_claims.analysis.intervals import TAIL, Estimate, clustered_mean, widened
from pytest_claims.analysis.neurons import splits
from pytest_claims.analysis.neurons.cells import EVALUATORS, FoldFit, LabelledActivations
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix


@dataclass(frozen=True)
class Folds:
    """Accuracy under folds by row and by source, and the first minus the second.

    `crossing` is the fraction of test rows whose source is also in training, under folds by row.
    """

    by_row: float
    by_source: float
    gain: Estimate
    crossing: float


def compare(sample: LabelledActivations, cells: Sequence[FoldFit]) -> Folds:
    """Compare `cells` with the other kind of folds, on the same rows and evaluator."""
    protocol, labels, sources = cells[0].protocol, sample.labels, sample.sources
    by_row, by_source = splits.held_out_by_row(labels, sample.domains), sample.held_out()
    other = by_source if protocol == "authors" else by_row
    scores = [
        EVALUATORS[protocol](StandardisedMatrix.of(sample.X, ~other), labels).scores,
        np.array([cell.scores for cell in cells]),
    ]
    source_scores, row_scores = scores if protocol == "authors" else scores[::-1]

    def correct(scores: Floats, test: Bools) -> Floats:
        """Mark the rows that are classified correctly when held out: (n_seeds, n_rows)."""
        hits = ((scores > 0) == labels) & test
        return np.asarray(hits.reshape(-1, splits.N_FOLDS, len(labels)).sum(axis=1), dtype=float)

    row, source = correct(row_scores, by_row), correct(source_scores, by_source)
    crossing = np.mean([np.isin(sources[test], sources[~test]).mean() for test in by_row])
    paired = clustered_mean((row - source).mean(axis=0), sources)
    # Rows of a fold share a probe, so their errors are not independent. Seeds show by how much.
    variance = sum(side.mean(axis=1).var(ddof=1) / len(side) for side in (row, source))
    gain = widened(paired, ndtri(1 - TAIL) * math.sqrt(variance))
    return Folds(float(row.mean()), float(source.mean()), gain, float(crossing))
