"""Single texts in feature space (H2): silhouettes, neighbours, PCA, and meaning against form."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import Estimate, clustered_mean, from_permutations
from pytest_claims.analysis.sae.pooled import SEED, Pooled, comparable

N_SHUFFLES = 39


@dataclass(frozen=True)
class Silhouettes:
    """Per text, by cosine distance.

    Fewer classes score higher even on noise, so `lead` and `clustering` are net of shuffled texts:
    topic less form, and topic alone.
    """

    by_topic: Floats
    by_form: Floats
    lead: Estimate
    clustering: Estimate


@dataclass(frozen=True)
class Neighbours:
    """`own_topic` is the share of texts whose nearest text in another group has their topic, less
    its chance level. `nearest` is the other topic at the least mean distance."""

    own_topic: Estimate
    shares: dict[str, float]
    nearest: dict[str, str]


@dataclass(frozen=True)
class Components:
    """Two principal components, of the texts and of the groups' means, centred and not scaled."""

    texts: Floats
    groups: Floats
    explained: float
    explained_of_groups: float

    @property
    def text_shares(self) -> Floats:
        """Each text's part in `explained`, of which that is the mean."""
        squares = (self.texts**2).sum(axis=1)
        return np.asarray(self.explained * squares / squares.mean())


@dataclass(frozen=True)
class Crossed:
    """A text's mean cosine with texts of its topic: of its own set, of its form, or of neither.

    `retrieved` is how often its partner is the nearest text of another form.
    """

    same_concept: float
    same_form: float
    neither: float
    retrieved: float
    lead: Estimate


def silhouettes(pooled: Pooled) -> Silhouettes:
    from sklearn.metrics import silhouette_samples

    distances = np.clip(1 - pooled.cosines, 0, None)
    np.fill_diagonal(distances, 0)
    groups, rng = pooled.groups, np.random.default_rng(SEED)
    labellings = [pooled.of_texts([getattr(g, by) for g in groups]) for by in ("topic", "form")]

    def both(order: Ints) -> Floats:
        scores = [silhouette_samples(distances, y[order], metric="precomputed") for y in labellings]
        return np.array(scores)

    topic, form = both(np.arange(len(distances)))
    null = np.array([both(rng.permutation(len(topic))).mean(axis=1) for _ in range(N_SHUFFLES)])

    def net(observed: float, shuffled: Floats) -> Estimate:
        return from_permutations(observed - shuffled.mean(), shuffled - shuffled.mean())

    lead = net(topic.mean() - form.mean(), null[:, 0] - null[:, 1])
    return Silhouettes(topic, form, lead, net(topic.mean(), null[:, 0]))


def neighbours(pooled: Pooled) -> Neighbours:
    group = pooled.of_texts([g.name for g in pooled.groups])
    topic = pooled.of_texts([g.topic for g in pooled.groups])
    elsewhere = group[:, None] != group
    hits = topic[np.where(elsewhere, pooled.cosines, -np.inf).argmax(axis=1)] == topic
    chance = (elsewhere & (topic[:, None] == topic)).sum(axis=1) / elsewhere.sum(axis=1)
    rows = {name: sets.ravel() for name, sets in pooled.topics.items()}

    def nearest(name: str) -> str:
        others = (other for other in rows if other != name)
        return max(others, key=lambda other: pooled.cosines[np.ix_(rows[name], rows[other])].mean())

    return Neighbours(
        own_topic=clustered_mean(hits - chance, pooled.sets),
        shares={name: float(hits[own].mean()) for name, own in rows.items()},
        nearest={name: nearest(name) for name in rows},
    )


def components(pooled: Pooled) -> Components:
    weights = pooled.weightings()[0]
    texts, explained = _two_components(pooled.gram)
    groups, explained_of_groups = _two_components(weights @ pooled.gram @ weights.T)
    return Components(texts, groups, explained, explained_of_groups)


def spreads(found: Components, topics: Mapping[str, Ints]) -> dict[str, Floats]:
    """For each set of each topic, its texts' mean squared distance from the topic's centre.

    The unit is the variance of all texts in the two components.
    """
    points, total = found.texts, found.texts.var(axis=0).sum()
    return {
        name: ((points[sets] - points[sets].mean(axis=(0, 1))) ** 2).sum(axis=2).mean(axis=1)
        / total
        for name, sets in topics.items()
    }


def wider(these: Floats, those: Floats) -> Estimate:
    """The difference of two means over independent sets, by Welch's interval."""
    from scipy.stats import ttest_ind

    interval = ttest_ind(these, those, equal_var=False).confidence_interval(0.9)
    return Estimate(float(these.mean() - those.mean()), float(interval.low), float(interval.high))


def crossed(pooled: Pooled) -> dict[str, Crossed]:
    """For each topic, and under "" for all."""
    topics = comparable(pooled.topics)
    per_set = {name: crossed_sets(pooled.cosines, sets) for name, sets in topics.items()}
    per_set[""] = np.vstack(list(per_set.values()))
    found = {}
    for name, values in per_set.items():
        concept, form, neither, retrieved = values.mean(axis=0).tolist()
        lead = clustered_mean(values[:, 0] - values[:, 1], np.arange(len(values)))
        found[name] = Crossed(concept, form, neither, retrieved, lead)
    return found


def crossed_sets(cosines: Floats, sets: Ints) -> Floats:
    """A row for each set, with the first four fields of `Crossed`."""
    block = cosines[sets[:, :, None, None], sets]  # set, form, other set, other form
    own_set = np.eye(len(sets), dtype=bool)[:, None, :, None]
    own_form = np.eye(sets.shape[1], dtype=bool)[None, :, None, :]
    partner = own_set & ~own_form
    masks = (partner, ~own_set & own_form, ~own_set & ~own_form)
    means = [block.mean(axis=(1, 2, 3), where=mask) for mask in masks]
    rivals = np.where(own_set, -np.inf, block).max(axis=2, keepdims=True)
    return np.transpose([*means, (block > rivals).mean(axis=(1, 2, 3), where=partner)])


def _two_components(gram: Floats) -> tuple[Floats, float]:
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean()
    energies, vectors = (part[..., :-3:-1] for part in np.linalg.eigh(centred))
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), range(2)])
    return vectors * np.sqrt(energies.clip(0)), float(energies.sum() / np.trace(centred))
