"""The selector and the evaluator against scikit-learn, and the draws of patching."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pytest_claims.analysis.neurons import patching
from pytest_claims.analysis.solvers.evaluator import evaluate
from pytest_claims.analysis.solvers.selector import select
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix

seeds = st.integers(0, 10_000)


def problem(seed, n=240, p=400, positive=0.5):
    """Correlated columns of very different means and scales, one of them constant."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < positive
    X = rng.normal(size=(n, 8)) @ rng.normal(size=(8, p)) / 3 + rng.normal(size=(n, p))
    X += np.outer(y, rng.normal(0, 0.3, p))
    X = X * rng.lognormal(0, 1.5, p) + rng.normal(0, 10, p)
    X[:, 0] = 7
    return X.astype(np.float32), y, rng.random((3, n)) < 0.8


def reference_evaluator(X, y):
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    return make_pipeline(StandardScaler(), model).fit(X.astype(float), y)


@settings(max_examples=8)
@given(seeds, st.sampled_from([0.05, 0.15, 0.5]), st.sampled_from([0.5, 0.8]))
def test_selection_equals_liblinear(seed, C, positive):
    X, y, train = problem(seed, positive=positive)
    for rows, ours in zip(train, select(StandardisedMatrix.of(X, train), y, C), strict=True):
        Z, signs = StandardScaler().fit_transform(X[rows].astype(float)), np.where(y[rows], -1, 1)
        peer = LogisticRegression(
            l1_ratio=1, solver="liblinear", C=C, tol=1e-7, random_state=0, max_iter=1000
        )
        peer.fit(Z, y[rows])
        w = np.zeros(X.shape[1])
        w[ours.features] = ours.weights
        objectives = [
            abs(v).sum() + abs(b) + C * np.logaddexp(0, signs * (Z @ v + b)).sum()
            for v, b in [(w, ours.intercept), (peer.coef_[0], peer.intercept_[0])]
        ]
        assert objectives[0] <= objectives[1] * (1 + 1e-6)
        assert np.sum((w != 0) & (peer.coef_[0] != 0)) >= 0.95 * np.sum(
            (w != 0) | (peer.coef_[0] != 0)
        )
        assert np.all(np.diff(abs(ours.weights)) <= 0)


def test_counts_stand_for_repeated_rows():
    X, y, _ = problem(1)
    counts = np.random.default_rng(0).poisson(size=len(y))
    [weighted] = select(StandardisedMatrix.of(X, counts[None]), y, 0.1)
    repeated = StandardisedMatrix.of(X.repeat(counts, axis=0), np.ones((1, counts.sum()), bool))
    [plain] = select(repeated, y.repeat(counts), 0.1)
    assert weighted.features.tolist() == plain.features.tolist()
    np.testing.assert_allclose(weighted.weights, plain.weights, atol=1e-3)


def test_duplicate_columns_do_not_stop_the_selector():
    X, y, train = problem(2, p=50)
    once, twice = (
        select(StandardisedMatrix.of(A, train), y, 0.2)[0] for A in (X, np.hstack([X, X]))
    )
    assert set(twice.features % 50) == set(once.features)


@settings(max_examples=8)
@given(seeds, st.sampled_from([2, 30, 400]), st.sampled_from([0.5, 0.8]))
def test_the_evaluator_is_converged(seed, p, positive):
    X, y, train = problem(seed, p=p, positive=positive)
    for rows, ours in zip(train, evaluate(StandardisedMatrix.of(X, train), y).scores, strict=True):
        theirs = reference_evaluator(X[rows], y[rows]).decision_function(X.astype(float))
        np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_test_rows_do_not_inform_a_fit():
    X, y, train = problem(3)
    train = train[:1]
    other_X, other_y = np.where(train.T, X, 3 * X[::-1]), np.where(train[0], y, ~y)
    designs = StandardisedMatrix.of(X, train), StandardisedMatrix.of(other_X, train)
    a, b = (select(d, labels, 0.1)[0] for d, labels in zip(designs, (y, other_y), strict=True))
    assert set(a.features) == set(b.features)
    a, b = (
        evaluate(d, labels).scores[train] for d, labels in zip(designs, (y, other_y), strict=True)
    )
    np.testing.assert_allclose(a, b, atol=0.01)


def test_without_features_the_evaluator_gives_the_base_rate():
    X, y, train = problem(4, positive=0.8)
    scores = evaluate(StandardisedMatrix.of(X[:, :0], train[:1]), y).scores
    np.testing.assert_allclose(1 / (1 + np.exp(-scores)), y[train[0]].mean(), atol=1e-4)


def test_non_finite_activations_are_refused():
    X, _, train = problem(5)
    X[3, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        StandardisedMatrix.of(X, train)


def test_donors_come_from_the_targets_domain():
    domains = np.array([0, 0, 0, 0, 0, 1, 1, 1, 2])
    is_donor = np.array([0, 0, 0, 1, 1, 0, 1, 1, 0], dtype=bool)
    targets, donors = patching.pair_up(~is_donor, is_donor, domains)
    assert targets.tolist() == [0, 1, 2, 5]
    assert is_donor[donors].all()
    assert (domains[donors] == domains[targets]).all()
    assert (donors[:, 0] != donors[:, 1]).all()


def test_random_sets_are_the_authors():
    assert patching.random_sets(9216, 5)[:2].tolist() == [
        [4502, 3130, 7559, 3685, 1790],
        [7072, 140, 7049, 5454, 6151],
    ]
