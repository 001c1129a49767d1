"""How far sets of neurons overlap, within one generator and between several (paper §4, §6.2)."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats

Sets = Sequence[Collection[int]]


@dataclass(frozen=True)
class Halves:
    """The neurons selected on the first and second half of the sources, in each halving."""

    first: list[list[int]]
    second: list[list[int]]
    n_neurons: int
    n_layers: int

    @property
    def all(self) -> list[list[int]]:
        return [*self.first, *self.second]


def jaccards(these: Sets, those: Sets, *, both_empty: float = 0.0) -> Floats:
    """Compute the Jaccard index of each of `these` (rows) with each of `those` (columns)."""
    others = [set(b) for b in those]
    return np.array(
        [
            [len(a & b) / len(a | b) if a or b else both_empty for b in others]
            for a in map(set, these)
        ]
    )


def by_chance(size: float, other_size: float, n_neurons: int) -> float:
    """Approximate two random sets' Jaccard as the paper does: E[intersection] / E[union]."""
    shared = size * other_size / n_neurons
    return shared / (size + other_size - shared) if shared else 0.0


def chances(these: Sets, those: Sets, n_neurons: int) -> Floats:
    """Compute `by_chance` for each of `these` (rows) with each of `those` (columns)."""
    return np.array([[by_chance(len(a), len(b), n_neurons) for b in those] for a in these])


def mean_between(table: Floats) -> float:
    """Average the off-diagonal entries of a square table."""
    return float(table[~np.eye(len(table), dtype=bool)].mean())


def above_chance(generators: Sequence[Halves]) -> Floats:
    """Compute Jaccard minus chance, of each generator's first half with each one's second.

    The shape is (n_halvings, n_generators, n_generators). The two sides share no text, so human
    texts that generators have in common cannot make their sets alike.
    """
    firsts = zip(*(halves.first for halves in generators), strict=True)
    seconds = zip(*(halves.second for halves in generators), strict=True)
    n_neurons = generators[0].n_neurons
    pairs = zip(firsts, seconds, strict=True)
    return np.array([jaccards(a, b) - chances(a, b, n_neurons) for a, b in pairs])


def block_excess(tables: Floats, groups: Sequence[object]) -> Floats:
    """Subtract each table's mean between groups from its off-diagonal mean within groups."""
    same = np.array([[a == b for b in groups] for a in groups])
    within = same & ~np.eye(len(groups), dtype=bool)
    return np.asarray(tables[..., within].mean(axis=-1) - tables[..., ~same].mean(axis=-1))


def core(sets: Sets) -> list[int]:
    """List the neurons that are in at least half of the sets."""
    votes = Counter(neuron for neurons in sets for neuron in neurons)
    return sorted(neuron for neuron, n in votes.items() if 2 * n >= len(sets))
