"""One activation matrix, shared by many fits that each standardise on their own training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats, Ints
from pytest_claims.analysis.solvers.placement import Matrix, placed, transposed

_BLOCK_ENTRIES = 2**19  # of a block of features, so that all passes over it stay in the CPU's cache


class NotConverged(ArithmeticError):
    """A solver ran out of steps. It gives no result, since an inexact one could decide verdicts."""


@dataclass(frozen=True)
class StandardisedMatrix:
    """The design matrix of several fits, with the statistics that standardise it for each.

    The stored matrix is standardised on all rows, but only so that float32 sums are accurate.
    `mean` and `scale` apply each fit's own standardisation on top of that, so no test row informs
    a fit.

    Attributes
    ----------
    columns : ndarray of shape (n_features, n_rows)
        The activations, transposed, minus `centre` and divided by `spread`.
    counts : ndarray of shape (n_fits, n_rows)
        How often each row is in each fit's training set.
    mean, scale : ndarray of shape (n_fits, n_features)
        The mean and standard deviation of `columns` over each fit's training set.
    centre, spread : ndarray of shape (n_features,)
        The mean and standard deviation of the raw activations over all rows.
    """

    columns: Floats
    counts: Floats
    mean: Floats
    scale: Floats
    centre: Floats
    spread: Floats

    @cached_property
    def matrix(self) -> Matrix:
        """`columns` as a matmul operand, on the current device."""
        return placed(self.columns)

    @classmethod
    def of(cls, X: Floats, counts: Ints | Bools) -> "StandardisedMatrix":
        """Standardise `X` (n_rows, n_features) for the training sets `counts` (n_fits, n_rows)."""
        columns = transposed(X)
        n_features, n_rows = columns.shape
        row_weights = counts / counts.sum(axis=1, keepdims=True)
        centre, spread = np.empty((2, n_features), dtype=np.float32)
        mean, mean_square = np.empty((2, len(counts), n_features))

        # The buffer is reused, since mapping fresh memory costs more than the arithmetic.
        block_size = 16 * max(_BLOCK_ENTRIES // (16 * n_rows), len(counts) // 16, 1)
        buffer = np.empty((min(block_size, n_features), n_rows))
        for start in range(0, n_features, block_size):
            part = slice(start, start + block_size)
            centre[part], spread[part] = _standardise_in_place(columns[part])
            block = buffer[: len(columns[part])]
            block[:] = columns[part]
            mean[:, part] = row_weights @ block.T
            mean_square[:, part] = row_weights @ np.square(block, out=block).T

        variance = mean_square - mean**2
        # What is left of a constant column's variance is rounding error.
        scale = np.sqrt(np.where(variance > 1e-10 * mean_square, variance, 1))
        arrays = (counts, mean, scale, centre, spread)
        return cls(columns, *(array.astype(np.float32) for array in arrays))


def _standardise_in_place(columns: Floats) -> tuple[Floats, Floats]:
    """Give each feature a mean of 0 and a standard deviation of 1, and return the former ones."""
    if not np.isfinite(columns).all():
        raise ValueError("the activations hold NaN or infinity")
    centre = columns.mean(axis=1, dtype=np.float64).astype(np.float32)
    columns -= centre[:, None]
    spread = np.sqrt(np.einsum("ij,ij->i", columns, columns) / columns.shape[1])
    spread[spread == 0] = 1
    columns /= spread[:, None]
    return centre, spread
