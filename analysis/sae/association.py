"""Correlations between a specialist's activation and how a model answers (H3).

Tasks form a (n_problems, n_forms) matrix. Form and difficulty confound both, so correlations are
taken within each level and form. The null shuffles whole problems within their level.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import (
    TAIL,
    Estimate,
    PermutationTest,
    from_jackknife,
    from_permutations,
    unbounded,
)
from pytest_claims.analysis.sae.pooled import SEED

N_PERMUTATIONS = 4999
FEWEST_EXCEPTIONS = 5

_TIE = 1e-12  # a shuffle that equals the data counts against rejecting, however both are rounded


@dataclass(frozen=True)
class Association:
    """The correlation `r` in each layer, which is NaN where either variable hardly varies.

    `plain` is the post's, which ignores level and form. `null` has a row for each shuffle, and
    `left_out` one for each problem, with `r` as it is without that problem.
    """

    r: Floats
    plain: list[Estimate]
    null: Floats
    left_out: Floats

    @property
    def p(self) -> Floats:
        """The two-sided permutation p-value in each layer."""
        hits = (np.abs(self.null) >= np.abs(self.r) - _TIE).sum(axis=0)
        return np.where(np.isnan(self.r), np.nan, (1 + hits) / (1 + len(self.null)))


def best_layer(measures: Sequence[Association], layers: slice) -> PermutationTest:
    """Test the highest r of these layers against the highest in each shuffle (max-T).

    Of several measures of the same tasks, a layer's r is the one that most of them reach. The test
    in the other direction asks that every layer be below its shuffles.
    """
    every = np.array([np.vstack([m.r, m.null])[:, layers] for m in measures])
    majority_r = np.sort(np.nan_to_num(every, nan=-np.inf), axis=0)[(len(measures) - 1) // 2]
    if not (known := np.isfinite(majority_r[0])).any():
        return PermutationTest(np.nan, np.nan, np.nan, 1.0, 1.0, N_PERMUTATIONS)
    r, null = majority_r[0, known], majority_r[1:, known]
    n_above, n_below = (null.max(axis=1) >= r.max() - _TIE).sum(), (null <= r + _TIE).sum(axis=0)
    return replace(
        from_permutations(float(r.max()), null.max(axis=1)),
        p_greater=float((1 + n_above) / (1 + len(null))),
        p_less=float((1 + n_below.max()) / (1 + len(null))),
    )


def pooled_r(domains: Sequence[Association], layer: int) -> Estimate:
    """Estimate the mean r over the domains that have one, weighted by their problems.

    The interval is the jackknife's, over problems. A domain whose answers hardly vary is left out,
    since it would pull the mean to 0 whatever the truth.
    """
    if not (known := [domain for domain in domains if np.isfinite(domain.r[layer])]):
        return unbounded(np.nan)
    sizes = np.array([len(domain.left_out) for domain in known])
    weights = sizes / sizes.sum()
    mean = float(weights @ [domain.r[layer] for domain in known])
    variance = weights**2 @ ((sizes - 1) * [domain.left_out[:, layer].var() for domain in known])
    half_width = float(stdtrit(sizes.sum() - len(known), 1 - TAIL) * np.sqrt(variance))
    return (
        Estimate(mean, mean - half_width, mean + half_width)
        if np.isfinite(half_width)
        else unbounded(mean)
    )


def varies(values: Floats) -> bool:
    """Tell whether at least five values differ from the commonest one.

    With one or two right answers the null has so few values that its quantiles mean nothing.
    """
    return bool(values.size - np.unique(values, return_counts=True)[1].max() >= FEWEST_EXCEPTIONS)


def associate(
    activations: Floats, outcomes: Floats, levels: Ints, *, ranked: bool = False
) -> Association:
    """Correlate activations with outcomes in each layer, within level and form.

    `activations` is (n_layers, n_problems, n_forms), `outcomes` is (n_problems, n_forms), and
    `levels` holds each problem's difficulty. The result is the point-biserial r for outcomes of 0
    and 1, and Spearman's if `ranked`.
    """
    variables = np.concatenate([activations, outcomes[None]]).astype(float)
    variables[[not varies(variable) for variable in variables]] = 0
    rng, orders = np.random.default_rng(SEED), np.tile(np.arange(len(levels)), (N_PERMUTATIONS, 1))
    for level in np.unique(levels):
        orders[:, levels == level] = rng.permuted(orders[:, levels == level], axis=1)
    within = _standardised(variables, levels, ranked)
    shuffled = within[-1].reshape(outcomes.shape)[orders].reshape(N_PERMUTATIONS, -1)

    def both(kept: Ints) -> list[Floats]:
        """Correlate over these problems, with and without controlling for level and form."""
        flat = variables[:, kept].reshape(len(variables), -1, 1)
        strata = [(variables[:, kept], levels[kept]), (flat, np.zeros(flat.shape[1], dtype=int))]
        return [rows[:-1] @ rows[-1] for rows in (_standardised(*s, ranked) for s in strata)]

    problems = np.arange(len(levels))
    r, plain = both(problems)
    left_out = np.array([both(np.delete(problems, i)) for i in problems])
    return Association(
        r=r,
        plain=[from_jackknife(float(v), left_out[:, 1, layer]) for layer, v in enumerate(plain)],
        null=shuffled @ within[:-1].T,
        left_out=left_out[:, 0],
    )


def holm(p: Sequence[float] | Floats) -> Floats:
    """Adjust p-values by Holm's method. A NaN is kept, and does not count as a test."""
    values = np.array(p, dtype=float)
    order = np.argsort(values)[: np.isfinite(values).sum()]
    values[order] = np.minimum(
        np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)), 1
    )
    return values


def _standardised(variables: Floats, levels: Ints, ranked: bool) -> Floats:
    """Centre each variable within each level and form, and scale it to a unit vector."""
    from scipy.stats import rankdata

    centred = np.empty_like(variables)
    for level in np.unique(levels):
        in_level = levels == level
        part = (
            rankdata(variables[:, in_level], axis=1) / in_level.sum()
            if ranked
            else variables[:, in_level]
        )
        centred[:, in_level] = part - part.mean(axis=1, keepdims=True)
    rows = centred.reshape(len(variables), -1)
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(norms > 1e-9, norms, np.nan))
