"""Estimates with 90% intervals. Each end is a one-sided test at 5%."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

TAIL = 0.05


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def cv_mean(cells: ArrayLike, n_folds: int, *, resolution: float = 0.0) -> Estimate:
    """The mean over cross-validation cells, corrected for their overlap (Nadeau and Bengio, 2003).

    Cells that agree exactly do not make a rate certain, so the interval reaches at least
    `resolution` to each side.
    """
    values = np.asarray(cells, dtype=float)
    mean = float(values.mean())
    if len(values) == 1:
        return Estimate(mean, -math.inf, math.inf)
    reach = max(math.sqrt(_inflation(len(values), n_folds) * values.var(ddof=1)), resolution)
    return Estimate(mean, mean - reach, mean + reach)


def half_mean(values: ArrayLike) -> Estimate:
    """The mean over random halves of the data, or over halvings."""
    return cv_mean(values, n_folds=2)


def cv_ratio(numerators: ArrayLike, denominators: ArrayLike, n_folds: int) -> Estimate:
    """The ratio of two means over the same cells, with Fieller's interval.

    The interval is unbounded when the denominator cannot be told from zero.
    """
    cells = np.array([numerators, denominators], dtype=float)
    top, bottom = cells.mean(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = float(top / bottom)
    if cells.shape[1] == 1:
        return Estimate(ratio, -math.inf, math.inf)
    spread = np.cov(cells) * _inflation(cells.shape[1], n_folds)
    a, b, c = bottom**2 - spread[1, 1], top * bottom - spread[0, 1], top**2 - spread[0, 0]
    if not a > 0:
        return Estimate(ratio, -math.inf, math.inf)
    root = math.sqrt(max(b * b - a * c, 0))
    return Estimate(ratio, float((b - root) / a), float((b + root) / a))


def from_resamples(replicates: ArrayLike) -> Estimate:
    """The mean of bootstrap replicates, with their percentile interval."""
    values = np.asarray(replicates, dtype=float)
    low, high = np.quantile(values, [TAIL, 1 - TAIL], method="weibull")
    return Estimate(float(values.mean()), float(low), float(high))


def around(observed: float, replicates: ArrayLike) -> Estimate:
    """The spread of bootstrap replicates, for a statistic that resampling biases."""
    spread = from_resamples(replicates)
    shift = observed - spread.value
    return Estimate(observed, spread.low + shift, spread.high + shift)


def from_permutations(observed: float, null: ArrayLike) -> Estimate:
    """The shifts of the null distribution that a permutation test would not reject."""
    spread = from_resamples(null)
    return Estimate(observed, observed - spread.high, observed - spread.low)


def from_jackknife(observed: float, left_out: ArrayLike) -> Estimate:
    """From the statistic's values with each of several independent units left out in turn."""
    values = np.asarray(left_out, dtype=float)
    reach = float(stdtrit(len(values) - 1, 1 - TAIL) * math.sqrt((len(values) - 1) * values.var()))
    return Estimate(observed, observed - reach, observed + reach)


def clustered_mean(values: ArrayLike, clusters: ArrayLike) -> Estimate:
    """The mean of values that are independent only between clusters, such as sources."""
    _, owner = np.unique(clusters, return_inverse=True)
    sums, sizes = np.bincount(owner, np.asarray(values, dtype=float)), np.bincount(owner)
    left_out = (sums.sum() - sums) / (sizes.sum() - sizes)
    return from_jackknife(float(sums.sum() / sizes.sum()), left_out)


def widened(found: Estimate, reach: float) -> Estimate:
    """A symmetric interval, with an independent error of this half-width added."""
    total = math.hypot(found.high - found.value, reach)
    return Estimate(found.value, found.value - total, found.value + total)


def proportion(hits: ArrayLike) -> Estimate:
    """Wilson's interval, which stays wide at 0 and 1. A row is one trial, and may be a share."""
    values = np.asarray(hits, dtype=float)
    share, pull = float(values.mean()), float(ndtri(1 - TAIL) ** 2 / len(values))
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return Estimate(share, *((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1)))


def _inflation(n_cells: int, n_folds: int) -> float:
    """The squared half-width of the interval, per unit of variance between cells."""
    return float(stdtrit(n_cells - 1, 1 - TAIL) ** 2 * (1 / n_cells + 1 / (n_folds - 1)))
