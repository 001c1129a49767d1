"""Neurons ranked by their own AUC, as a rival selection (Table 7) and as a patching control."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from pytest_claims.analysis.arrays import Bools, Floats, Ints
from pytest_claims.analysis.neurons import ablation, overlap, patching
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations
from pytest_claims.analysis.neurons.patching import Patcher, Patching

LEAST_STRENGTH = 0.2  # an AUC over 0.7 or under 0.3
ALPHA = 0.001

_BLOCK = 1024  # columns whose counters fit in the processor's cache


@dataclass(frozen=True)
class Univariate:
    """The AUC rule's set in each cell, and patching against unselected neurons of similar AUC.

    Strength is an AUC's distance from 0.5. It is the mean over the selection or over its matches.
    """

    n_selected: Floats
    jaccard_with_l1: Floats
    drop: Floats
    complement_drop: Floats
    matched: Patching
    selected_strength: float
    matched_strength: float


def aucs(X: Floats, labels: Bools, train: Bools) -> Floats:
    """Compute each column's AUC on each training set, from one sort: (n_fits, n_columns)."""
    positive, negative = ((train & side).T.astype(np.int32) for side in (labels, ~labels))
    sides = np.stack([positive, negative], axis=1)
    net_wins = [
        _net_wins(X[:, start : start + _BLOCK], sides) for start in range(0, X.shape[1], _BLOCK)
    ]
    n_pairs = positive.sum(axis=0) * negative.sum(axis=0)
    return np.asarray(0.5 + np.concatenate(net_wins) / (2 * n_pairs)).T


def _net_wins(X: Floats, sides: Ints) -> Ints:
    """Count the pairs in which the positive row is larger, minus those in which it is smaller."""
    columns = np.ascontiguousarray(X.T)
    order = columns.argsort(axis=1)
    rises = np.diff(np.take_along_axis(columns, order, axis=1), axis=1, append=np.inf).T > 0
    seen, below, wins = np.zeros((3, len(columns), *sides.shape[1:]), dtype=np.int32)
    for rows, rising in zip(order.T.copy(), rises.copy(), strict=True):
        here = sides[rows]
        wins += here * below[:, ::-1]
        seen += here
        tied = np.flatnonzero(~rising)
        held = below[tied]
        below[:] = seen
        below[tied] = held
    return np.asarray(wins[:, 0] - wins[:, 1])


def auc_selection(auc: Floats, n_positive: int, n_negative: int) -> Ints:
    """Select the strong columns that pass a Bonferroni-corrected Mann-Whitney test.

    The variance is that without ties, which can only make the test stricter.
    """
    n_pairs, strength = n_positive * n_negative, np.abs(auc - 0.5)
    z = (strength * n_pairs - 0.5) / np.sqrt(n_pairs * (n_positive + n_negative + 1) / 12)
    return np.flatnonzero((2 * ndtr(-z) < ALPHA / len(auc)) & (strength > LEAST_STRENGTH))


def matches(strength: Floats, selected: Ints) -> Ints:
    """Match each selected column with a distinct unselected one of similar strength."""
    from scipy.optimize import linear_sum_assignment

    others = np.setdiff1d(np.arange(len(strength)), selected)
    _, chosen = linear_sum_assignment((strength[selected, None] - strength[others]) ** 2)
    return np.asarray(others[chosen])


def compare(sample: LabelledActivations, cells: Sequence[FoldFit]) -> Univariate:
    """Compare each cell's L1 selection with the AUC rule's, and with AUC-matched controls."""
    X, train = sample.X, np.array([cell.train > 0 for cell in cells])
    rival, controls, strengths = [], [], []
    for cell, rows, auc in zip(cells, train, aucs(X, sample.labels, train), strict=True):
        selected, strength = cell.selection.features, np.abs(auc - 0.5)
        chosen = auc_selection(auc, (rows & sample.labels).sum(), (rows & ~sample.labels).sum())
        drops = ablation.drop(X, cell, chosen[None]), ablation.complement_drop(X, cell, chosen)
        rival.append((len(chosen), overlap.jaccards([chosen], [selected]).item(), *drops))
        controls.append(matches(strength, selected)[None])
        strengths.append((strength[selected], strength[controls[-1][0]]))
    n_selected, jaccard, drop, complement_drop = np.transpose(rival)
    of_selected, of_matched = (np.concatenate(side) for side in zip(*strengths, strict=True))
    return Univariate(
        n_selected,
        jaccard,
        drop,
        complement_drop,
        patching.compare(sample, [Patcher(sample, cell) for cell in cells], controls),
        *(float(side.mean()) if len(side) else np.nan for side in (of_selected, of_matched)),
    )
