"""Rank correlations of the top stable neurons with the texts' surface features (Appendix K)."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import Estimate, around
from pytest_claims.analysis.neurons import splits
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations, stable_set
from pytest_claims.analysis.neurons.patching import random_sets

FEATURES = ("type_token_ratio", "mean_word_length", "mean_sentence_length", "punctuation_density")
N_NEURONS = 10
FALSE_DISCOVERY_RATE = 0.05

_PUNCTUATION = set(string.punctuation + "–—") - set("^_")


@dataclass(frozen=True)
class Surface:
    """Spearman's correlations between neurons and surface features.

    `rho` is (n_neurons, n_features), and `survives` marks those that pass Benjamini-Hochberg.

    `strongest` is the largest |rho|, and `explained` the largest R² of a neuron's ranks on those of
    all four features. `in_random_sets` is the mean of `strongest` over sets of random neurons.
    """

    neurons: list[int]
    rho: list[list[float]]
    survives: list[list[bool]]
    strongest: Estimate
    explained: Estimate
    in_random_sets: float

    def best(self) -> tuple[int, str, float] | None:
        """Return the neuron, feature and rho of the strongest correlation that survives."""
        strength = np.abs(self.rho) * self.survives
        i, j = np.unravel_index(strength.argmax(), strength.shape)
        return (self.neurons[i], FEATURES[j], self.rho[i][j]) if strength.any() else None


def statistics(text: str) -> tuple[float, float, float, float]:
    """Compute the four `FEATURES` of a text, which are NaN if it has no words."""
    if not (words := text.split()):
        return (np.nan,) * 4
    n_sentences = sum(bool(piece.strip()) for piece in re.split(r"[.!?]+", text))
    return (
        len({word.lower() for word in words}) / len(words),
        sum(map(len, words)) / len(words),
        len(words) / max(n_sentences, 1),
        sum(character in _PUNCTUATION for character in text) / len(text),
    )


def top_by_weight(cells: Sequence[FoldFit]) -> list[int]:
    """List the ten stable neurons with the largest mean absolute L1 weight."""
    totals = np.zeros(len(cells[0].weights))
    for cell in cells:
        totals[cell.selection.features] += np.abs(cell.selection.weights)
    stable = stable_set([cell.selection for cell in cells])
    return sorted(stable, key=lambda neuron: -totals[neuron])[:N_NEURONS]


def correlate(sample: LabelledActivations, texts: Sequence[str], neurons: list[int]) -> Surface:
    """Correlate the neurons with the texts' surface features, with a bootstrap of sources."""
    from scipy import stats

    features = np.array([statistics(text) for text in texts])
    rows = np.flatnonzero(~np.isnan(features[:, 0]))
    feature_ranks = stats.rankdata(features[rows], axis=0)

    def ranks(columns: Sequence[int] | Ints) -> Floats:
        return np.asarray(stats.rankdata(sample.X[np.ix_(rows, np.asarray(columns))], axis=0))

    neuron_ranks, once = ranks(neurons), np.ones(len(rows), dtype=int)
    rho, r_squared = _correlations(neuron_ranks, feature_ranks, once)
    t = np.abs(rho) * np.sqrt((len(rows) - 2) / np.maximum(1 - rho**2, 1e-300))
    adjusted = stats.false_discovery_control(2 * stats.t.sf(t, len(rows) - 2), axis=None)
    fits = [
        _correlations(neuron_ranks, feature_ranks, n)
        for n in splits.source_counts(sample.sources[rows])
    ]
    controls = random_sets(sample.X.shape[1], len(neurons))
    in_random = [np.abs(_correlations(ranks(s), feature_ranks, once)[0]).max() for s in controls]
    return Surface(
        neurons=neurons,
        rho=rho.tolist(),
        survives=(adjusted.reshape(rho.shape) <= FALSE_DISCOVERY_RATE).tolist(),
        strongest=around(
            float(np.abs(rho).max()), [np.abs(correlations).max() for correlations, _ in fits]
        ),
        explained=around(float(r_squared.max()), [explained.max() for _, explained in fits]),
        in_random_sets=float(np.mean(in_random)),
    )


def _correlations(neurons: Floats, features: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """Compute the correlations, 0 for a constant, and each neuron's R² on all features."""
    covariance = np.cov(neurons, features, rowvar=False, fweights=counts)
    deviations = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    correlation, n = covariance / np.outer(deviations, deviations), neurons.shape[1]
    rho = correlation[:n, n:]
    return rho, np.einsum("ij,jk,ik->i", rho, np.linalg.pinv(correlation[n:, n:]), rho)
