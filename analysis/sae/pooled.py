"""Feature vectors of matched texts, pooled over tokens, and the ways to resample them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import Estimate, around, least

FEWEST_SETS = 6
N_SPLITS = 20
N_RESAMPLES = 100
SEED = 42


@dataclass(frozen=True)
class Group:
    """The texts of one topic in one form, as row indices."""

    topic: str
    form: str
    rows: Ints

    @property
    def name(self) -> str:
        return f"{self.topic}/{self.form}"


@dataclass(frozen=True)
class Pooled:
    """The feature activations of all texts, each pooled over its tokens.

    `features` is (n_texts, n_features). Each of `topics` is a (n_sets, n_forms) matrix of row
    indices. A feature fires on a text when it is above `threshold`. `lengths` are in tokens.
    """

    features: Floats
    topics: Mapping[str, Ints]
    forms: Mapping[str, Sequence[str]]
    threshold: float
    lengths: Ints

    @cached_property
    def groups(self) -> list[Group]:
        return [
            Group(topic, form, rows)
            for topic, matrix in self.topics.items()
            for form, rows in zip(self.forms[topic], matrix.T, strict=True)
        ]

    @cached_property
    def cosines(self) -> Floats:
        """The cosine similarity of each pair of texts, which is 0 for one without features."""
        return normalised(self.gram)

    @cached_property
    def gram(self) -> Floats:
        """The inner product of each pair of texts."""
        used = self.features[:, self.features.any(axis=0)].astype(float)
        return np.asarray(used @ used.T)

    def of_texts(self, values: Sequence[object]) -> Ints:
        """Turn one label per group into one integer code per text."""
        codes = np.empty(len(self.features), dtype=int)
        for group, value in zip(self.groups, values, strict=True):
            codes[group.rows] = list(values).index(value)
        return codes

    @property
    def sets(self) -> Ints:
        return sets_of(self.topics)

    @cached_property
    def counts(self) -> Floats:
        """How often each text is drawn in each bootstrap resample: (1 + 100, n_texts).

        The first row is the data itself. The others resample each topic's sets, in the same way for
        any features, so that two results can be compared in pairs.
        """
        rng, counts = np.random.default_rng(SEED), np.ones((1 + N_RESAMPLES, len(self.features)))
        for matrix in self.topics.values():
            n = len(matrix)
            counts[1:, matrix] = rng.multinomial(n, np.full(n, 1 / n), N_RESAMPLES)[..., None]
        return counts

    @cached_property
    def members(self) -> Floats:
        """The indicator matrix of the groups' texts: shape (n_groups, n_texts)."""
        return np.array([np.isin(range(len(self.features)), g.rows) for g in self.groups], float)

    def weightings(self) -> Floats:
        """Give the weights of each group's mean in each resample: (1 + 100, n_groups, n_texts)."""
        members = self.members
        return np.asarray(self.counts[:, None] * members / members.sum(axis=1, keepdims=True))

    def halvings(self) -> Iterator[tuple["Pooled", "Pooled"]]:
        """Yield random halves of each topic's sets. A small topic is whole on both sides."""
        rng = np.random.default_rng(SEED)
        for _ in range(N_SPLITS):
            parts = {
                topic: np.array_split(rng.permutation(sets), 2) if len(sets) > 3 else [sets] * 2
                for topic, sets in self.topics.items()
            }
            first, second = (self._only({t: p[i] for t, p in parts.items()}) for i in range(2))
            yield first, second

    def shuffled(self, rng: np.random.Generator) -> "Pooled":
        """Return a copy in which the texts are assigned to the groups at random."""
        order = rng.permutation(len(self.features))
        return replace(self, topics={topic: order[sets] for topic, sets in self.topics.items()})

    def _only(self, topics: Mapping[str, Ints]) -> "Pooled":
        rows = np.sort(np.concatenate([sets.ravel() for sets in topics.values()]))
        renumbered = {topic: rows.searchsorted(sets) for topic, sets in topics.items()}
        return replace(
            self, features=self.features[rows], lengths=self.lengths[rows], topics=renumbered
        )


def resampled(values: Floats) -> Estimate:
    """Make a bootstrap estimate from the value of a statistic in each row of `Pooled.counts`."""
    with np.errstate(invalid="ignore"):
        return around(float(values[0]), values[1:])


def greatest(estimates: Sequence[Estimate]) -> Estimate:
    """Estimate the maximum of several quantities, with the correction of `least`."""
    mirrored = least([Estimate(-e.value, -e.high, -e.low) for e in estimates])
    return Estimate(-mirrored.value, -mirrored.high, -mirrored.low)


def sets_of(topics: Mapping[str, Ints]) -> Ints:
    """Label each text with its set, which is identified by its first row."""
    codes = np.empty(sum(matrix.size for matrix in topics.values()), dtype=int)
    for matrix in topics.values():
        codes[matrix] = matrix[:, :1]
    return codes


def comparable(topics: Mapping[str, Ints]) -> dict[str, Ints]:
    """Keep the topics with two forms or more and enough sets. The rest serve as contrast."""
    return {name: t for name, t in topics.items() if len(t) >= FEWEST_SETS and t.shape[1] >= 2}


def normalised(gram: Floats) -> Floats:
    """Turn Gram matrices, in the last two axes, into cosine similarities."""
    norms = np.sqrt(np.einsum("...ii->...i", gram))
    norms[norms == 0] = 1
    return np.asarray(gram / norms[..., :, None] / norms[..., None, :])
