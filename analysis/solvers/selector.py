"""The L1 selector (paper §3.3): liblinear's objective, solved on working sets.

Each fit minimises ‖w‖₁ + |b| + C Σ log-loss over its standardised training rows. It is solved on
a few columns at a time, and optimality is checked on all columns for all fits in one matmul.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_claims.analysis.arrays import Bools, Floats, Ints
from pytest_claims.analysis.solvers.evaluator import softplus
from pytest_claims.analysis.solvers.placement import one_blas_thread
from pytest_claims.analysis.solvers.standardised import NotConverged, StandardisedMatrix

_TOLERANCE = 1e-4  # on the KKT conditions, in units of the L1 penalty's subgradient
_NEW_PER_ROUND = 60
_FITS_TOGETHER = 16
_MAX_STEPS = 200


@dataclass(frozen=True)
class Selection:
    """The features to which an L1 fit gives a non-zero weight, largest magnitude first.

    `weights` and `intercept` apply to features that are standardised on the fit's training rows.
    """

    features: Ints
    weights: Floats
    intercept: float


_EMPTY = Selection(np.empty(0, dtype=int), np.empty(0), 0.0)


def scaled_C(n_texts: int) -> float:
    """Scale the paper's C, 0.005 at 7,500 texts, to keep the same penalty per text.

    C is the inverse of the penalty's strength, as in scikit-learn.
    """
    return 0.005 * 7500 / n_texts


def select(design: StandardisedMatrix, labels: Bools, C: float) -> list[Selection]:
    """Fit an L1-penalised logistic regression on each training set of `design`."""
    return list(each_selection(design, labels, C))


def each_selection(design: StandardisedMatrix, labels: Bools, C: float) -> Iterator[Selection]:
    """Yield the selections of `select` as they are solved.

    Fits share most of their rows, so the first solution is a warm start for the others.
    """
    [first] = _solve(design, {0: _EMPTY}, labels, C)
    yield first
    others = range(1, len(design.counts))
    for start in range(0, len(others), _FITS_TOGETHER):
        fits = others[start : start + _FITS_TOGETHER]
        yield from _solve(design, dict.fromkeys(fits, first), labels, C)


def paths(
    design: StandardisedMatrix, labels: Bools, Cs: Sequence[float], fits: range
) -> Iterator[list[Selection]]:
    """Yield the selections of `fits` at each of the ascending `Cs`, with warm starts."""
    selections = [_EMPTY] * len(fits)
    for C in Cs:
        yield (selections := _solve(design, dict(zip(fits, selections, strict=True)), labels, C))


@one_blas_thread()
def _solve(
    design: StandardisedMatrix, starts: dict[int, Selection], labels: Bools, C: float
) -> list[Selection]:
    """Add the worst violators of the KKT conditions to each working set, until none is left."""
    selections = dict(starts)
    entering = {fit: np.empty(0, dtype=np.intp) for fit in starts}
    for _ in range(_MAX_STEPS):
        pending = list(entering)
        residuals = np.empty((len(pending), len(labels)), dtype=np.float32)
        for row, fit in enumerate(pending):
            selections[fit], residuals[row] = _refit(
                design, fit, labels, C, selections[fit], entering.pop(fit)
            )
        gradients = residuals @ design.matrix.T - design.mean[pending] * residuals.sum(1)[:, None]
        for fit, gradient in zip(pending, np.abs(gradients) / design.scale[pending], strict=True):
            gradient[selections[fit].features] = 0
            if gradient.max() > 1 + 3 * _TOLERANCE:
                n_new = min(
                    max(_NEW_PER_ROUND, len(selections[fit].features) // 2),
                    int(np.count_nonzero(gradient)),
                )
                entering[fit] = np.argpartition(-gradient, n_new - 1)[:n_new]
        if not entering:
            return list(selections.values())
    raise NotConverged(f"the L1 selector did not settle at C={C:g}")


def _refit(
    design: StandardisedMatrix, fit: int, labels: Bools, C: float, start: Selection, new: Ints
) -> tuple[Selection, Floats]:
    """Solve one fit on the features of `start` and `new`.

    The second result is the loss's gradient with respect to each row's score.
    """
    features = np.concatenate([start.features, new])
    rows = np.flatnonzero(design.counts[fit])
    A = np.ones((len(features) + 1, len(rows)))
    A[:-1] = design.columns[features].take(rows, axis=1)
    A[:-1] -= design.mean[fit, features, None]
    A[:-1] /= design.scale[fit, features, None]
    costs = C * design.counts[fit, rows].astype(float)
    w = np.concatenate([start.weights, np.zeros(len(new)), [start.intercept]])
    w = _proximal_newton(A, labels[rows], costs, w)

    residuals = np.zeros(len(labels))
    residuals[rows] = costs * (expit(w @ A) - labels[rows])
    ranked = np.argsort(-np.abs(w[:-1]), kind="stable")[: np.count_nonzero(w[:-1])]
    return Selection(features[ranked], w[ranked], float(w[-1])), residuals


def _proximal_newton(A: Floats, y: Bools, costs: Floats, w: Floats) -> Floats:
    """Minimise ‖w‖₁ + Σ costs × log-loss, from `w`. `A` is (n_coefficients, n_rows)."""
    signs = np.where(y, -1.0, 1.0)

    def objective(w: Floats) -> float:
        return float(np.abs(w).sum() + costs @ softplus(signs * (w @ A)))

    for _ in range(_MAX_STEPS):
        p = expit(w @ A)
        gradient = A @ (costs * (p - y))
        violation = np.where(w == 0, np.abs(gradient) - 1, np.abs(gradient + np.sign(w)))
        if violation.max() < _TOLERANCE:
            return w
        moving = (w != 0) | (violation > 0)
        weighted = A[moving]
        weighted *= np.sqrt(costs * p * (1 - p))
        step = np.zeros_like(w)
        # The quadratic model needs solving only to a small fraction of the remaining error.
        gap = float(np.clip(1e-4 * violation.max() ** 2, 1e-14, 1e-4))
        step[moving] = _lasso(weighted @ weighted.T, gradient[moving], w[moving], gap) - w[moving]
        current = objective(w)
        while objective(w + step) > current * (1 + 1e-12):
            step /= 2
        w = w + step
    raise NotConverged("the L1 selector did not settle on its working set")


def _lasso(hessian: Floats, gradient: Floats, w: Floats, gap: float) -> Floats:
    """Minimise ‖v‖₁ plus the loss's quadratic model around `w`, to the duality gap `gap`."""
    # Imported on use: scikit-learn would double the time that collection takes.
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lasso_path

    hessian[np.diag_indices_from(hessian)] += 1e-6  # duplicate columns make it singular
    target = hessian @ w - gradient
    cholesky = np.linalg.cholesky(hessian)
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)  # the caller checks optimality
        _, path, _ = lasso_path(
            cholesky.T,
            np.linalg.solve(cholesky, target),
            alphas=[1 / len(w)],
            precompute=hessian,
            Xy=target,
            coef_init=w.copy(),
            tol=gap,
            check_input=False,
            random_state=0,  # unused, but by default it is drawn from the global generator
        )
    return np.asarray(path[:, 0])
