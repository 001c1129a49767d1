"""One activation matrix, shared by many fits that each standardise on their own rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats, Ints
from pytest_claims.analysis.solvers.placement import placed

_TILE = 128
_BLOCK = 256  # features held in float64 at a time


class NotConverged(ArithmeticError):
    """A solver ran out of steps. Its result would decide verdicts, so there is none."""


@dataclass(frozen=True)
class StandardisedMatrix:
    """`columns` is the matrix transposed, (n_features, n_rows).

    It is standardised by the `centre` and `spread` of all rows, but only so that float32 sums are
    accurate: `mean` and `scale` restate each fit's own standardisation on top of it, so no test
    row informs a fit. `counts` says how often each row is in a fit's training set.
    """

    columns: Floats
    counts: Floats
    mean: Floats
    scale: Floats
    centre: Floats
    spread: Floats

    @cached_property
    def matrix(self) -> Floats:
        """`columns`, for products only, where those are taken."""
        return placed(self.columns)

    @classmethod
    def of(cls, X: Floats, counts: Ints | Bools) -> "StandardisedMatrix":
        if not np.isfinite(X).all():
            raise ValueError("the activations hold NaN or infinity")
        columns = np.empty(X.shape[::-1], dtype=np.float32)
        for start in range(0, len(X), _TILE):  # five times as fast as all at once
            columns[:, start : start + _TILE] = X[start : start + _TILE].T
        centre = columns.mean(axis=1, dtype=np.float64).astype(np.float32)
        columns -= centre[:, None]
        spread = np.sqrt(np.einsum("ij,ij->i", columns, columns) / len(X))
        spread[spread == 0] = 1
        columns /= spread[:, None]

        shares = counts / counts.sum(axis=1, keepdims=True)
        mean, square = np.empty((2, len(counts), len(columns)))
        for start in range(0, len(columns), _BLOCK):
            part = slice(start, start + _BLOCK)
            block = columns[part].astype(float).T
            mean[:, part], square[:, part] = shares @ block, shares @ block**2
        variance = square - mean**2
        # What is left of a constant column's variance is rounding error.
        scale = np.sqrt(np.where(variance > 1e-10 * square, variance, 1))
        arrays = (counts, mean, scale, centre, spread)
        return cls(columns, *(array.astype(np.float32) for array in arrays))
