"""How many features a text activates, and how unevenly (H1)."""

from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats
from pytest_claims.analysis.intervals import Estimate, clustered_mean, from_resamples
from pytest_claims.analysis.sae.agreement import spearman
from pytest_claims.analysis.sae.pooled import Pooled
from pytest_claims.analysis.sae.specialists import TOP


@dataclass(frozen=True)
class Sparsity:
    """The groups' sparsity, with one value per group. L0 is a text's count of non-zero features.

    `at_equal_length` scales each text's L0 to the mean length, by a power law fitted to all texts.
    `survives` is the rank correlation of the groups' L0 with and without that. `text_shares` are
    the texts' L0 as shares of the dictionary, and `share` is their mean.
    """

    share: Estimate
    text_shares: Floats
    l0: Floats
    at_equal_length: Floats
    lengths: Floats
    with_length: float
    survives: Estimate
    gini: Floats
    concentration: Floats


def gini_and_concentration(features: Floats) -> tuple[float, float]:
    """Compute the five highest peaks' Gini coefficient, and their fraction of all peaks."""
    peaks = features.max(axis=0).astype(float)
    if not (top := np.sort(peaks)[-TOP:]).any():
        return np.nan, np.nan
    return np.abs(top[:, None] - top).sum() / (2 * TOP * top.sum()), top.sum() / peaks.sum()


def measure(pooled: Pooled) -> Sparsity:
    l0, weights = np.count_nonzero(pooled.features, axis=1), pooled.weightings()
    length = np.log(pooled.lengths / pooled.lengths.mean())
    power = np.polyfit(length, np.log1p(l0), 1)[0] if np.ptp(length) else 0
    plain, adjusted = weights @ l0, weights @ (l0 * np.exp(-power * length))
    unevenness = [gini_and_concentration(pooled.features[group.rows]) for group in pooled.groups]
    return Sparsity(
        clustered_mean(l0 / pooled.features.shape[1], pooled.sets),
        l0 / pooled.features.shape[1],
        plain[0],
        adjusted[0],
        weights[0] @ pooled.lengths,
        spearman(l0, pooled.lengths),
        from_resamples([spearman(*pair) for pair in zip(plain[1:], adjusted[1:], strict=True)]),
        *np.transpose(unevenness),
    )
