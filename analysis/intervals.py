"""Estimates with 90% intervals. Each end is a one-sided test at 5%."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

from pytest_claims.analysis.arrays import Floats

TAIL = 0.05
FEWEST_RESAMPLES = 19  # with fewer, the 5th percentile lies beyond the least of them
FEWEST_EVENTS = 5  # of zeros and ones, for an interval that rests on their spread
FEWEST_GROUPINGS = 20  # with fewer, even the most extreme one has a chance of over 5%

_LEAST_FREEDOM = 4  # an estimate does not say how many units it is from, so `least` allows for five


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class PermutationTest(Estimate):
    """An observed statistic, and how often shuffles reach it from below and from above.

    `low` and `high` are the value less the shuffles' 95th and 5th percentiles. They are no interval
    for the effect's size, and reports show the p-value in their place.
    """

    p_greater: float
    p_less: float
    n_shuffles: int


def unbounded(value: float) -> Estimate:
    """A value from too little data for any interval."""
    return Estimate(value, -math.inf, math.inf)


def cv_mean(cells: ArrayLike, n_folds: int, *, resolution: float = 0.0) -> Estimate:
    """The mean over cross-validation cells, corrected for their overlap (Nadeau and Bengio, 2003).

    Cells that agree exactly do not make a rate certain, so the interval reaches at least
    `resolution` to each side.
    """
    values = np.asarray(cells, dtype=float)
    mean = float(values.mean())
    if len(values) == 1:
        return unbounded(mean)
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
        return unbounded(ratio)
    spread = np.cov(cells) * _inflation(cells.shape[1], n_folds)
    a, b, c = bottom**2 - spread[1, 1], top * bottom - spread[0, 1], top**2 - spread[0, 0]
    if not a > 0:
        return unbounded(ratio)
    root = math.sqrt(max(b * b - a * c, 0))
    return Estimate(ratio, float((b - root) / a), float((b + root) / a))


def from_resamples(replicates: ArrayLike) -> Estimate:
    """The mean of bootstrap replicates, with their percentile interval."""
    values = np.asarray(replicates, dtype=float)
    if len(values) < FEWEST_RESAMPLES:
        return unbounded(float(values.mean()))
    low, high = np.quantile(values, [TAIL, 1 - TAIL], method="weibull")
    return Estimate(float(values.mean()), float(low), float(high))


def around(observed: float, replicates: ArrayLike) -> Estimate:
    """The spread of bootstrap replicates, for a statistic that resampling biases."""
    spread = from_resamples(replicates)
    shift = observed - spread.value
    return Estimate(observed, spread.low + shift, spread.high + shift)


def from_permutations(observed: float, null: ArrayLike) -> PermutationTest:
    """A permutation test of a statistic against its values on shuffled data. Ties count against."""
    values = np.asarray(null, dtype=float)
    spread, tie = from_resamples(values), 1e-12 * np.abs(np.nan_to_num(values)).max(initial=0)
    # Written so that a shuffle on which the statistic is undefined counts against it too.
    reaching = ~(values < observed - tie), ~(values > observed + tie)
    p_greater, p_less = (float((1 + hits.sum()) / (1 + len(values))) for hits in reaching)
    ends = observed - spread.high, observed - spread.low
    return PermutationTest(observed, *ends, p_greater, p_less, len(values))


def from_jackknife(observed: float, left_out: ArrayLike) -> Estimate:
    """From the statistic's values with each of several independent units left out in turn."""
    values = np.asarray(left_out, dtype=float)
    if len(values) < 2 or not np.isfinite(values).all():
        return unbounded(observed)
    reach = float(stdtrit(len(values) - 1, 1 - TAIL) * math.sqrt((len(values) - 1) * values.var()))
    return Estimate(observed, observed - reach, observed + reach)


def clustered_mean(values: ArrayLike, clusters: ArrayLike) -> Estimate:
    """The mean of values that are independent only between clusters, such as sources."""
    _, owner = np.unique(clusters, return_inverse=True)
    sums, sizes = np.bincount(owner, np.asarray(values, dtype=float)), np.bincount(owner)
    if len(sums) < 2:
        return unbounded(float(sums.sum() / sizes.sum()))
    left_out = (sums.sum() - sums) / (sizes.sum() - sizes)
    found = from_jackknife(float(sums.sum() / sizes.sum()), left_out)
    n_events = min(sums.sum(), sizes.sum() - sums.sum())
    if n_events < FEWEST_EVENTS and np.isin(values, (0, 1)).all():
        # So few events show too little spread. The exact interval takes a cluster as one trial.
        exact = proportion(np.full(len(sums), found.value))
        return Estimate(found.value, exact.low, exact.high)
    return found


def widened(found: Estimate, reach: float) -> Estimate:
    """A symmetric interval, with an independent error of this half-width added."""
    total = math.hypot(found.high - found.value, reach)
    return Estimate(found.value, found.value - total, found.value + total)


def proportion(hits: ArrayLike) -> Estimate:
    """The share of hits, with Clopper and Pearson's interval. A row is a trial, and may be a share.

    Each end errs at most 5% of the time at any size. Wilson's narrower interval does so only on
    average: with five trials and a true share of 4%, its lower end is too high 18% of the time.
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
    """One proportion less an independent one, with their intervals combined as by Newcombe."""
    a, b = proportion(first), proportion(second)
    difference = a.value - b.value
    down, up = (
        math.hypot(a.value - a.low, b.high - b.value),
        math.hypot(a.high - a.value, b.value - b.low),
    )
    return Estimate(difference, difference - down, difference + up)


def unit_mean(values: ArrayLike) -> Estimate:
    """The mean of one value for each independent unit, such as a generator, with Student's t."""
    return clustered_mean(values, np.arange(np.size(values)))


def group_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The mean of one group of independent units less that of another.

    With a few units neither Student's nor Welch's interval is safe alone, so this is the wider. It
    is unbounded if a group has one unit, or if the units can be grouped in under 20 ways.
    """
    groups = [np.asarray(group, dtype=float) for group in (first, second)]
    difference, sizes = float(groups[0].mean() - groups[1].mean()), np.array([*map(len, groups)])
    if sizes.min() < 2 or math.comb(sizes.sum(), sizes[0]) < FEWEST_GROUPINGS:
        return unbounded(difference)
    errors = np.array([group.var(ddof=1) for group in groups]) / sizes
    reach = _pooled_reach(groups) * math.sqrt((1 / sizes).sum())
    if errors.any():
        freedom = errors.sum() ** 2 / (errors**2 / (sizes - 1)).sum()
        reach = max(reach, float(stdtrit(freedom, 1 - TAIL) * math.sqrt(errors.sum())))
    return Estimate(difference, difference - reach, difference + reach)


def group_mean(group: ArrayLike, others: ArrayLike) -> Estimate:
    """The mean of a group of independent units, with the wider of its own and the pooled spread.

    Two units that agree by luck would otherwise give a narrow interval.
    """
    own, groups = unit_mean(group), [np.asarray(g, dtype=float) for g in (group, others)]
    if len(groups[0]) < 2:
        return own
    reach = max(own.high - own.value, _pooled_reach(groups) / math.sqrt(len(groups[0])))
    return Estimate(own.value, own.value - reach, own.value + reach)


def least(estimates: Sequence[Estimate]) -> Estimate:
    """The least of several quantities, such as a lead over each rival.

    It is above a level only if all are, which needs no correction. It is below if any is, so the
    upper ends are widened by Bonferroni's correction, which holds for estimates from five units on.
    """
    value, low, high = np.transpose([(e.value, e.low, e.high) for e in estimates])
    widening = stdtrit(_LEAST_FREEDOM, 1 - TAIL / len(estimates)) / stdtrit(
        _LEAST_FREEDOM, 1 - TAIL
    )
    ends = low.min(), (value + widening * (high - value)).min()
    return Estimate(float(value.min()), *map(float, ends))


def _pooled_reach(groups: Sequence[Floats]) -> float:
    """Student's t times the standard deviation within the groups."""
    freedom = sum(len(group) - 1 for group in groups)
    squares = sum(len(group) * group.var() for group in groups)
    return float(stdtrit(freedom, 1 - TAIL) * math.sqrt(squares / freedom))


def _inflation(n_cells: int, n_folds: int) -> float:
    """The squared half-width of the interval, per unit of variance between cells."""
    return float(stdtrit(n_cells - 1, 1 - TAIL) ** 2 * (1 / n_cells + 1 / (n_folds - 1)))
