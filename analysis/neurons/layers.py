"""Where in the encoder the selected neurons lie (paper §6.1, §6.3)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Ints
from pytest_claims.analysis.intervals import Estimate, from_resamples, half_mean
from pytest_claims.analysis.neurons import overlap
from pytest_claims.analysis.neurons.overlap import Halves


@dataclass(frozen=True)
class Layout:
    """Neurons are numbered layer by layer."""

    n_layers: int
    width: int

    @property
    def n_neurons(self) -> int:
        return self.n_layers * self.width

    def name(self, neuron: int) -> str:
        """As the paper writes it: layer from 1, unit from 0."""
        return f"{neuron // self.width + 1}/{neuron % self.width}"

    def counts(self, neurons: Sequence[int] | Ints) -> Ints:
        return np.bincount(np.asarray(neurons, dtype=int) // self.width, minlength=self.n_layers)

    def last_share(self, neurons: Sequence[int]) -> float:
        """NaN for an empty set."""
        return float(self.counts(neurons)[-1] / len(neurons)) if len(neurons) else math.nan

    def last_lead(self, sets: Sequence[Sequence[int]]) -> Estimate:
        """The last layer's share of each half's selection, less that of its strongest rival."""
        counts = np.array([self.counts(neurons) for neurons in sets])
        with np.errstate(invalid="ignore"):
            shares = counts / counts.sum(axis=1, keepdims=True)
        return half_mean(shares[:, -1] - shares[:, :-1].max(axis=1, initial=0))

    def core_excess(self, generators: Sequence[Halves]) -> Estimate:
        """The last layer's share of the core, less its mean share of the generators' own sets."""
        return half_mean(
            [
                self.last_share(overlap.core(sets)) - np.mean([self.last_share(s) for s in sets])
                for sets in zip(*(halves.all for halves in generators), strict=True)
            ]
        )


def excess(tuned: Sequence[Sequence[float]], base: Sequence[Sequence[float]]) -> Estimate:
    """Tuned less base. Each holds a row per generator, from the same resamples of the sources."""
    return from_resamples(np.mean(tuned, axis=0) - np.mean(base, axis=0))
