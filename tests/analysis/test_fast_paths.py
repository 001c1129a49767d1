"""The shortcuts that make `probe` fast, each against the plain way."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from pytest_claims.analysis import probing
from pytest_claims.analysis.neurons import cells, metrics
from pytest_claims.analysis.solvers import evaluator, matmul, standardised
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix
from tests.analysis.solvers.test_solvers import problem, reference_evaluator


@pytest.mark.parametrize("order", ["C", "F"])
def test_only_equal_rows_share_a_code_even_if_their_checksums_agree(order):
    X = np.array(np.random.default_rng(0).random((200, 6)) < 0.5, np.float32, order=order)
    expected = pd.factorize(np.array([str(row) for row in X]))[0]
    assert probing._duplicate_codes(X).tolist() == expected.tolist()


@pytest.mark.parametrize("decimals", [0, 8])
def test_the_weighted_auc_is_scikit_learns_with_and_without_ties(decimals):
    rng = np.random.default_rng(0)
    labels, weights = rng.random(300) < 0.3, rng.random(300)
    scores = (rng.normal(size=300) + labels).round(decimals)
    expected = roc_auc_score(labels, scores, sample_weight=weights)
    assert metrics.weighted_auc(labels, scores, weights) == pytest.approx(expected, abs=1e-12)
    assert metrics.weighted_auc(labels, scores + 100 * labels, weights) == 1


def test_softplus_is_logaddexp_at_any_magnitude():
    x = np.array([-1e4, -40, -1, 0, 1e-9, 1, 40, 1e4])
    np.testing.assert_allclose(evaluator.softplus(x), np.logaddexp(0, x), rtol=1e-14)


def test_standardising_in_blocks_gives_each_fit_its_own_statistics(monkeypatch):
    monkeypatch.setattr(standardised, "_BLOCK_ENTRIES", 1)
    X, _, train = problem(0, p=41)
    design = StandardisedMatrix.of(X, train)
    for rows, mean, scale in zip(train, design.mean, design.scale, strict=True):
        raw = X[rows].astype(float)
        np.testing.assert_allclose(design.centre + mean * design.spread, raw.mean(0), atol=1e-4)
        np.testing.assert_allclose((scale * design.spread)[1:], raw.std(0)[1:], rtol=1e-4)
    X[-1, -1] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        StandardisedMatrix.of(X, train)


@pytest.mark.parametrize("rank", [0, 1, 5])
def test_the_evaluator_converges_on_a_wide_matrix_of_low_rank(rank):
    rng = np.random.default_rng(0)
    factors, y = rng.normal(size=(120, rank)), rng.random(120) < 0.5
    X = ((factors + y[:, None]) @ rng.normal(size=(rank, 300))).astype(np.float32)
    [ours] = evaluator.evaluate(StandardisedMatrix.of(X, np.ones((1, 120), bool)), y).scores
    theirs = reference_evaluator(X, y).decision_function(X.astype(float))
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_contributions_do_not_depend_on_the_block_size(monkeypatch):
    X, y, train = problem(0, p=30)
    sample = cells.LabelledActivations(X, y, np.zeros(len(y), int), np.arange(len(y)), 1)
    [cell] = cells.fit(sample, train[:1], ~train[:1], 0.1, "sound")
    sets = np.arange(12).reshape(3, 4)
    whole = cell.contributions(X, sets)
    monkeypatch.setattr(cells, "_BLOCK_ENTRIES", 50)
    np.testing.assert_array_equal(cell.contributions(X, sets), whole)


@pytest.mark.parametrize("n_features", [512, 513])
def test_a_placed_matrix_multiplies_on_either_side_whether_or_not_it_is_padded(n_features):
    rng = np.random.default_rng(0)
    X, left, right = (
        rng.standard_normal(shape, np.float32)
        for shape in [(n_features, 40), (3, n_features), (40, 3)]
    )
    placed = matmul.Placed(torch.from_numpy(X))
    np.testing.assert_allclose(left @ placed, left @ X, atol=1e-3)
    np.testing.assert_allclose(placed @ right, X @ right, atol=1e-3)
