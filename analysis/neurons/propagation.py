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

# Runs the encoder on these rows with these edits, and returns its activations. Both arrays are
# (n_rows, n_layers, width), and NaN in the edits leaves a neuron as it is.
Rerun = Callable[[Ints, Floats], Floats]


@dataclass(frozen=True)
class PatchEffect:
    """The effect of patching the selected neurons, and as many random ones.

    Shifts are in log-odds towards the donor's class. Flips are net fractions of the targets.
    """

    selected_shift: float
    random_shift: float
    excess_shift: Estimate
    selected_flips: float
    random_flips: float


@dataclass(frozen=True)
class Propagation:
    """The effects of the same patches, made inside the encoder and at the probe's input only."""

    n_targets: int
    in_encoder: PatchEffect
    at_probe: PatchEffect


def patch(
    sample: LabelledActivations,
    cells: Sequence[FoldFit],
    rerun: Rerun,
    advance: Advance = unwatched,
) -> Propagation:
    """Patch a machine text's values into human test texts of the first five cells.

    Each target has a control of its own: as many random neurons as are selected, in each layer.
    """
    rng, per_cell = np.random.default_rng(SEED), []
    for cell in cells[:N_FOLDS]:
        patcher = Patcher(sample, cell)
        chosen = rng.permutation(len(patcher.targets))[: N_TARGETS // N_FOLDS]
        targets, donors = cell.rows[patcher.targets[chosen]], cell.rows[patcher.donors[0, chosen]]
        original, donated = (
            sample.X[r].reshape(len(r), sample.n_layers, -1) for r in (targets, donors)
        )
        selected = np.zeros(original.shape, dtype=bool)
        selected.reshape(len(original), -1)[:, cell.selection.features] = True
        masks = selected, rng.permuted(selected, axis=2)
        edited = [
            [rerun(targets, np.where(mask, donated, np.nan)) for mask in masks],
            [np.where(mask, donated, original) for mask in masks],
        ]
        shifts = (np.array(edited) - original).reshape(2, 2, len(original), -1) @ cell.weights
        per_cell.append((shifts, cell.scores[targets], sample.sources[targets]))
        advance(1 / N_FOLDS)
    shifts, before, sources = (
        np.concatenate(part, axis=-1) for part in zip(*per_cell, strict=True)
    )

    def effect(both: Floats) -> PatchEffect:
        flips = (before + both > 0).mean(axis=1) - (before > 0).mean()
        excess = clustered_mean(both[0] - both[1], sources)
        return PatchEffect(float(both[0].mean()), float(both[1].mean()), excess, *flips.tolist())

    return Propagation(len(before), effect(shifts[0]), effect(shifts[1]))
