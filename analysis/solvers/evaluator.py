"""The L2 evaluator (paper §3.3): ridge logistic regression, solved to convergence for many fits.

Each fit minimises ½‖w‖² + Σ log-loss over its standardised training rows, with an unpenalised
intercept. The fits take their Newton-CG steps together, so that one matmul with the shared matrix
serves them all. Each fit's scaling is folded into its penalty, and its intercept is the last
coefficient.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pytest_claims.analysis.arrays import Bools, Floats
from pytest_claims.analysis.solvers.placement import Matrix, one_blas_thread
from pytest_claims.analysis.solvers.standardised import NotConverged, StandardisedMatrix

_TOLERANCE = 1e-7  # on the Newton decrement, relative to the objective
_FORCING = 0.2  # the factor by which CG reduces the residual of each Newton system
_STEP_LENGTHS = (2, 1.5, 1, 0.5, 0.2, 0.05, 0.01, 0)
_MAX_STEPS = 200
_RANK = 256  # of the preconditioner


@dataclass(frozen=True)
class Probes:
    """Fitted linear probes, one in each row.

    `weights` (n_fits, n_features) apply to `StandardisedMatrix.columns`. `scores` (n_fits, n_rows)
    are the log-odds of every row, whether or not it was trained on.
    """

    weights: Floats
    scores: Floats


@one_blas_thread()
def evaluate(design: StandardisedMatrix, labels: Bools) -> Probes:
    """Fit an L2-penalised logistic regression on each training set of `design`."""
    problem = _Problem(design, labels)
    w, scores = np.zeros_like(problem.penalty), np.zeros(design.counts.shape)
    for _ in range(_MAX_STEPS):
        p = expit(scores)
        gradient = problem.penalty * w + problem.backward(design.counts * (p - labels))
        step = problem.newton_step(gradient, (design.counts * p * (1 - p)).astype(np.float32))
        change = problem.forward(step)
        objectives = np.array(
            [problem.objective(w + t * step, scores + t * change) for t in _STEP_LENGTHS]
        )
        length = np.array(_STEP_LENGTHS, dtype=np.float32)[objectives.argmin(axis=0)]
        w, scores = w + length * step, scores + length * change
        if (-_dots(gradient, step) < _TOLERANCE * objectives.min(axis=0)).all():
            return Probes(w[:, :-1], problem.forward(w))
    raise NotConverged("the L2 evaluator did not settle")


def softplus(x: Floats) -> Floats:
    """Compute log(1 + eˣ). Unlike `np.logaddexp`, these ufuncs are vectorised."""
    result = np.abs(x)
    np.exp(np.negative(result, out=result), out=result)
    np.log1p(result, out=result)
    result += np.maximum(x, 0)
    return result


class _Problem:
    """The objectives of all fits. Every argument and result has a row for each fit."""

    def __init__(self, design: StandardisedMatrix, labels: Bools) -> None:
        self.Z, self.counts = design.matrix, design.counts
        self.signs = np.where(labels, -1.0, 1.0)
        self.penalty = np.pad(design.scale**2, ((0, 0), (0, 1)))
        self.eigenvectors, self.eigenvalues = _leading_eigenpairs(design)

    def forward(self, w: Floats) -> Floats:
        """Map coefficients to the score of every row."""
        return w[:, :-1] @ self.Z + w[:, -1:]

    def backward(self, residuals: Floats) -> Floats:
        """Map a gradient with respect to the scores to one with respect to the coefficients."""
        r = residuals.astype(np.float32, copy=False)
        return np.hstack([r @ self.Z.T, r.sum(axis=1, keepdims=True)])

    def objective(self, w: Floats, scores: Floats) -> Floats:
        return _dots(w, self.penalty * w) / 2 + _dots(self.counts, softplus(self.signs * scores))

    def newton_step(self, gradient: Floats, curvature: Floats) -> Floats:
        """Solve the Newton systems inexactly, by preconditioned conjugate gradients.

        `curvature` is the loss's second derivative at each row. The preconditioner is a low-rank
        inverse of the Hessian that the fit would have if all rows had the mean curvature.
        """
        mean_curvature = curvature.mean(axis=1, keepdims=True)
        rest = 1 / (1 + mean_curvature * self.eigenvalues[0]) if len(self.eigenvalues) else 1
        gains = 1 / (1 + mean_curvature * self.eigenvalues) - rest
        intercept_curvature = curvature.sum(axis=1, keepdims=True)

        def precondition(r: Floats) -> Floats:
            low_rank = (gains * (r[:, :-1] @ self.eigenvectors)) @ self.eigenvectors.T
            return np.hstack([rest * r[:, :-1] + low_rank, r[:, -1:] / intercept_curvature])

        def hessian_times(v: Floats) -> Floats:
            return self.penalty * v + self.backward(curvature * self.forward(v))

        step, residual = np.zeros_like(gradient), -gradient
        direction = precondition(residual)
        squared_norm = _dots(residual, direction)
        target = _FORCING**2 * squared_norm
        for _ in range(_MAX_STEPS):
            if not (active := squared_norm > target).any():
                break
            hvp = hessian_times(direction)
            length = _ratios(squared_norm, _dots(direction, hvp), active)
            step, residual = step + length * direction, residual - length * hvp
            preconditioned = precondition(residual)
            squared_norm, previous = _dots(residual, preconditioned), squared_norm
            direction = preconditioned + _ratios(squared_norm, previous, active) * direction
        return step


def _leading_eigenpairs(design: StandardisedMatrix) -> tuple[Floats, Floats]:
    """Approximate the top eigenvectors and eigenvalues of Z Zᵀ, in ascending order.

    They affect only the speed of convergence. With few features they are exact, and otherwise they
    come from a randomised SVD (Halko, Martinsson and Tropp, 2011).
    """
    if len(design.columns) <= min(_RANK, design.columns.shape[1]):
        eigenvectors, eigenvalues = _eigenpairs(design.columns @ design.columns.T, cutoff=1e-5)
        return eigenvectors.astype(np.float32), eigenvalues.astype(np.float32)
    projected = design.matrix @ _leading_row_space(design.matrix)
    rotation, eigenvalues = _eigenpairs(projected.T @ projected, cutoff=1e-5)
    eigenvectors = projected @ (rotation / np.sqrt(eigenvalues)).astype(np.float32)
    return eigenvectors, eigenvalues.astype(np.float32)


def _leading_row_space(Z: Matrix) -> Floats:
    """Find an orthonormal basis, of shape (n_rows, rank), near the top right singular vectors."""
    rank = min(_RANK, *Z.shape)
    noise = np.random.default_rng(0).standard_normal((Z.shape[1], rank), dtype=np.float32)
    sketch = Z.T @ (Z @ noise)
    # Whitening spans the same space as a QR decomposition, and is far faster on a tall matrix.
    blocks = (block.astype(float) for block in np.array_split(sketch, len(sketch) // 1024 + 1))
    gram = sum((block.T @ block for block in blocks), np.zeros((rank, rank)))
    rotation, eigenvalues = _eigenpairs(gram, cutoff=1e-13)
    return sketch @ (rotation / np.sqrt(eigenvalues)).astype(np.float32)


def _eigenpairs(gram: Floats, cutoff: float) -> tuple[Floats, Floats]:
    """Diagonalise a Gram matrix, without the eigenvalues below `cutoff` times the largest."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram.astype(float))
    kept = eigenvalues > cutoff * eigenvalues.max(initial=0)
    return eigenvectors[:, kept], eigenvalues[kept]


def _dots(a: Floats, b: Floats) -> Floats:
    """Take the dot product of each row of `a` with that of `b`, as a float64 column."""
    return np.asarray(np.einsum("ij,ij->i", a, b, dtype=float))[:, None]


def _ratios(numerator: Floats, denominator: Floats, active: Bools) -> Floats:
    """Divide where `active`, and give 0 for the fits that have finished."""
    ratios = np.divide(numerator, denominator, out=np.zeros_like(numerator), where=active)
    return np.asarray(ratios, dtype=np.float32)
