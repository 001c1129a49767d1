"""Each interval against SciPy or values worked out by hand, and on too little data."""

import math

import numpy as np
import pytest
from scipy import stats

from pytest_claims import Expect
from pytest_claims.analysis.intervals import (
    Estimate,
    around,
    clustered_mean,
    cv_mean,
    cv_ratio,
    from_jackknife,
    from_permutations,
    from_resamples,
    group_difference,
    group_mean,
    half_mean,
    least,
    proportion,
    proportion_difference,
    unbounded,
    unit_mean,
    widened,
)


def ends(found):
    return found.low, found.high


def outcome(measured):
    expect = Expect()
    expect.effect("it is positive", measured, above=0)
    return expect.checks[0].outcome


def test_nadeau_bengio_by_hand():
    # Variance 1/7; t(14) at 95% is 1.7613; the correction is 1/15 + 1/4.
    estimate = cv_mean([1, -1] + [0] * 13, n_folds=5)
    assert estimate.high == pytest.approx(1.7613 * math.sqrt((1 / 15 + 1 / 4) / 7), rel=1e-4)
    assert (estimate.value, estimate.low) == (0, -estimate.high)


def test_cells_without_a_single_event_are_not_certain():
    assert cv_mean([0] * 15, 5, resolution=0.01).high == 0.01


def test_fiellers_ends_are_where_the_linear_test_turns():
    rng = np.random.default_rng(0)
    bottom = rng.normal(2, 0.5, 15)
    top = 3 * bottom + rng.normal(0, 1, 15)
    ratio = cv_ratio(top, bottom, 5)
    assert ratio.value == pytest.approx(top.mean() / bottom.mean())
    assert cv_mean(top - ratio.low * bottom, 5).low == pytest.approx(0, abs=1e-9)
    assert cv_mean(top - ratio.high * bottom, 5).high == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("bottom", [[0] * 15, [1] + [0] * 14])
def test_a_ratio_over_next_to_nothing_is_unbounded(bottom):
    ratio = cv_ratio([1] * 15, bottom, 5)
    assert (ratio.low, ratio.high) == (-math.inf, math.inf)


def test_the_permutation_test_is_exact():
    values = np.random.default_rng(0).exponential(size=200)
    tests = [from_permutations(v, np.delete(values, i)) for i, v in enumerate(values)]
    assert sum(test.p_greater <= 0.05 for test in tests) == 10
    assert sum(test.p_less <= 0.05 for test in tests) == 10


def test_the_clustered_mean_is_students_interval_on_the_clusters():
    values = np.random.default_rng(0).normal(size=(12, 3))
    ours = clustered_mean(values.ravel(), np.arange(36) // 3)
    theirs = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval(0.9)
    np.testing.assert_allclose((ours.low, ours.high), theirs)


def test_p_values_are_scipys():
    groups = np.random.default_rng(0).normal(size=(2, 12))
    for side in ("greater", "less"):
        theirs = stats.permutation_test(
            groups, lambda a, b: a.mean() - b.mean(), n_resamples=99, alternative=side, rng=0
        )
        ours = from_permutations(theirs.statistic, theirs.null_distribution)
        assert getattr(ours, f"p_{side}") == pytest.approx(theirs.pvalue)


def test_ties_and_undefined_shuffles_count_against_both_directions():
    test = from_permutations(0.1 + 0.2, [0.3, math.nan, 0, 1])
    assert (test.p_greater, test.p_less, test.n_shuffles) == (4 / 5, 4 / 5, 4)


def test_a_half_mean_is_as_uncertain_as_one_half():
    # Variance 2; t(1) at 95% is 6.3138; the correction is 1/2 + 1.
    assert half_mean([-1, 1]).high == pytest.approx(6.3138 * math.sqrt(3), rel=1e-4)


def test_percentiles_by_hand():
    # Of 99 replicates, the 5th and the 95th.
    assert ends(from_resamples(np.arange(1, 100))) == pytest.approx((5, 95))
    assert ends(around(0, np.arange(1, 100))) == pytest.approx((-45, 45))


def test_the_mean_of_units_and_its_jackknife_are_students_interval():
    values = np.random.default_rng(0).exponential(size=7)
    theirs = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    left_out = [np.delete(values, i).mean() for i in range(7)]
    np.testing.assert_allclose(ends(unit_mean(values)), theirs)
    np.testing.assert_allclose(ends(from_jackknife(values.mean(), left_out)), theirs)


def test_independent_errors_add_in_squares():
    assert widened(Estimate(1, -2, 4), 4) == Estimate(1, -4, 6)


@pytest.mark.parametrize(("hits", "n"), [(0, 5), (1, 5), (5, 5), (3, 40), (19, 62)])
def test_a_proportion_has_the_exact_binomial_interval(hits, n):
    ours, theirs = proportion(np.arange(n) < hits), stats.binomtest(hits, n)
    assert ours.value == hits / n
    np.testing.assert_allclose(ends(ours), theirs.proportion_ci(0.9, "exact"), atol=1e-9)


def test_a_row_that_is_a_share_counts_as_one_trial():
    assert proportion([0.5] * 10) == proportion([0, 1] * 5)


def test_a_difference_of_proportions_by_hand():
    # Each of 5 in 5 and 0 in 5 reaches 1 - 0.05 ** (1 / 5) = 0.4507 inwards.
    found = proportion_difference([1] * 5, [0] * 5)
    assert (found.value, *ends(found)) == pytest.approx((1, 1 - 0.4507 * math.sqrt(2), 1), abs=1e-4)
    assert ends(proportion_difference([0] * 5, [1] * 5)) == (-found.high, -found.low)


@pytest.mark.parametrize(
    ("first", "second", "pooled"),
    [([1, 5, 9, 2, 7, 12], [3, 3.1, 3.3], True), ([1, 1.2, 1.1, 0.9, 1.4], [3, 9, -2], False)],
)
def test_a_difference_of_groups_is_the_wider_of_students_and_welchs(first, second, pooled):
    wider, narrower = (
        stats.ttest_ind(first, second, equal_var=equal).confidence_interval(0.9)
        for equal in (pooled, not pooled)
    )
    np.testing.assert_allclose(ends(group_difference(first, second)), wider)
    assert wider.high > narrower.high


def test_a_group_that_agrees_by_luck_takes_the_spread_of_the_others():
    # The pooled variance is 8 / 3; t(3) at 95% is 2.3534.
    assert group_mean([5, 5], [0, 2, 4]).high == pytest.approx(5 + 2.3534 * (4 / 3) ** 0.5, 1e-4)
    assert ends(group_mean([0, 2, 4], [5, 5])) == pytest.approx(ends(unit_mean([0, 2, 4])))


def test_the_least_by_hand():
    leads = [Estimate(1, 0, 2), Estimate(3, -1, 7)]
    # t(4) is 2.1318 at 95%, and 2.7764 at 97.5%.
    found = least(leads)
    assert (found.value, *ends(found)) == pytest.approx((1, -1, 1 + 2.7764 / 2.1318), rel=1e-4)
    assert least(leads[:1]) == leads[0]
    assert ends(least([leads[0], unbounded(5)])) == (-math.inf, found.high)


TOO_LITTLE = {
    "one cell": lambda: cv_mean([1], 5),
    "one cell of a ratio": lambda: cv_ratio([1], [1], 5),
    "cells that agree exactly": lambda: cv_mean([1] * 15, 5),
    "18 resamples": lambda: from_resamples(np.arange(1, 19)),
    "18 resamples around a value": lambda: around(100, np.arange(1, 19)),
    "18 shuffles": lambda: from_permutations(100, np.arange(18)),
    "one cluster": lambda: clustered_mean([1, 2, 3], [7, 7, 7]),
    "clusters that agree exactly": lambda: clustered_mean([0, 2, 1, 1], [0, 0, 1, 1]),
    "one unit": lambda: unit_mean([1]),
    "a unit without which it is undefined": lambda: from_jackknife(1, [1, 1.1, math.nan]),
    "no trials": lambda: proportion([]),
    "no trials on one side": lambda: proportion_difference([1] * 50, []),
    "a group of one": lambda: group_difference([100], np.arange(30)),
    "2 against 4": lambda: group_difference([100, 101], [0, 1, 2, 3]),
    "groups without spread": lambda: group_difference([1] * 3, [0] * 3),
    "the mean of a group of one": lambda: group_mean([100], [0, 1, 2]),
}


@pytest.mark.parametrize("case", TOO_LITTLE)
def test_too_little_is_inconclusive_however_large_the_effect(case):
    assert outcome(TOO_LITTLE[case]()) == "inconclusive"


def test_just_enough_can_pass():
    assert outcome(from_resamples(np.arange(1, 20))) == "pass"
    assert outcome(from_permutations(100, np.arange(19))) == "pass"
    assert outcome(clustered_mean([100, 101], [0, 1])) == "pass"
    assert outcome(group_difference([100, 101, 102], [0, 1, 2])) == "pass"


def test_one_event_does_not_make_a_rate_certain():
    found = clustered_mean([1] + [0] * 263, range(264))
    assert found.high == pytest.approx(stats.binomtest(1, 264).proportion_ci(0.9).high)
