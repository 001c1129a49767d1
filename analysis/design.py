"""One activation matrix, shared by many fits that each standardise on their own rows."""

from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats, Ints

_BLOCK = 256  # features held in float64 at a time


class NotConverged(ArithmeticError):
    """A solver ran out of steps. Its result would decide verdicts, so there is none."""


@dataclass(frozen=True)
class Design:
    """`columns` is the matrix transposed, (n_features, n_rows); the rest have a row per fit.

    `columns` is standardised over all rows, but only so that float32 sums are accurate: `mean` and
    `scale` restate each fit's own standardisation on top of it, so no test row informs a fit.
    `counts` says how often each row is in a fit's training set.
    """

    columns: Floats
    counts: Floats
    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Floats, counts: Ints | Bools) -> "Design":
        if not np.isfinite(X).all():
            raise ValueError("the activations hold NaN or infinity")
        columns = np.array(X.T, dtype=np.float32, order="C")
        columns -= columns.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
        spread = np.sqrt(np.einsum("ij,ij->i", columns, columns) / len(X))
        columns /= np.where(spread > 0, spread, 1)[:, None]

        shares = counts / counts.sum(axis=1, keepdims=True)
        mean, square = np.empty((2, len(counts), len(columns)))
        for start in range(0, len(columns), _BLOCK):
            part = slice(start, start + _BLOCK)
            block = columns[part].astype(float).T
            mean[:, part], square[:, part] = shares @ block, shares @ block**2
        variance = square - mean**2
        # What is left of a constant column's variance is rounding error.
        scale = np.sqrt(np.where(variance > 1e-10 * square, variance, 1))
        return cls(columns, *(array.astype(np.float32) for array in (counts, mean, scale)))

    def restricted(self, fit: int, features: Ints) -> "Design":
        """One fit on some of the features."""
        one = slice(fit, fit + 1)
        return Design(
            self.columns[features],
            self.counts[one],
            self.mean[one, features],
            self.scale[one, features],
        )
