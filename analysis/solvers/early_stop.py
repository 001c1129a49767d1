"""The L2 evaluator as the authors ran it: scikit-learn's L-BFGS, stopped at its default tolerance.

SciPy's optimiser runs once for each fit, as it does inside scikit-learn. The runs are coroutines,
so that one product with the shared matrix gives all of them their next gradient.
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
    from scipy.optimize import minimize

    points = np.zeros((len(design.counts), len(design.columns) + 1))
    caller = getcurrent()

    def optimise() -> Any:
        return minimize(
            caller.switch,
            np.zeros(points.shape[1]),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 5000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * 2.0**-52},
        ).x

    running = {fit: greenlet(optimise) for fit in range(len(points))}
    points[:] = [run.switch() for run in running.values()]
    while fits := list(running):
        for fit, *answer in zip(fits, *_objective(design, labels, fits, points[fits]), strict=True):
            points[fit] = running[fit].switch(tuple(answer))
            if running[fit].dead:
                del running[fit]
    return _probes(design, list(range(len(points))), points)


def _probes(design: StandardisedMatrix, fits: list[int], points: Floats) -> Probes:
    weights = (points[:, :-1] / design.scale[fits]).astype(np.float32)
    offsets = points[:, -1] - np.einsum("ij,ij->i", weights, design.mean[fits], dtype=float)
    return Probes(weights, weights @ design.matrix + offsets[:, None])


def _objective(
    design: StandardisedMatrix, labels: Bools, fits: list[int], points: Floats
) -> tuple[Floats, Floats]:
    """Values and gradients, per training row: the scale on which the tolerance is stated."""
    counts, w = design.counts[fits].astype(float), points[:, :-1]
    scores = _probes(design, fits, points).scores
    losses = counts * np.logaddexp(0, np.where(labels, -scores, scores))
    residuals = counts * (expit(scores) - labels)
    totals = residuals.sum(axis=1, keepdims=True)
    slopes = residuals.astype(np.float32) @ design.matrix.T - totals * design.mean[fits]
    n_rows = counts.sum(axis=1)
    values = losses.sum(axis=1) + (w**2).sum(axis=1) / 2
    return values / n_rows, np.hstack([slopes / design.scale[fits] + w, totals]) / n_rows[:, None]
