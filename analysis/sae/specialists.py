"""Specialist features, and how far the forms of a topic share them (the post's H1).

`features` is a (n_texts, n_features) matrix of activations pooled over each text. A topic is a
(n_sets, n_forms) matrix of its texts' row numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import Estimate, from_permutations
from pytest_claims.analysis.sae.pooled import N_SPLITS, SEED, Pooled, comparable

TOP = 5
ACTIVE_PER_TEXT = 6  # what the post's threshold of 5.0 leaves at layer 11
N_PERMUTATIONS = 199


@dataclass(frozen=True)
class Overlap:
    """Jaccard indices of top-five lists. `same_form` and `other_form` are between halves."""

    across_forms: float
    by_topic: dict[str, float]
    shared: dict[str, float]
    by_definition: dict[str, float]
    same_form: float
    other_form: float
    gap: Estimate


@dataclass(frozen=True)
class Halves:
    """For each halving of the sets, the Jaccard index between the halves' top five: in one form,
    across forms, and with the texts dealt to the groups at random."""

    same_form: Floats
    other_form: Floats
    shuffled: Floats


def threshold_for(features: Floats, active_per_text: float = ACTIVE_PER_TEXT) -> float:
    """The level that so many features of an average text exceed. Dictionaries differ in scale."""
    share = min(1.0, active_per_text / features.shape[1])
    return max(float(np.quantile(features, 1 - share)), 0.0)


def token_counts(texts: Sequence[Sequence[int]]) -> Floats:
    """Tokens in the place of features: a dictionary with no model behind it."""
    known = np.unique(np.concatenate(texts))
    counts = [np.bincount(known.searchsorted(text), minlength=len(known)) for text in texts]
    return np.array(counts, dtype=np.float32)


def signed_parts(vectors: Floats) -> Floats:
    """Raw coordinates in the place of features: how far each lies above and below its mean."""
    centred = vectors - vectors.mean(axis=0)
    return np.hstack([centred.clip(0), (-centred).clip(0)])


class Contrast:
    """One topic against the texts of all the others."""

    def __init__(self, features: Floats, topic: Ints, threshold: float) -> None:
        hits = features > threshold
        inside = hits[topic.ravel()].sum(axis=0)
        outside = hits.sum(axis=0) - inside
        # The rest can reach no score of 0, even in a half sample.
        self.candidates = np.flatnonzero((2 * inside >= outside) & features[topic.ravel()].any(0))
        self.features, self.hits = features[:, self.candidates], hits[:, self.candidates]
        self.outside = outside[self.candidates]
        self.n_sets = len(topic)

    def specialists(self, groups: Ints) -> Ints:
        """The top five of each group of rows (the last axis), padded with -1.

        A feature scores the group's texts above the threshold less the contrast set's, the latter
        scaled down for a half sample. Ties go to the larger mean, then to the lower index.
        """
        share = 1 if groups.shape[-1] == self.n_sets else 0.5
        rows, position = np.unique(groups, return_inverse=True)
        members = np.zeros((*groups.shape[:-1], len(rows)))
        np.put_along_axis(members, position, 1, axis=-1)
        members = members.reshape(-1, len(rows))
        scores = members @ self.hits[rows] - share * self.outside
        totals = members @ self.features[rows]
        # Scores lie on a grid of halves, so a quarter at most can only break ties.
        keys = scores + totals / (4 * totals.max(initial=1))
        keys[(scores < 0) | (totals <= 0)] = -1
        return self._best(keys).reshape(*groups.shape[:-1], TOP)

    def _best(self, keys: Floats) -> Ints:
        best = np.full((len(keys), TOP), -1)
        every = np.arange(len(keys))
        for place in range(min(TOP, keys.shape[1])):
            winner = keys.argmax(axis=1)
            best[:, place] = np.where(keys[every, winner] >= 0, self.candidates[winner], -1)
            keys[every, winner] = -1
        return best


def highest_peaks(features: Floats, groups: Ints) -> Ints:
    """The candidates of the author's earlier code: the five largest single activations."""
    peaks = features[groups].max(axis=-2)
    best = np.argsort(-peaks, axis=-1, kind="stable")[..., :TOP]
    return np.where(np.take_along_axis(peaks, best, axis=-1) > 0, best, -1)


def jaccard(a: Ints, b: Ints) -> Floats:
    """Of every list in `a` (..., m, 5) with every list in `b` (..., n, 5). Empty lists give 0."""
    shared, sizes = (
        _in_common(a, b),
        (a >= 0).sum(-1)[..., :, None] + (b >= 0).sum(-1)[..., None, :],
    )
    return np.asarray(shared / np.maximum(sizes - shared, 1))


def _in_common(a: Ints, b: Ints) -> Ints:
    a, b = a[..., :, None, :, None], b[..., None, :, None, :]
    return np.asarray(((a == b) & (a >= 0)).sum(axis=(-1, -2)))


def overlap(pooled: Pooled) -> Overlap:
    """The post's Jaccard across forms, and its gap to what two halves of one form reach."""
    features, topics, rng = pooled.features, comparable(pooled.topics), np.random.default_rng(SEED)
    scored, peaked, halves, n_shared = [], [], [], []
    for topic in topics.values():
        contrast = Contrast(features, topic, pooled.threshold)
        lists = contrast.specialists(topic.T)
        scored.append(_between_forms(lists))
        n_shared.append(float(_in_common(lists, lists)[np.triu_indices(len(lists), k=1)].mean()))
        peaked.append(_between_forms(highest_peaks(features, topic.T)))
        splits = _splits(len(topic), rng)
        orders = [topic, *(rng.permuted(topic, axis=1) for _ in range(N_PERMUTATIONS))]
        halves.append([_between_halves(contrast, order, splits).mean(axis=1) for order in orders])

    same, other = np.average(halves, axis=0, weights=[len(pairs) for pairs in scored]).T
    gaps = same - other
    if not (same.any() or other.any()):  # no specialists, so nothing was measured
        gaps = np.full_like(gaps, np.nan)
    definitions = {}
    for name, pairs in {"top scores": scored, "highest peaks": peaked}.items():
        definitions[f"{name}, mean of pairs"] = float(np.concatenate(pairs).mean())
        definitions[f"{name}, mean of topics"] = float(np.mean([p.mean() for p in pairs]))
    return Overlap(
        across_forms=definitions["top scores, mean of pairs"],
        by_topic={name: float(pairs.mean()) for name, pairs in zip(topics, scored, strict=True)},
        shared=dict(zip(topics, n_shared, strict=True)),
        by_definition=definitions,
        same_form=float(same[0]),
        other_form=float(other[0]),
        gap=from_permutations(float(gaps[0]), gaps[1:]),
    )


def between_halves(pooled: Pooled) -> Halves:
    """The halvings are the same for any features, so that two results can be compared in pairs."""
    rng, topics = np.random.default_rng(SEED), comparable(pooled.topics)
    shuffled, found = pooled.shuffled(rng).topics, []
    for name, topic in topics.items():
        splits = _splits(len(topic), rng)
        real, floor = (
            _between_halves(Contrast(pooled.features, sets, pooled.threshold), sets, splits)
            for sets in (topic, shuffled[name])
        )
        found.append([*real, floor[1]])
    n_pairs = [topic.shape[1] * (topic.shape[1] - 1) for topic in topics.values()]
    return Halves(*np.average(found, axis=0, weights=n_pairs))


def _splits(n_sets: int, rng: np.random.Generator) -> Ints:
    orders = np.array([rng.permutation(n_sets) for _ in range(N_SPLITS)])
    return orders[:, : n_sets // 2 * 2].reshape(N_SPLITS, 2, -1)


def _between_forms(lists: Ints) -> Floats:
    return jaccard(lists, lists)[np.triu_indices(len(lists), k=1)]


def _between_halves(contrast: Contrast, topic: Ints, splits: Ints) -> Floats:
    """Jaccard of the two halves of the sets, in one form and across forms: shape (2, n_splits)."""
    lists = contrast.specialists(topic[splits].swapaxes(-1, -2))
    tables, same = jaccard(lists[:, 0], lists[:, 1]), np.eye(topic.shape[1], dtype=bool)
    return np.array([tables[:, mask].mean(axis=1) for mask in (same, ~same)])
