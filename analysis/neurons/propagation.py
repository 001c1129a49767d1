"""Patching inside the forward pass, where an edit of one layer reaches those after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Advance, Floats, Ints, unwatched
from pytest_claims.analysis.intervals import Estimate, clustered_mean
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations
from pytest_claims.analysis.neurons.patching import SEED, Patcher
from pytest_claims.analysis.neurons.splits import N_FOLDS

N_TARGETS = 200

# Activations of these rows when the encoder runs with these edits, both (n_rows, n_layers, width).
Rerun = Callable[[Ints, Floats], Floats]


@dataclass(frozen=True)
class Outcome:
    """Shifts are in log-odds towards the donor's class, and flips are net shares of the targets."""

    selected_shift: float
    random_shift: float
    excess_shift: Estimate
    selected_flips: float
    random_flips: float


@dataclass(frozen=True)
class Propagation:
    """The same edits of the same texts, made in the encoder and at the probe's input only."""

    n_targets: int
    in_encoder: Outcome
    at_probe: Outcome


def patch(
    sample: LabelledActivations,
    cells: Sequence[FoldFit],
    rerun: Rerun,
    advance: Advance = unwatched,
) -> Propagation:
    """Human test texts of the first five cells get a machine text's values.

    Each target has a control of its own: as many random neurons as are selected, in each layer.
    """
    rng, found = np.random.default_rng(SEED), []
    for cell in cells[:N_FOLDS]:
        patcher = Patcher(sample, cell)
        chosen = rng.permutation(len(patcher.targets))[: N_TARGETS // N_FOLDS]
        targets, donors = cell.rows[patcher.targets[chosen]], cell.rows[patcher.donors[0, chosen]]
        own, given = (sample.X[r].reshape(len(r), sample.n_layers, -1) for r in (targets, donors))
        selected = np.zeros(own.shape, dtype=bool)
        selected.reshape(len(own), -1)[:, cell.selection.features] = True
        masks = selected, rng.permuted(selected, axis=2)
        edited = [
            [rerun(targets, np.where(mask, given, np.nan)) for mask in masks],
            [np.where(mask, given, own) for mask in masks],
        ]
        shifts = (np.array(edited) - own).reshape(2, 2, len(own), -1) @ cell.weights
        found.append((shifts, cell.scores[targets], sample.sources[targets]))
        advance(1 / N_FOLDS)
    shifts, before, sources = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))

    def outcome(both: Floats) -> Outcome:
        flips = (before + both > 0).mean(axis=1) - (before > 0).mean()
        excess = clustered_mean(both[0] - both[1], sources)
        return Outcome(float(both[0].mean()), float(both[1].mean()), excess, *flips.tolist())

    return Propagation(len(before), outcome(shifts[0]), outcome(shifts[1]))
