"""Tests and intervals over generators, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from pytest_claims.analysis.neurons import across_generators
from pytest_claims.analysis.neurons.layers import Layout


def test_regroupings_are_an_exact_permutation_test():
    values, group = np.array([5, 1, 4, 2, 3.5, 0]), np.array([1, 0, 0, 0, 1, 0], dtype=bool)
    ours = across_generators.regrouping_test(
        lambda chosen: values[chosen].mean() - values[~chosen].mean(), group.tolist()
    )
    theirs = stats.permutation_test(
        (values[group], values[~group]), lambda a, b: a.mean() - b.mean(), alternative="greater"
    )
    assert ours.p_greater == pytest.approx(theirs.pvalue) == pytest.approx(2 / 15)


def test_the_rank_correlation_is_spearmans_with_an_exact_p_value():
    x, y = [1, 2, 3, 4, 5, 6], [9, 7, 8, 3, 3, 1]
    ours = across_generators.rank_correlation(x, y)
    theirs = stats.permutation_test(
        (y,),
        lambda y: stats.spearmanr(x, y).statistic,
        permutation_type="pairings",
        alternative="less",
    )
    assert (ours.value, ours.p_less) == pytest.approx((theirs.statistic, theirs.pvalue))


@pytest.mark.parametrize("n_generators", [4, 6, 9])
def test_the_mean_of_pairs_covers_when_generators_differ_by_chance(n_generators):
    rng, pairs, covered = np.random.default_rng(0), ~np.eye(n_generators, dtype=bool), []
    for _ in range(500):
        own, noise = rng.normal(0, 0.03, n_generators), rng.normal(0, 0.01, pairs.shape)
        found = across_generators.mean_of_pairs(0.2 + own + own[:, None] + noise + noise.T, pairs)
        covered.append(found.low < 0.2 < found.high)
    assert 0.87 < np.mean(covered) < 0.97


def test_the_last_layers_lead_is_not_lost_to_the_luckiest_rival():
    rng, layout = np.random.default_rng(0), Layout(n_layers=12, width=1)
    shares = np.r_[np.full(11, 0.075), 0.175]
    leads = [layout.last_lead(rng.choice(12, (20, 60), p=shares)).value for _ in range(50)]
    assert np.mean(leads) == pytest.approx(0.1, abs=0.02)
