"""On simulated data, 90% intervals cover about 90%, and nulls pass about 5% of the time."""

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis import intervals

N_TRIALS = 1000
SLACK = 0.02  # three standard errors of a 5% rate


def clustered(rng):
    clusters = np.repeat(np.arange(40), rng.integers(1, 6, 40))
    return intervals.clustered_mean(
        rng.normal(size=40)[clusters] + rng.normal(size=len(clusters)), clusters
    )


def share(rng):
    found = intervals.proportion(rng.random(rng.integers(100, 300)) < 0.3)
    return intervals.Estimate(found.value - 0.3, found.low - 0.3, found.high - 0.3)


def bootstrap(rng):
    x = rng.normal(size=100)
    return intervals.from_resamples(rng.choice(x, (100, 100)).mean(axis=1))


def permutation(rng):
    x = rng.exponential(size=60)
    orders = np.vstack([x, rng.permuted(np.tile(x, (199, 1)), axis=1)])
    observed, *null = orders[:, :30].mean(axis=1) - orders[:, 30:].mean(axis=1)
    return intervals.from_permutations(observed, null)


def cell_accuracies(rng):
    """A nearest-mean classifier in 5 folds × 3 seeds, on labels that are coin tosses."""
    X, signs, found = rng.normal(size=(200, 10)), rng.choice([-1, 1], 200), []
    for test in np.vstack([rng.permutation(200) % 5 == np.arange(5)[:, None] for _ in range(3)]):
        found.append(np.mean(X[test] @ (signs[~test] @ X[~test]) * signs[test] > 0))
    return np.array(found) - 0.5


def cells(rng):
    return intervals.cv_mean(cell_accuracies(rng), n_folds=5)


def cell_ratio(rng):
    return intervals.cv_ratio(cell_accuracies(rng), 0.5 + cell_accuracies(rng), n_folds=5)


@pytest.mark.parametrize("simulate", [clustered, share, bootstrap, permutation, cells, cell_ratio])
def test_the_truth_is_covered_and_a_null_seldom_passes(simulate):
    rng, expect = np.random.default_rng(0), Expect()
    for i in range(N_TRIALS):
        expect.effect(str(i), simulate(rng), above=0)
    outcomes = np.array([check.outcome for check in expect.checks])
    covered, passed = np.mean(outcomes == "inconclusive"), np.mean(outcomes == "pass")
    print(f"{simulate.__name__}: covers {covered:.1%}, passes {passed:.1%}")
    assert 0.9 - 2 * SLACK <= covered <= 0.9 + 2 * SLACK
    assert passed <= 0.05 + SLACK
