"""Point estimates with 90% confidence intervals, and permutation tests.

Each end of an interval is a one-sided test at 5%. Where the data are too few for an interval, its
ends are infinite.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from pytest_claims.analysis.arrays import Floats

TAIL = 0.05
FEWEST_RESAMPLES = 19  # with fewer, the 5th percentile lies below the smallest of them
FEWEST_EVENTS = 5  # zeros, and as many ones, for an interval that is based on their variance
FEWEST_GROUPINGS = 20  # with fewer, even the most extreme one has a chance of over 5%

# An estimate does not record its degrees of freedom, so `least` assumes only five units.
_MIN_DF = 4


@dataclass(frozen=True)
class Estimate:
    """A point estimate, with the ends of its 90% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class PermutationTest(Estimate):
    """An observed statistic, with its one-sided p-values under shuffling.

    `p_greater` is the chance of a shuffle at least as high, and `p_less` of one at least as low.
    `low` and `high` are the value minus the shuffles' 95th and 5th percentiles. They are not an
    interval for the effect's size, so reports show the p-value instead.
    """

    p_greater: float
    p_less: float
    n_shuffles: int


def unbounded(value: float) -> Estimate:
    """Make an estimate with an infinite interval, for a value from too little data."""
    return Estimate(value, -math.inf, math.inf)


def cv_mean(cells: ArrayLike, n_folds: int, *, resolution: float = 0.0) -> Estimate:
    """Estimate the mean of a score over the cells of a repeated cross-validation.

    A cell is one fold of one repetition. Cells share training rows, so their variance is inflated
    by the correction of Nadeau and Bengio (2003).

    Parameters
    ----------
    cells : array-like of shape (n_cells,)
        The score in each cell.
    n_folds : int
        The number of folds in one repetition of the cross-validation.
    resolution : float, default=0.0
        The smallest half-width of the interval. Cells that agree exactly do not make a rate
        certain.

    Returns
    -------
    Estimate
        The mean and its 90% interval, which is unbounded for a single cell.
    """
    values = np.asarray(cells, dtype=float)
    mean = float(values.mean())
    if len(values) == 1:
        return unbounded(mean)
    half_width = max(math.sqrt(_inflation(len(values), n_folds) * values.var(ddof=1)), resolution)
    return Estimate(mean, mean - half_width, mean + half_width)


def half_mean(values: ArrayLike) -> Estimate:
    """Estimate the mean of a statistic over random halves of the data, as in 2-fold CV."""
    return cv_mean(values, n_folds=2)


def cv_ratio(numerators: ArrayLike, denominators: ArrayLike, n_folds: int) -> Estimate:
    """Estimate the ratio of two mean scores over the same cross-validation cells.

    The interval is Fieller's, with the correction of `cv_mean` for shared training rows.

    Parameters
    ----------
    numerators, denominators : array-like of shape (n_cells,)
        The two scores in each cell, in the same order.
    n_folds : int
        The number of folds in one repetition of the cross-validation.

    Returns
    -------
    Estimate
        The ratio of the means and its 90% interval, which is unbounded for a single cell or if
        the denominator cannot be told from zero.
    """
    cells = np.array([numerators, denominators], dtype=float)
    numerator, denominator = cells.mean(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = float(numerator / denominator)
    if cells.shape[1] == 1:
        return unbounded(ratio)
    cov = np.cov(cells) * _inflation(cells.shape[1], n_folds)
    a, b, c = (
        denominator**2 - cov[1, 1],
        numerator * denominator - cov[0, 1],
        numerator**2 - cov[0, 0],
    )
    if not a > 0:
        return unbounded(ratio)
    root = math.sqrt(max(b * b - a * c, 0))
    return Estimate(ratio, float((b - root) / a), float((b + root) / a))


def from_resamples(replicates: ArrayLike) -> Estimate:
    """Summarise bootstrap replicates by their mean and percentile interval.

    Parameters
    ----------
    replicates : array-like of shape (n_resamples,)
        The statistic on each resample of the data.

    Returns
    -------
    Estimate
        The mean of the replicates, which need not equal the statistic on the original data, and
        their 5th and 95th percentiles. With fewer than 19 replicates the interval is unbounded.
    """
    values = np.asarray(replicates, dtype=float)
    if len(values) < FEWEST_RESAMPLES:
        return unbounded(float(values.mean()))
    low, high = np.quantile(values, [TAIL, 1 - TAIL], method="weibull")
    return Estimate(float(values.mean()), float(low), float(high))


def around(observed: float, replicates: ArrayLike) -> Estimate:
    """Shift the bootstrap's percentile interval so that the replicates' mean is at `observed`.

    This suits a statistic that resampling biases.
    """
    percentiles = from_resamples(replicates)
    shift = observed - percentiles.value
    return Estimate(observed, percentiles.low + shift, percentiles.high + shift)


def from_permutations(observed: float, null: ArrayLike) -> PermutationTest:
    """Test a statistic against its values on shuffled data.

    Parameters
    ----------
    observed : float
        The statistic on the real data.
    null : array-like of shape (n_shuffles,)
        The statistic on each shuffle. A tie or a NaN counts as at least as extreme.

    Returns
    -------
    PermutationTest
        The observed value and both one-sided p-values, each (1 + k) / (1 + n_shuffles) when k
        shuffles are at least as extreme.
    """
    values = np.asarray(null, dtype=float)
    percentiles, tie = from_resamples(values), 1e-12 * np.abs(np.nan_to_num(values)).max(initial=0)
    # Written so that a shuffle on which the statistic is undefined counts against it too.
    as_extreme = ~(values < observed - tie), ~(values > observed + tie)
    p_greater, p_less = (float((1 + hits.sum()) / (1 + len(values))) for hits in as_extreme)
    ends = observed - percentiles.high, observed - percentiles.low
    return PermutationTest(observed, *ends, p_greater, p_less, len(values))


def from_jackknife(observed: float, left_out: ArrayLike) -> Estimate:
    """Put a jackknife interval, with Student's t, around a statistic.

    `left_out` holds its value with each independent unit left out in turn.
    """
    values = np.asarray(left_out, dtype=float)
    if len(values) < 2 or not np.isfinite(values).all():
        return unbounded(observed)
    half_width = float(
        stdtrit(len(values) - 1, 1 - TAIL) * math.sqrt((len(values) - 1) * values.var())
    )
    return Estimate(observed, observed - half_width, observed + half_width)


def clustered_mean(values: ArrayLike, clusters: ArrayLike) -> Estimate:
    """Estimate the mean of values that are independent only between clusters.

    The interval is a jackknife over clusters. For binary values with fewer than five zeros or five
    ones it is that of `proportion`, with a cluster as one trial.

    Parameters
    ----------
    values : array-like of shape (n_values,)
        The measurements, which all have the same weight.
    clusters : array-like of shape (n_values,)
        The cluster of each value, such as the document that it comes from.

    Returns
    -------
    Estimate
        The mean and its 90% interval, which is unbounded for a single cluster.
    """
    _, cluster_index = np.unique(clusters, return_inverse=True)
    sums, sizes = (
        np.bincount(cluster_index, np.asarray(values, dtype=float)),
        np.bincount(cluster_index),
    )
    if len(sums) < 2:
        return unbounded(float(sums.sum() / sizes.sum()))
    left_out = (sums.sum() - sums) / (sizes.sum() - sizes)
    estimate = from_jackknife(float(sums.sum() / sizes.sum()), left_out)
    n_events = min(sums.sum(), sizes.sum() - sums.sum())
    if n_events < FEWEST_EVENTS and np.isin(values, (0, 1)).all():
        # So few events understate the variance. The exact interval takes a cluster as one trial.
        exact = proportion(np.full(len(sums), estimate.value))
        return Estimate(estimate.value, exact.low, exact.high)
    return estimate


def widened(estimate: Estimate, half_width: float) -> Estimate:
    """Widen a symmetric interval by an independent error, adding half-widths in quadrature."""
    total = math.hypot(estimate.high - estimate.value, half_width)
    return Estimate(estimate.value, estimate.value - total, estimate.value + total)


def proportion(hits: ArrayLike) -> Estimate:
    """Estimate a proportion, with Clopper and Pearson's exact interval.

    Each end errs at most 5% of the time at any sample size. Wilson's narrower interval does so only
    on average: with five trials and a true proportion of 4%, its lower end is too high 18% of the
    time.

    Parameters
    ----------
    hits : array-like of shape (n_trials,)
        The outcome of each independent trial: a boolean, or a fraction from 0 to 1.

    Returns
    -------
    Estimate
        The proportion and its 90% interval. Without trials it is NaN and unbounded.
    """
    values = np.asarray(hits, dtype=float)
    if not len(values):
        return unbounded(math.nan)
    share = float(values.mean())
    n_hits, n_misses = share * len(values), (1 - share) * len(values)
    low = betaincinv(n_hits, n_misses + 1, TAIL) if n_hits else 0
    high = betaincinv(n_hits + 1, n_misses, 1 - TAIL) if n_misses else 1
    return Estimate(share, float(low), float(high))


def proportion_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Estimate one proportion minus an independent one, combining intervals as Newcombe does."""
    a, b = proportion(first), proportion(second)
    difference = a.value - b.value
    down, up = (
        math.hypot(a.value - a.low, b.high - b.value),
        math.hypot(a.high - a.value, b.value - b.low),
    )
    return Estimate(difference, difference - down, difference + up)


def unit_mean(values: ArrayLike) -> Estimate:
    """Estimate the mean over independent units, with Student's t interval.

    Parameters
    ----------
    values : array-like of shape (n_units,)
        One value for each unit, such as a model or a text generator. Binary values with fewer
        than five zeros or five ones get the interval of `proportion`.

    Returns
    -------
    Estimate
        The mean and its 90% interval, which is unbounded for a single unit.
    """
    return clustered_mean(values, np.arange(np.size(values)))


def group_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """Estimate the difference between the means of two groups of independent units.

    With few units neither Student's nor Welch's interval is safe alone, so this takes the wider.

    Parameters
    ----------
    first : array-like of shape (n_first,)
        One value for each unit of the first group.
    second : array-like of shape (n_second,)
        One value for each unit of the second group.

    Returns
    -------
    Estimate
        The first mean minus the second, and its 90% interval. That is unbounded if a group has
        one unit, or if the units can be split into groups of these sizes in fewer than 20 ways.
    """
    groups = [np.asarray(group, dtype=float) for group in (first, second)]
    difference, sizes = float(groups[0].mean() - groups[1].mean()), np.array([*map(len, groups)])
    if sizes.min() < 2 or math.comb(sizes.sum(), sizes[0]) < FEWEST_GROUPINGS:
        return unbounded(difference)
    squared_errors = np.array([group.var(ddof=1) for group in groups]) / sizes
    half_width = _pooled_half_width(groups) * math.sqrt((1 / sizes).sum())
    if squared_errors.any():
        df = squared_errors.sum() ** 2 / (squared_errors**2 / (sizes - 1)).sum()
        half_width = max(half_width, float(stdtrit(df, 1 - TAIL) * math.sqrt(squared_errors.sum())))
    return Estimate(difference, difference - half_width, difference + half_width)


def group_mean(group: ArrayLike, others: ArrayLike) -> Estimate:
    """Estimate a group's mean from its own variance, or that pooled with `others` if wider.

    Two units that agree by luck would otherwise give a narrow interval.
    """
    alone, groups = unit_mean(group), [np.asarray(g, dtype=float) for g in (group, others)]
    if len(groups[0]) < 2:
        return alone
    half_width = max(
        alone.high - alone.value, _pooled_half_width(groups) / math.sqrt(len(groups[0]))
    )
    return Estimate(alone.value, alone.value - half_width, alone.value + half_width)


def least(estimates: Sequence[Estimate]) -> Estimate:
    """Estimate the minimum of several quantities, such as the leads over several rivals.

    It is above a level only if all are, which needs no correction. It is below if any is, so the
    upper ends are widened by Bonferroni's correction, which holds for estimates from five units on.
    """
    value, low, high = np.transpose([(e.value, e.low, e.high) for e in estimates])
    widening = stdtrit(_MIN_DF, 1 - TAIL / len(estimates)) / stdtrit(_MIN_DF, 1 - TAIL)
    ends = low.min(), (value + widening * (high - value)).min()
    return Estimate(float(value.min()), *map(float, ends))


def _pooled_half_width(groups: Sequence[Floats]) -> float:
    """Multiply Student's t quantile by the pooled standard deviation within the groups."""
    df = sum(len(group) - 1 for group in groups)
    squares = sum(len(group) * group.var() for group in groups)
    return float(stdtrit(df, 1 - TAIL) * math.sqrt(squares / df))


def _inflation(n_cells: int, n_folds: int) -> float:
    """Compute the interval's squared half-width per unit of variance between cells."""
    return float(stdtrit(n_cells - 1, 1 - TAIL) ** 2 * (1 / n_cells + 1 / (n_folds - 1)))
