"""Sparse probing and activation patching of any activations, as in the neurons study."""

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
    """Find the neurons that predict a binary label, and test them by probing and patching.

    Cross-validation has 15 cells (5 folds × 3 seeds). In each, an L1 logistic regression selects
    neurons on the standardised training rows. One L2 logistic regression is then fitted on all
    neurons and another on the selection, and the selection is patched as in `patch`.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_neurons) or (n_rows, n_layers, width)
        The activations, with a row for each example. Neurons are numbered layer by layer.
    labels : array-like of shape (n_rows,)
        Two distinct values, of which the greater is the positive class.
    groups : array-like of shape (n_rows,), default=None
        Rows of one group, such as the texts made from one prompt, stay in one fold. Equal rows
        always do.
    strata : array-like of shape (n_rows,), default=None
        Folds are stratified by these values and by class, and a patched row takes its donor from
        its own stratum.
    C : float, default=None
        The inverse strength of the L1 penalty, as in scikit-learn: a larger C selects more
        neurons. The default is 37.5 / n_rows, which is the paper's penalty per row.

    Returns
    -------
    Detection
        `stable_set` lists the neurons that are selected in at least 12 of the 15 cells.
        `accuracy.full` and `accuracy.sparse` are the balanced test accuracies of the two probes,
        with 90% intervals. `patching` is the result of patching each cell's own selection.

    Raises
    ------
    ValueError
        If the shapes disagree, a value is missing or not finite, a class has fewer than 20
        distinct rows or groups, or no stratum holds both classes.
    """
    sample = _validated(X, labels, groups, strata)
    return detect(sample, _fit_cells(sample, C))


def patch(
    X: ArrayLike,
    labels: ArrayLike,
    neurons: Iterable[int],
    *,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
) -> Patching:
    """Test whether patching the given neurons flips a probe's prediction more than random ones do.

    In each of 15 cells (5 folds × 3 seeds), an L2 logistic regression is fitted on all neurons.
    Each negative test row is then given the values that a positive test row, its donor, has in
    `neurons`. The control is 20 random sets of as many neurons. The model is not run again, so this
    measures what the probe relies on.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_neurons) or (n_rows, n_layers, width)
        The activations, with a row for each example. Neurons are numbered layer by layer.
    labels : array-like of shape (n_rows,)
        Two distinct values, of which the greater is the positive class.
    neurons : iterable of int
        The indices of the neurons to patch. They must have been chosen on other rows, or the
        intervals are too optimistic.
    groups : array-like of shape (n_rows,), default=None
        Rows of one group, such as the texts made from one prompt, stay in one fold. Equal rows
        always do.
    strata : array-like of shape (n_rows,), default=None
        Folds are stratified by these values and by class, and a patched row takes its donor from
        its own stratum.

    Returns
    -------
    Patching
        `selected_rate` and `random_rate` are the fractions of negative rows that flip to
        positive, and `ratio` is the first over the second. `net_excess` is their difference after
        subtracting flips in the other direction. The last two have 90% intervals.

    Raises
    ------
    ValueError
        If the shapes disagree, a value is missing or not finite, a class has fewer than 20
        distinct rows or groups, or no stratum holds both classes.
    """
    sample, chosen = _validated(X, labels, groups, strata), np.unique(list(neurons))
    n_neurons = sample.X.shape[1]
    if chosen.dtype.kind not in "iu" or not 0 <= chosen[0] <= chosen[-1] < n_neurons:
        raise ValueError(f"neurons must be one or more indices from 0 to {n_neurons - 1}")
    patchers = [Patcher(sample, cell, neurons=chosen) for cell in _fit_cells(sample, None)]
    control = patching.random_sets(n_neurons, len(chosen))
    return patching.compare(sample, patchers, [control] * len(patchers))


def _fit_cells(sample: LabelledActivations, C: float | None) -> list[FoldFit]:
    if C is not None and not C > 0:
        raise ValueError(f"C must be above 0, and is {C}")
    test = sample.held_out()
    return fit(sample, ~test, test, C or scaled_C(len(sample.X)), "sound")


def _validated(
    X: ArrayLike, labels: ArrayLike, groups: ArrayLike | None, strata: ArrayLike | None
) -> LabelledActivations:
    """Check the caller's arrays, and put equal rows and rows of one group in one source."""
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
    # A checksum is much faster than a hash, and only rows that share one can be equal.
    checksums = pd.Index(X.view(np.uint32).sum(axis=1, dtype=np.uint32))
    first_copy = np.arange(len(X))
    seen: dict[bytes, int] = {}
    for row in np.flatnonzero(checksums.duplicated(keep=False)).tolist():
        first_copy[row] = seen.setdefault(hashlib.sha1(X[row].tobytes()).digest(), row)
    return pd.factorize(first_copy)[0]


def _codes(name: str, column: ArrayLike, n_rows: int) -> Ints:
    """Encode a column as integers from 0, in the sorted order of its values."""
    if np.shape(column) != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, and {name} has the shape {np.shape(column)}")
    codes = pd.factorize(np.asarray(column, dtype=object), sort=True)[0]
    if codes.min() < 0:
        raise ValueError(f"{name} has no value for row {codes.argmin()}")
    return codes
