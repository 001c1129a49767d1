"""Whether a specialist's activation goes with how a model answers (H3).

Tasks form a (n_problems, n_forms) matrix. Form and difficulty move both sides, so correlations are
taken within each level and form. The null shuffles whole problems within their level.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import TAIL, Estimate
from pytest_claims.analysis.sae.pooled import SEED

N_PERMUTATIONS = 4999
FEWEST_EXCEPTIONS = 5

_TIE = 1e-12  # a shuffle that equals the data counts against rejecting, however both are rounded


@dataclass(frozen=True)
class Association:
    """A correlation per layer, NaN where a side hardly varies. `plain` ignores level and form."""

    r: Floats
    plain: Floats
    null: Floats

    @property
    def p(self) -> Floats:
        """Two-sided."""
        hits = (np.abs(self.null) >= np.abs(self.r) - _TIE).sum(axis=0)
        return np.where(np.isnan(self.r), np.nan, (1 + hits) / (1 + len(self.null)))

    def best(self, layers: slice) -> Estimate:
        """The highest r of these layers.

        Its lower end is set by the highest in each shuffle, which corrects for the choice. Its
        upper end is the highest of the layers' own.
        """
        known = np.isfinite(self.r[layers])
        if not known.any():
            return Estimate(np.nan, np.nan, np.nan)
        r, null = self.r[layers][known], self.null[:, layers][:, known]
        low = r.max() - np.quantile(null.max(axis=1), 1 - TAIL) - _TIE
        high = (r - np.quantile(null, TAIL, axis=0)).max() + _TIE
        return Estimate(float(r.max()), float(low), float(high))


def varies(values: Floats) -> bool:
    """With one or two right answers the null has so few values that its quantiles mean nothing."""
    return bool(values.size - np.unique(values, return_counts=True)[1].max() >= FEWEST_EXCEPTIONS)


def associate(
    activations: Floats, outcomes: Floats, levels: Ints, *, ranked: bool = False
) -> Association:
    """`activations` has a leading axis of layers. This is the point-biserial r for outcomes of 0
    and 1, and Spearman's if `ranked`."""
    from scipy.stats import rankdata

    sides = np.concatenate([activations, outcomes[None]]).astype(float)
    sides[[not varies(side) for side in sides]] = 0
    plain = sides.reshape(len(sides), -1).copy()
    rng, orders = np.random.default_rng(SEED), np.tile(np.arange(len(levels)), (N_PERMUTATIONS, 1))
    for level in np.unique(levels):
        own = levels == level
        part = rankdata(sides[:, own], axis=1) / own.sum() if ranked else sides[:, own]
        sides[:, own] = part - part.mean(axis=1, keepdims=True)
        orders[:, own] = rng.permuted(orders[:, own], axis=1)
    plain = rankdata(plain, axis=1) if ranked else plain
    plain, within = _unit(plain - plain.mean(axis=1, keepdims=True)), _unit(sides)
    shuffled = within[-1].reshape(outcomes.shape)[orders].reshape(N_PERMUTATIONS, -1)
    return Association(within[:-1] @ within[-1], plain[:-1] @ plain[-1], shuffled @ within[:-1].T)


def holm(p: Sequence[float] | Floats) -> Floats:
    """Adjusted p-values. NaN is no test."""
    values = np.array(p, dtype=float)
    order = np.argsort(values)[: np.isfinite(values).sum()]
    values[order] = np.minimum(
        np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)), 1
    )
    return values


def _unit(sides: Floats) -> Floats:
    rows = sides.reshape(len(sides), -1)
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(norms > 1e-9, norms, np.nan))
