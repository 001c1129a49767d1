"""Where in the encoder the selected neurons lie (paper §6.1, §6.3)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Bools, Ints
from pytest_claims.analysis.intervals import Estimate, half_mean, least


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

    def in_last(self, neurons: Sequence[int]) -> Bools:
        """Whether each neuron lies in the last layer."""
        return np.asarray(np.asarray(neurons, dtype=int) // self.width == self.n_layers - 1)

    def last_lead(self, sets: Sequence[Sequence[int]]) -> Estimate:
        """The last layer's least lead over another layer, in its share of each half's selection.

        Taking the strongest rival of each half would set it against the luckiest of eleven.
        """
        counts = np.array([self.counts(neurons) for neurons in sets])
        with np.errstate(invalid="ignore"):
            *others, last = counts.T / counts.sum(axis=1)
        return least([half_mean(last - other) for other in others or [0]])
