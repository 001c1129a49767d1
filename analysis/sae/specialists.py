"""Specialist features, and how far the forms of a topic share them (the post's H1).

`features` is a (n_texts, n_features) matrix of activations pooled over each text. A topic is a
(n_sets, n_forms) matrix of its texts' row indices.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.sae.pooled import N_SPLITS, SEED, Pooled, comparable, resampled

TOP = 5
ACTIVE_PER_TEXT = 6  # what the post's threshold of 5.0 leaves at layer 11


@dataclass(frozen=True)
class Overlap:
    """How far the forms of a topic share their five specialists.

    `across_forms` is the post's Jaccard index. Its ceiling is not 1, since even new texts of the
    same form have other specialists. So the rest compares two halves of the sets: `same_form` and
    `other_form` are Jaccard indices between the halves, and `shuffled` is that with the texts
    assigned to the groups at random.

    `firing_ratio` is how often the specialists of one half fire on the other half in another form,
    over how often they do in their own. It is 0 if all follow form, and 1 if all follow meaning.
    The overlap of lists cannot tell that: semantic features that merely change ranks lower it too.
    """

    across_forms: float
    by_topic: dict[str, float]
    shared: dict[str, float]
    by_definition: dict[str, float]
    firing_ratio: Estimate
    resampled_ratio: Floats
    shuffled: float
    resampled_same: Floats
    resampled_other: Floats

    @property
    def same_form(self) -> float:
        return float(self.resampled_same[0])

    @property
    def other_form(self) -> float:
        return float(self.resampled_other[0])

    @property
    def gap(self) -> Estimate:
        return resampled(self.resampled_same - self.resampled_other)


def threshold_for(features: Floats, active_per_text: float = ACTIVE_PER_TEXT) -> float:
    """Find the activation that `active_per_text` features of an average text exceed.

    SAEs differ in scale, so no fixed threshold suits them all.
    """
    share = min(1.0, active_per_text / features.shape[1])
    return max(float(np.quantile(features, 1 - share)), 0.0)


def token_counts(texts: Sequence[Sequence[int]]) -> Floats:
    """Make bag-of-tokens features, a baseline that needs no model."""
    known = np.unique(np.concatenate(texts))
    counts = [np.bincount(known.searchsorted(text), minlength=len(known)) for text in texts]
    return np.array(counts, dtype=np.float32)


def word_counts(texts: Sequence[str]) -> Floats:
    """Make bag-of-words features, a baseline that needs neither a model nor a tokenizer."""
    codes: dict[str, int] = {}
    words = (re.findall(r"\w+|\S", text.casefold()) for text in texts)
    coded = [[codes.setdefault(word, len(codes)) for word in text] for text in words]
    return token_counts(coded)


def signed_parts(vectors: Floats) -> Floats:
    """Make baseline features of raw coordinates: how far each is above and below its mean."""
    centred = vectors - vectors.mean(axis=0)
    return np.hstack([centred.clip(0), (-centred).clip(0)])


class TopicContrast:
    """The search for one topic's specialists, with the texts of all other topics as contrast set.

    `counts` are the bootstrap resamples of `Pooled.counts`.
    """

    def __init__(
        self, features: Floats, topic: Ints, threshold: float, counts: Floats | None = None
    ) -> None:
        hits, topic_rows = features > threshold, topic.ravel()
        inside = hits[topic_rows].sum(axis=0)
        outside = hits.sum(axis=0) - inside
        # Other features cannot score 0 or more, even in a half sample.
        self.candidates = np.flatnonzero((2 * inside >= outside) & features[topic_rows].any(0))
        self.features, self.hits = features[:, self.candidates], hits[:, self.candidates]
        self.counts = np.ones((1, len(features))) if counts is None else counts
        self.outside = self.counts @ self.hits - self.counts[:, topic_rows] @ self.hits[topic_rows]
        self.n_sets = len(topic)

    def specialists(self, groups: Ints, resample: int = 0) -> Ints:
        """Find the top five features of each group of rows (the last axis), padded with -1.

        A feature's score is the number of the group's texts on which it fires, minus that of the
        contrast set's, which is halved for a half sample. Ties go to the larger mean, then to the
        lower index.
        """
        share = 1 if groups.shape[-1] == self.n_sets else 0.5
        rows, position = np.unique(groups, return_inverse=True)
        members = np.zeros((*groups.shape[:-1], len(rows)))
        np.put_along_axis(members, position, 1, axis=-1)
        members = members.reshape(-1, len(rows)) * self.counts[resample, rows]
        scores = members @ self.hits[rows] - share * self.outside[resample]
        totals = members @ self.features[rows]
        # Scores lie on a grid of halves, so a quarter at most can only break ties.
        keys = scores + totals / (4 * totals.max(initial=1))
        keys[(scores < 0) | (totals <= 0)] = -1
        return self._best(keys).reshape(*groups.shape[:-1], TOP)

    def firings(self, lists: Ints, groups: Ints, resample: int = 0) -> Floats:
        """Count how often each list's features fire on each group of rows.

        For lists (n, n_lists, 5) and groups (n, n_groups, n_rows), it is (n, n_lists, n_groups).
        """
        if not len(self.candidates):
            return np.zeros((*lists.shape[:2], groups.shape[1]))
        columns, rows = self.candidates.searchsorted(lists), groups[:, None, :, :, None]
        fired = self.hits[rows, columns[:, :, None, None]] & (lists >= 0)[:, :, None, None]
        return np.asarray((fired * self.counts[resample, rows]).sum(axis=(-2, -1)))

    def _best(self, keys: Floats) -> Ints:
        best = np.full((len(keys), TOP), -1)
        every = np.arange(len(keys))
        for rank in range(min(TOP, keys.shape[1])):
            winner = keys.argmax(axis=1)
            best[:, rank] = np.where(keys[every, winner] >= 0, self.candidates[winner], -1)
            keys[every, winner] = -1
        return best


def highest_peaks(features: Floats, groups: Ints) -> Ints:
    """Find the five features with the largest single activation, as the author's code did."""
    peaks = features[groups].max(axis=-2)
    best = np.argsort(-peaks, axis=-1, kind="stable")[..., :TOP]
    return np.where(np.take_along_axis(peaks, best, axis=-1) > 0, best, -1)


def jaccard(a: Ints, b: Ints) -> Floats:
    """Compute the Jaccard index of each list in `a` (..., m, k) with each in `b` (..., n, k).

    Lists are padded with -1, and empty ones give 0.
    """
    shared, sizes = (
        _in_common(a, b),
        (a >= 0).sum(-1)[..., :, None] + (b >= 0).sum(-1)[..., None, :],
    )
    return np.asarray(shared / np.maximum(sizes - shared, 1))


def _in_common(a: Ints, b: Ints) -> Ints:
    a, b = a[..., :, None, :, None], b[..., None, :, None, :]
    return np.asarray(((a == b) & (a >= 0)).sum(axis=(-1, -2)))


def overlap(pooled: Pooled) -> Overlap:
    """Measure the specialists' overlap between a topic's forms, with a bootstrap of sets."""
    features, topics, rng = pooled.features, comparable(pooled.topics), np.random.default_rng(SEED)
    shuffled_topics = pooled.shuffled(rng).topics
    scored, peaked, n_shared, halves, floors = [], [], [], [], []
    for name, topic in topics.items():
        contrast = TopicContrast(features, topic, pooled.threshold, pooled.counts)
        lists = contrast.specialists(topic.T)
        scored.append(_between_forms(lists))
        n_shared.append(float(_in_common(lists, lists)[np.triu_indices(len(lists), k=1)].mean()))
        peaked.append(_between_forms(highest_peaks(features, topic.T)))
        # The sets are halved before they are resampled, so no text is ever in both halves.
        splits = _splits(len(topic), rng)
        resamples = range(len(pooled.counts))
        halves.append([_between_halves(contrast, topic[splits], i) for i in resamples])
        at_random = TopicContrast(features, shuffled_topics[name], pooled.threshold)
        floors.append(_between_halves(at_random, shuffled_topics[name][splits])[1])

    n_pairs = [len(pairs) for pairs in scored]
    same, other, n_same, n_other = np.average(halves, axis=0, weights=n_pairs).T
    ratios = n_other / n_same if n_same.all() else np.full_like(n_same, np.nan)
    definitions = {}
    for name, pairs in {"top scores": scored, "highest peaks": peaked}.items():
        definitions[f"{name}, mean of pairs"] = float(np.concatenate(pairs).mean())
        definitions[f"{name}, mean of topics"] = float(np.mean([p.mean() for p in pairs]))
    return Overlap(
        across_forms=definitions["top scores, mean of pairs"],
        by_topic={name: float(pairs.mean()) for name, pairs in zip(topics, scored, strict=True)},
        shared=dict(zip(topics, n_shared, strict=True)),
        by_definition=definitions,
        firing_ratio=_with_interval(ratios, n_firings=float(len(topics) * n_same[0])),
        resampled_ratio=ratios,
        shuffled=float(np.average(floors, weights=n_pairs)),
        resampled_same=same,
        resampled_other=other,
    )


def _with_interval(ratios: Floats, n_firings: float) -> Estimate:
    """Estimate the firing ratio, with the rule of three as the smallest half-width.

    Resamples that agree exactly do not make a rate certain.
    """
    if np.isnan(ratios).any():  # no specialist fires on new texts, so there is nothing to compare
        return Estimate(np.nan, np.nan, np.nan)
    estimate, half_width = resampled(ratios), 3 / n_firings
    low, high = (
        min(estimate.low, estimate.value - half_width),
        max(estimate.high, estimate.value + half_width),
    )
    return Estimate(estimate.value, max(low, 0.0), high)


def _splits(n_sets: int, rng: np.random.Generator) -> Ints:
    orders = np.array([rng.permutation(n_sets) for _ in range(N_SPLITS)])
    return orders[:, : n_sets // 2 * 2].reshape(N_SPLITS, 2, -1)


def _between_forms(lists: Ints) -> Floats:
    return jaccard(lists, lists)[np.triu_indices(len(lists), k=1)]


def _between_halves(contrast: TopicContrast, halves: Ints, resample: int = 0) -> list[float]:
    """Compare two halves: the Jaccard index within and across forms, then the firings.

    `halves` has the shape (n_splits, 2, n_sets // 2, n_forms).
    """
    first, second = contrast.specialists(halves.swapaxes(-1, -2), resample).swapaxes(0, 1)
    tables = (
        jaccard(first, second),
        contrast.firings(first, halves[:, 1].swapaxes(-1, -2), resample),
    )
    same = np.eye(halves.shape[-1], dtype=bool)
    return [float(table[:, mask].mean()) for table in tables for mask in (same, ~same)]
