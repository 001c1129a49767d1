"""Neurons judged one at a time by their AUC: as a rival selection (Table 7), and as a control."""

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
    """The AUC rule's set in each cell, and patching against unselected neurons of like AUC.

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
    """Each column's AUC on each row of `train`, from one sort: shape (n_fits, n_columns)."""
    positive, negative = ((train & side).T.astype(np.int32) for side in (labels, ~labels))
    sides = np.stack([positive, negative], axis=1)
    leads = [_lead(X[:, start : start + _BLOCK], sides) for start in range(0, X.shape[1], _BLOCK)]
    n_pairs = positive.sum(axis=0) * negative.sum(axis=0)
    return np.asarray(0.5 + np.concatenate(leads) / (2 * n_pairs)).T


def _lead(X: Floats, sides: Ints) -> Ints:
    """Pairs of rows in which the positive one is larger, less those in which the negative is."""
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
    """The strong columns that a Mann-Whitney test with Bonferroni's correction upholds.

    The variance is that without ties, which can only make the test stricter.
    """
    n_pairs, strength = n_positive * n_negative, np.abs(auc - 0.5)
    z = (strength * n_pairs - 0.5) / np.sqrt(n_pairs * (n_positive + n_negative + 1) / 12)
    return np.flatnonzero((2 * ndtr(-z) < ALPHA / len(auc)) & (strength > LEAST_STRENGTH))


def matches(strength: Floats, selected: Ints) -> Ints:
    """For each selected column an unselected one of its own, as near in strength as can be."""
    from scipy.optimize import linear_sum_assignment

    others = np.setdiff1d(np.arange(len(strength)), selected)
    _, chosen = linear_sum_assignment((strength[selected, None] - strength[others]) ** 2)
    return np.asarray(others[chosen])


def compare(sample: LabelledActivations, cells: Sequence[FoldFit]) -> Univariate:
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
    own, theirs = (np.concatenate(side) for side in zip(*strengths, strict=True))
    return Univariate(
        n_selected,
        jaccard,
        drop,
        complement_drop,
        patching.compare(sample, [Patcher(sample, cell) for cell in cells], controls),
        *(float(side.mean()) if len(side) else np.nan for side in (own, theirs)),
    )
