"""Flips under patching, broken down by domain (Table 10) and for one text (Appendix L)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_claims.analysis.arrays import Floats
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations, cell_mean, stable_set
from pytest_claims.analysis.neurons.patching import Patcher
from pytest_claims.analysis.neurons.splits import N_FOLDS


@dataclass(frozen=True)
class ByDomain:
    """Flip rates and mean shifts in log-odds, each (n_cells, n_domains).

    Only the domains that have targets in every cell are there.
    """

    domains: list[int]
    rates: Floats
    shifts: Floats


@dataclass(frozen=True)
class Example:
    """A worked example: the first pairing of the first cell, with the stable set patched.

    `before` and `after` are P(machine) for the first target that flips. `rank` is the share of all
    cells' pairings that flip fewer targets, with ties counted half.
    """

    n_flips: int
    n_targets: int
    before: float
    after: float
    rank: float


def spread(values: Floats) -> Estimate:
    """Estimate the highest domain's value minus the lowest's, from (n_cells, n_domains).

    The two domains are chosen on the other folds, so noise alone gives 0 on average.
    """
    folds = values.reshape(-1, N_FOLDS, values.shape[1])
    others = (folds.sum(axis=1, keepdims=True) - folds).reshape(values.shape)
    cells = np.arange(len(values))
    return cell_mean(values[cells, others.argmax(axis=1)] - values[cells, others.argmin(axis=1)])


def variation(rates: Floats) -> float:
    """Compute the coefficient of variation, with the population's standard deviation."""
    return float(rates.std() / rates.mean()) if rates.any() else math.nan


def by_domain(sample: LabelledActivations, cells: Sequence[FoldFit]) -> ByDomain:
    """Patch each cell's selection, and average the effect over each domain's targets."""
    patchers = [Patcher(sample, cell) for cell in cells]
    domains = sorted(set.intersection(*(set(patcher.domains.tolist()) for patcher in patchers)))
    rates, shifts = [], []
    for patcher in patchers:
        flipped = patcher.moves(patcher.neurons[None]) == 1
        rates.append([flipped[..., patcher.domains == domain].mean() for domain in domains])
        shifted = patcher.scores(patcher.neurons[None]) - patcher.before
        shifts.append([shifted[..., patcher.domains == domain].mean() for domain in domains])
    return ByDomain(domains, np.array(rates), np.array(shifts))


def worked_example(sample: LabelledActivations, cells: Sequence[FoldFit]) -> Example:
    stable = np.array([stable_set([cell.selection for cell in cells])], dtype=int)
    patchers = [Patcher(sample, cell) for cell in cells]
    flipped = [patcher.moves(stable)[0] == 1 for patcher in patchers]
    rates = np.concatenate([pairings.mean(axis=1) for pairings in flipped])
    first, drawn = patchers[0], flipped[0][0]
    scores = np.array([first.before, first.scores(stable)[0, 0]])
    before, after = expit(scores[:, drawn.argmax()]) if drawn.any() else (math.nan, math.nan)
    rank = np.mean(np.sign(rates[0] - rates) + 1) / 2
    return Example(int(drawn.sum()), len(drawn), float(before), float(after), float(rank))
