"""`probe` and `patch` on planted truth."""

import numpy as np
import pytest

from pytest_claims.analysis.probing import patch, probe


def planted(n=400):
    rng = np.random.default_rng(0)
    X, labels = rng.standard_normal((n, 3, 50)), np.where(np.arange(n) % 4, "no", "yes")
    X[labels == "yes", 1, :3] += 2
    return X, labels


def test_probing_and_patching_find_planted_neurons():
    X, labels = planted()
    found = probe(X, labels)
    assert (found.stable_set, found.accuracy.sparse.low > 0.75) == ([50, 51, 52], True)
    assert patch(X, labels, [50, 51, 52]).net_excess.low > 0.3
    assert patch(X, labels, [7, 8, 9]).net_excess.low < 0


def test_copies_and_groups_stay_in_one_fold():
    rng = np.random.default_rng(0)
    X, labels = (
        np.repeat(rng.standard_normal((60, 200)), 5, axis=0),
        np.repeat(np.arange(60) % 2, 5),
    )
    near = X + rng.normal(0, 0.01, X.shape)
    assert probe(near, labels).accuracy.full.low > 0.9
    assert probe(near, labels, groups=np.arange(300) // 5).accuracy.full.low < 0.5
    assert probe(X, labels, groups=np.arange(300)).accuracy.full.low < 0.5


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, y[1:]), "400 rows, and labels has"),
        (lambda X, y: (X, np.arange(400) % 3), "two distinct values, and has 3"),
        (lambda X, y: (X, [None, *y[1:]]), "no value for row 0"),
        (lambda X, y: (X, np.arange(400) < 5), "a class has 5"),
        (lambda X, y: (np.where(X > 4, np.nan, X), y), "NaN"),
    ],
)
def test_faulty_arrays_name_their_fault(spoil, message):
    with pytest.raises(ValueError, match=message):
        probe(*spoil(*planted()))
