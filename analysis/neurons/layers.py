"""Where in the encoder the selected neurons lie (paper §6.1, §6.3)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Bools, Ints
from pytest_claims.analysis.intervals import Estimate, half_mean, least


@dataclass(frozen=True)
class Layout:
    """The shape of an encoder's activations. Neurons are numbered layer by layer."""

    n_layers: int
    width: int

    @property
    def n_neurons(self) -> int:
        return self.n_layers * self.width

    def name(self, neuron: int) -> str:
        """Name a neuron "layer/unit" as the paper does, with layers from 1 and units from 0."""
        return f"{neuron // self.width + 1}/{neuron % self.width}"

    def counts(self, neurons: Sequence[int] | Ints) -> Ints:
        """Count the neurons in each layer."""
        return np.bincount(np.asarray(neurons, dtype=int) // self.width, minlength=self.n_layers)

    def last_share(self, neurons: Sequence[int]) -> float:
        """Compute the fraction of the neurons in the last layer, or NaN if there are none."""
        return float(self.counts(neurons)[-1] / len(neurons)) if len(neurons) else math.nan

    def in_last(self, neurons: Sequence[int]) -> Bools:
        """Mark the neurons that lie in the last layer."""
        return np.asarray(np.asarray(neurons, dtype=int) // self.width == self.n_layers - 1)

    def last_lead(self, sets: Sequence[Sequence[int]]) -> Estimate:
        """Estimate the last layer's smallest lead over another, in its fraction of a selection.

        `sets` are the selections on random halves. Taking the strongest rival within each half
        would compare the last layer with the luckiest of eleven.
        """
        counts = np.array([self.counts(neurons) for neurons in sets])
        with np.errstate(invalid="ignore"):
            *others, last = counts.T / counts.sum(axis=1)
        return least([half_mean(last - other) for other in others or [0]])
