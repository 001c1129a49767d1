import math

import numpy as np
import pytest
from scipy import stats

from pytest_claims.analysis.intervals import (
    clustered_mean,
    cv_mean,
    cv_ratio,
    from_permutations,
)
from pytest_claims.analysis.neurons import regrouping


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


def test_the_permutation_interval_is_an_exact_test():
    values = np.random.default_rng(0).exponential(size=200)
    passes = [from_permutations(v, np.delete(values, i)).low > 0 for i, v in enumerate(values)]
    assert sum(passes) == 10


def test_the_clustered_mean_is_students_interval_on_the_clusters():
    values = np.random.default_rng(0).normal(size=(12, 3))
    ours = clustered_mean(values.ravel(), np.arange(36) // 3)
    theirs = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval(0.9)
    np.testing.assert_allclose((ours.low, ours.high), theirs)


def test_regroupings_are_an_exact_permutation_test():
    values, group = [5, 1, 4, 2, 3.5, 0], [True, False, False, False, True, False]
    sides = [[v for v, g in zip(values, group, strict=True) if g == side] for side in (True, False)]
    theirs = stats.permutation_test(sides, lambda a, b: a.mean() - b.mean(), alternative="greater")
    assert regrouping.as_large(regrouping.of_means(values), group) == (2, 15)
    assert theirs.pvalue == pytest.approx(2 / 15)
