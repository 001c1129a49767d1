"""Sparse probing and activation patching on any arrays, by the neurons study's sound protocol."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.neurons import patching
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations, fit
from pytest_claims.analysis.neurons.detection import Detection, detect
from pytest_claims.analysis.neurons.patching import Patcher, Patching
from pytest_claims.analysis.neurons.splits import linked
from pytest_claims.analysis.solvers.selector import scaled_C

FEWEST_GROUPS = 20  # of each class


def probe(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    C: float | None = None,
) -> Detection:
    """In 5 folds × 3 seeds, select neurons by L1, probe all and the selection, and patch it.

    `X` is (n_rows, n_neurons) or (n_rows, n_layers, width). `labels` has two values, of which the
    greater is the positive class. Rows of one group stay in one fold, and so do equal rows. Folds
    are stratified by `strata`, and a patch takes its donor from the target's stratum.
    """
    sample = _sample(X, labels, groups, strata)
    return detect(sample, _cells(sample, C))


def patch(
    X: ArrayLike,
    labels: ArrayLike,
    neurons: Iterable[int],
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
) -> Patching:
    """Give negative test rows a positive one's values in these neurons, against random sets.

    The neurons must have been chosen on other rows, or the interval is too hopeful.
    """
    sample, chosen = _sample(X, labels, groups, strata), np.unique(list(neurons))
    n_neurons = sample.X.shape[1]
    if chosen.dtype.kind not in "iu" or not 0 <= chosen[0] <= chosen[-1] < n_neurons:
        raise ValueError(f"neurons must be one or more indices from 0 to {n_neurons - 1}")
    patchers = [Patcher(sample, cell, neurons=chosen) for cell in _cells(sample, None)]
    control = patching.random_sets(n_neurons, len(chosen))
    return patching.compare(sample, patchers, [control] * len(patchers))


def _cells(sample: LabelledActivations, C: float | None) -> list[FoldFit]:
    if C is not None and not C > 0:
        raise ValueError(f"C must be above 0, and is {C}")
    test = sample.held_out()
    return fit(sample, ~test, test, C or scaled_C(len(sample.X)), "sound")


def _sample(
    X: ArrayLike, labels: ArrayLike, groups: ArrayLike | None, strata: ArrayLike | None
) -> LabelledActivations:
    values = np.asarray(X, dtype=np.float32)
    if values.ndim not in (2, 3) or not values.size:
        raise ValueError(f"X needs 2 or 3 axes, rows first, and has the shape {values.shape}")
    n_rows, flat = len(values), values.reshape(len(values), -1)
    classes = _codes("labels", labels, n_rows)
    if classes.max() != 1:
        raise ValueError(f"labels needs two distinct values, and has {classes.max() + 1}")
    copies = _duplicate_codes(flat)
    sources = copies if groups is None else linked(copies, _codes("groups", groups, n_rows))
    if (fewest := min(len(set(sources[classes == c])) for c in (0, 1))) < FEWEST_GROUPS:
        raise ValueError(f"a class has {fewest} distinct rows or groups; it takes {FEWEST_GROUPS}")
    domains = np.zeros(n_rows, int) if strata is None else _codes("strata", strata, n_rows)
    if not set(domains[classes == 0]) & set(domains[classes == 1]):
        raise ValueError("no stratum holds both classes, so a patch has no donor")
    return LabelledActivations(
        flat, classes == 1, domains, sources, values.shape[1] if values.ndim == 3 else 1
    )


def _duplicate_codes(X: Floats) -> Ints:
    """Number the distinct rows of a float32 matrix, in order of first appearance."""
    # A checksum is ten times as fast as a hash, and only rows that share one can be equal.
    checksums = pd.Index(X.view(np.uint32).sum(axis=1, dtype=np.uint32))
    first_copy = np.arange(len(X))
    seen: dict[bytes, int] = {}
    for row in np.flatnonzero(checksums.duplicated(keep=False)).tolist():
        first_copy[row] = seen.setdefault(hashlib.sha1(X[row].tobytes()).digest(), row)
    return pd.factorize(first_copy)[0]


def _codes(name: str, column: ArrayLike, n_rows: int) -> Ints:
    if np.shape(column) != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, and {name} has the shape {np.shape(column)}")
    codes = pd.factorize(np.asarray(column, dtype=object), sort=True)[0]
    if codes.min() < 0:
        raise ValueError(f"{name} has no value for row {codes.argmin()}")
    return codes
