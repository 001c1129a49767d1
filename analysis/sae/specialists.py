"""Specialist features, and how far the forms of a topic share them (the post's H1).

`features` is a (n_texts, n_features) matrix of activations pooled over each text. A topic is a
(n_sets, n_forms) matrix of its texts' row numbers.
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
    `other_form` are Jaccard indices between the halves, and `shuffled` is that with the texts dealt
    to the groups at random.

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
    """The level that so many features of an average text exceed. Dictionaries differ in scale."""
    share = min(1.0, active_per_text / features.shape[1])
    return max(float(np.quantile(features, 1 - share)), 0.0)


def token_counts(texts: Sequence[Sequence[int]]) -> Floats:
    """Tokens in the place of features: a dictionary with no model behind it."""
    known = np.unique(np.concatenate(texts))
    counts = [np.bincount(known.searchsorted(text), minlength=len(known)) for text in texts]
    return np.array(counts, dtype=np.float32)


def word_counts(texts: Sequence[str]) -> Floats:
    """Words and signs in the place of features, with neither a model nor its tokenizer."""
    codes: dict[str, int] = {}
    words = (re.findall(r"\w+|\S", text.casefold()) for text in texts)
    coded = [[codes.setdefault(word, len(codes)) for word in text] for text in words]
    return token_counts(coded)


def signed_parts(vectors: Floats) -> Floats:
    """Raw coordinates in the place of features: how far each lies above and below its mean."""
    centred = vectors - vectors.mean(axis=0)
    return np.hstack([centred.clip(0), (-centred).clip(0)])


class Contrast:
    """One topic against the texts of all the others. `counts` are those of `Pooled`."""

    def __init__(
        self, features: Floats, topic: Ints, threshold: float, counts: Floats | None = None
    ) -> None:
        hits, own = features > threshold, topic.ravel()
        inside = hits[own].sum(axis=0)
        outside = hits.sum(axis=0) - inside
        # The rest can reach no score of 0, even in a half sample.
        self.candidates = np.flatnonzero((2 * inside >= outside) & features[own].any(0))
        self.features, self.hits = features[:, self.candidates], hits[:, self.candidates]
        self.counts = np.ones((1, len(features))) if counts is None else counts
        self.outside = self.counts @ self.hits - self.counts[:, own] @ self.hits[own]
        self.n_sets = len(topic)

    def specialists(self, groups: Ints, resample: int = 0) -> Ints:
        """The top five of each group of rows (the last axis), padded with -1.

        A feature scores the group's texts above the threshold less the contrast set's, the latter
        scaled down for a half sample. Ties go to the larger mean, then to the lower index.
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
        """How many times each list's features fire on each group of rows.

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
    """Means over all pairs of forms of a topic, with intervals from resampling the sets."""
    features, topics, rng = pooled.features, comparable(pooled.topics), np.random.default_rng(SEED)
    dealt = pooled.shuffled(rng).topics
    scored, peaked, n_shared, halves, floors = [], [], [], [], []
    for name, topic in topics.items():
        contrast = Contrast(features, topic, pooled.threshold, pooled.counts)
        lists = contrast.specialists(topic.T)
        scored.append(_between_forms(lists))
        n_shared.append(float(_in_common(lists, lists)[np.triu_indices(len(lists), k=1)].mean()))
        peaked.append(_between_forms(highest_peaks(features, topic.T)))
        # The sets are halved before they are resampled, so no text is ever in both halves.
        splits = _splits(len(topic), rng)
        resamples = range(len(pooled.counts))
        halves.append([_between_halves(contrast, topic[splits], i) for i in resamples])
        at_random = Contrast(features, dealt[name], pooled.threshold)
        floors.append(_between_halves(at_random, dealt[name][splits])[1])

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
    """Resamples that agree exactly do not make a rate certain, so the rule of three is a floor."""
    if np.isnan(ratios).any():  # no specialist fires on new texts, so there is nothing to compare
        return Estimate(np.nan, np.nan, np.nan)
    found, step = resampled(ratios), 3 / n_firings
    low, high = min(found.low, found.value - step), max(found.high, found.value + step)
    return Estimate(found.value, max(low, 0.0), high)


def _splits(n_sets: int, rng: np.random.Generator) -> Ints:
    orders = np.array([rng.permutation(n_sets) for _ in range(N_SPLITS)])
    return orders[:, : n_sets // 2 * 2].reshape(N_SPLITS, 2, -1)


def _between_forms(lists: Ints) -> Floats:
    return jaccard(lists, lists)[np.triu_indices(len(lists), k=1)]


def _between_halves(contrast: Contrast, halves: Ints, resample: int = 0) -> list[float]:
    """The mean Jaccard index in one form and across forms, and then the mean firings.

    `halves` has the shape (n_splits, 2, n_sets // 2, n_forms).
    """
    first, second = contrast.specialists(halves.swapaxes(-1, -2), resample).swapaxes(0, 1)
    tables = (
        jaccard(first, second),
        contrast.firings(first, halves[:, 1].swapaxes(-1, -2), resample),
    )
    same = np.eye(halves.shape[-1], dtype=bool)
    return [float(table[:, mask].mean()) for table in tables for mask in (same, ~same)]
