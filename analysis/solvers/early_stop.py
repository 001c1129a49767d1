"""The L2 evaluator as the authors ran it: scikit-learn's L-BFGS, stopped at its default tolerance.

SciPy's optimiser runs once for each fit, as it does inside scikit-learn. The runs are coroutines,
so that one matmul with the shared matrix gives all of them their next gradient.
"""

from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet
from scipy.special import expit

from pytest_claims.analysis.arrays import Bools, Floats
from pytest_claims.analysis.solvers.evaluator import Probes
from pytest_claims.analysis.solvers.placement import one_blas_thread
from pytest_claims.analysis.solvers.standardised import StandardisedMatrix


@one_blas_thread()
def evaluate_as_released(design: StandardisedMatrix, labels: Bools) -> Probes:
    """Fit an L2 logistic regression on each training set, stopping where scikit-learn does."""
    from scipy.optimize import minimize

    coefficients = np.zeros((len(design.counts), len(design.columns) + 1))
    caller = getcurrent()

    def optimise() -> Any:
        return minimize(
            caller.switch,
            np.zeros(coefficients.shape[1]),
            jac=True,
            method="L-BFGS-B",
            # The options of `LogisticRegression(solver="lbfgs", max_iter=5000)`.
            options={"maxiter": 5000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * 2.0**-52},
        ).x

    running = {fit: greenlet(optimise) for fit in range(len(coefficients))}
    coefficients[:] = [run.switch() for run in running.values()]
    while fits := list(running):
        for fit, *answer in zip(
            fits, *_objective(design, labels, fits, coefficients[fits]), strict=True
        ):
            coefficients[fit] = running[fit].switch(tuple(answer))
            if running[fit].dead:
                del running[fit]
    return _probes(design, list(range(len(coefficients))), coefficients)


def _probes(design: StandardisedMatrix, fits: list[int], coefficients: Floats) -> Probes:
    """Convert coefficients on each fit's own scale, intercept last, to weights and scores."""
    weights = (coefficients[:, :-1] / design.scale[fits]).astype(np.float32)
    offsets = coefficients[:, -1] - np.einsum("ij,ij->i", weights, design.mean[fits], dtype=float)
    return Probes(weights, weights @ design.matrix + offsets[:, None])


def _objective(
    design: StandardisedMatrix, labels: Bools, fits: list[int], coefficients: Floats
) -> tuple[Floats, Floats]:
    """Compute objectives and gradients per training row, the scale that the tolerance is on."""
    counts, w = design.counts[fits].astype(float), coefficients[:, :-1]
    scores = _probes(design, fits, coefficients).scores
    losses = counts * np.logaddexp(0, np.where(labels, -scores, scores))
    residuals = counts * (expit(scores) - labels)
    totals = residuals.sum(axis=1, keepdims=True)
    gradients = residuals.astype(np.float32) @ design.matrix.T - totals * design.mean[fits]
    n_rows = counts.sum(axis=1)
    values = losses.sum(axis=1) + (w**2).sum(axis=1) / 2
    return values / n_rows, np.hstack([gradients / design.scale[fits] + w, totals]) / n_rows[
        :, None
    ]
