"""The L2 evaluator (paper §3.3), converged, for all cells at once.

Each fit minimises ½‖w‖² + Σ log-loss over its standardised training rows, with a free intercept.
The fits advance together by Newton steps, so that one product with the shared matrix serves them
all. Scaling is folded into the penalty, and the intercept is the last coefficient.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_claims.analysis.arrays import Bools, Floats
from pytest_claims.analysis.solvers.placement import one_blas_thread
from pytest_claims.analysis.solvers.standardised import NotConverged, StandardisedMatrix

_TOLERANCE = 1e-7  # the Newton decrement, as a share of the objective
_FORCING = 0.2  # how far each Newton system's residual must fall
_STEP_LENGTHS = (2, 1.5, 1, 0.5, 0.2, 0.05, 0.01, 0)
_MOST_STEPS = 200
_RANK = 256


@dataclass(frozen=True)
class Probes:
    """Per fit: `weights` on the design's columns, and the `scores` (log-odds) of every row."""

    weights: Floats
    scores: Floats


@one_blas_thread()
def evaluate(design: StandardisedMatrix, labels: Bools) -> Probes:
    problem = _Problem(design, labels)
    w, scores = np.zeros_like(problem.penalty), np.zeros(design.counts.shape)
    for _ in range(_MOST_STEPS):
        p = expit(scores)
        slope = problem.penalty * w + problem.backward(design.counts * (p - labels))
        step = problem.newton_step(slope, (design.counts * p * (1 - p)).astype(np.float32))
        change = problem.forward(step)
        tried = np.array(
            [problem.objective(w + t * step, scores + t * change) for t in _STEP_LENGTHS]
        )
        length = np.array(_STEP_LENGTHS, dtype=np.float32)[tried.argmin(axis=0)]
        w, scores = w + length * step, scores + length * change
        if (-_dots(slope, step) < _TOLERANCE * tried.min(axis=0)).all():
            return Probes(w[:, :-1], problem.forward(w))
    raise NotConverged("the L2 evaluator did not settle")


class _Problem:
    def __init__(self, design: StandardisedMatrix, labels: Bools) -> None:
        self.Z, self.counts = design.matrix, design.counts
        self.signs = np.where(labels, -1.0, 1.0)
        self.penalty = np.pad(design.scale**2, ((0, 0), (0, 1)))
        self.directions, self.energies = _leading_directions(self.Z)

    def forward(self, w: Floats) -> Floats:
        return w[:, :-1] @ self.Z + w[:, -1:]

    def backward(self, residuals: Floats) -> Floats:
        r = residuals.astype(np.float32, copy=False)
        return np.hstack([r @ self.Z.T, r.sum(axis=1, keepdims=True)])

    def objective(self, w: Floats, scores: Floats) -> Floats:
        losses = np.logaddexp(0, self.signs * scores)
        return _dots(w, self.penalty * w) / 2 + _dots(self.counts, losses)

    def newton_step(self, slope: Floats, curvature: Floats) -> Floats:
        """Conjugate gradients, preconditioned as if all rows had the mean curvature."""
        typical = curvature.mean(axis=1, keepdims=True)
        rest = 1 / (1 + typical * self.energies[0]) if len(self.energies) else 1
        gains = 1 / (1 + typical * self.energies) - rest

        def precondition(r: Floats) -> Floats:
            body = rest * r[:, :-1] + (gains * (r[:, :-1] @ self.directions)) @ self.directions.T
            return np.hstack([body, r[:, -1:] / curvature.sum(axis=1, keepdims=True)])

        step, residual = np.zeros_like(slope), -slope
        direction = precondition(residual)
        size = _dots(residual, direction)
        enough = _FORCING**2 * size
        for _ in range(_MOST_STEPS):
            if not (active := size > enough).any():
                break
            pushed = self.penalty * direction + self.backward(curvature * self.forward(direction))
            length = _ratios(size, _dots(direction, pushed), active)
            step, residual = step + length * direction, residual - length * pushed
            smoothed = precondition(residual)
            size, previous = _dots(residual, smoothed), size
            direction = smoothed + _ratios(size, previous, active) * direction
        return step


def _leading_directions(Z: Floats) -> tuple[Floats, Floats]:
    """Rough eigenvectors and eigenvalues of Z Zᵀ. They affect only the speed of convergence."""
    rank = min(_RANK, *Z.shape)
    sketch = Z @ np.random.default_rng(0).standard_normal((Z.shape[1], rank), dtype=np.float32)
    basis = np.linalg.qr(Z.T @ sketch).Q
    projected = Z @ basis
    energies, rotation = np.linalg.eigh((projected.T @ projected).astype(float))
    kept = energies > 1e-5 * energies.max(initial=0)
    directions = projected @ (rotation[:, kept] / np.sqrt(energies[kept])).astype(np.float32)
    return directions, energies[kept].astype(np.float32)


def _dots(a: Floats, b: Floats) -> Floats:
    """Row by row, as a column."""
    return np.asarray(np.einsum("ij,ij->i", a, b, dtype=float))[:, None]


def _ratios(top: Floats, bottom: Floats, active: Bools) -> Floats:
    return np.divide(top, bottom, out=np.zeros_like(top), where=active).astype(np.float32)
