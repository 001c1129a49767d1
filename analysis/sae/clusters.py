"""Single texts in feature space (H2): silhouettes, neighbours, PCA, and meaning against form."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import Estimate, clustered_mean, unit_mean
from pytest_claims.analysis.sae.pooled import SEED, Pooled, comparable

N_SHUFFLES = 39


@dataclass(frozen=True)
class Silhouettes:
    """Silhouette scores by cosine distance. `by_topic` and `by_form` have one for each text.

    The other arrays are means in each row of `Pooled.counts`: by topic, by topic minus by form, and
    by topic over each topic's own texts. Fewer classes score higher even on noise, and
    `lead_by_chance` is the lead that they give on shuffled texts.
    """

    by_topic: Floats
    by_form: Floats
    resampled_topic: Floats
    resampled_lead: Floats
    resampled_of: dict[str, Floats]
    lead_by_chance: float


@dataclass(frozen=True)
class Neighbours:
    """How often a text's nearest neighbour in another group has the same topic.

    `own_topic` is that rate minus its chance level, and `shares` is the plain rate for each topic.
    `nearest` names the other topic at the smallest mean distance.
    """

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
        """Each text's contribution to `explained`, which is the mean of these."""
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
    """Measure how well the texts cluster by topic and by form."""
    distances = np.clip(1 - pooled.cosines, 0, None)
    np.fill_diagonal(distances, 0)
    groups, counts, rng = pooled.groups, pooled.counts, np.random.default_rng(SEED)
    labellings = [pooled.of_texts([getattr(g, by) for g in groups]) for by in ("topic", "form")]
    topic, form = (np.array([_silhouette(distances, y, c) for c in counts]) for y in labellings)

    def shuffled_lead() -> float:
        order = rng.permutation(len(distances))
        first, second = (_silhouette(distances, y[order], counts[0]) for y in labellings)
        return float(np.mean(first - second))

    return Silhouettes(
        by_topic=topic[0],
        by_form=form[0],
        resampled_topic=np.average(topic, axis=1, weights=counts),
        resampled_lead=np.average(topic - form, axis=1, weights=counts),
        resampled_of={
            name: np.average(topic[:, sets.ravel()], axis=1, weights=counts[:, sets.ravel()])
            for name, sets in pooled.topics.items()
        },
        lead_by_chance=float(np.mean([shuffled_lead() for _ in range(N_SHUFFLES)])),
    )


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
        shares={name: float(hits[indices].mean()) for name, indices in rows.items()},
        nearest={name: nearest(name) for name in rows},
    )


def components(pooled: Pooled) -> Components:
    weights = pooled.weightings()[0]
    texts, explained = _two_components(pooled.gram)
    groups, explained_of_groups = _two_components(weights @ pooled.gram @ weights.T)
    return Components(texts, groups, explained, explained_of_groups)


def spreads(found: Components, topics: Mapping[str, Ints]) -> dict[str, Floats]:
    """Compute each set's mean squared distance from its topic's centre, for each topic.

    The unit is the variance of all texts in the two components.
    """
    points, total = found.texts, found.texts.var(axis=0).sum()
    return {
        name: ((points[sets] - points[sets].mean(axis=(0, 1))) ** 2).sum(axis=2).mean(axis=1)
        / total
        for name, sets in topics.items()
    }


def wider(these: Floats, those: Floats) -> Estimate:
    """Estimate the difference of two means over independent sets, with Welch's interval."""
    from scipy.stats import ttest_ind

    interval = ttest_ind(these, those, equal_var=False).confidence_interval(0.9)
    return Estimate(float(these.mean() - those.mean()), float(interval.low), float(interval.high))


def crossed(pooled: Pooled) -> dict[str, Crossed]:
    """Compare similarity by meaning with similarity by form, within each topic."""
    by_topic = {}
    for name, sets in comparable(pooled.topics).items():
        values = crossed_sets(pooled.cosines, sets)
        concept, form, neither, retrieved = values.mean(axis=0).tolist()
        # A cosine within a form belongs to two sets, so each set moves that mean twice as far.
        lead = unit_mean(values[:, 0] - (2 * values[:, 1] - form))
        by_topic[name] = Crossed(concept, form, neither, retrieved, lead)
    return by_topic


def crossed_sets(cosines: Floats, sets: Ints) -> Floats:
    """Compute the first four fields of `Crossed` for each set: shape (n_sets, 4)."""
    block = cosines[sets[:, :, None, None], sets]  # set, form, other set, other form
    own_set = np.eye(len(sets), dtype=bool)[:, None, :, None]
    own_form = np.eye(sets.shape[1], dtype=bool)[None, :, None, :]
    partner = own_set & ~own_form
    masks = (partner, ~own_set & own_form, ~own_set & ~own_form)
    means = [block.mean(axis=(1, 2, 3), where=mask) for mask in masks]
    rivals = np.where(own_set, -np.inf, block).max(axis=2, keepdims=True)
    return np.transpose([*means, (block > rivals).mean(axis=(1, 2, 3), where=partner)])


def _silhouette(distances: Floats, labels: Ints, counts: Floats) -> Floats:
    """Compute each text's silhouette in a resample with these `counts`, without its copies."""
    in_cluster = labels[:, None] == np.unique(labels)
    drawn = in_cluster * counts[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        means = distances @ drawn / (drawn.sum(axis=0) - drawn)
        inside, nearest = means[in_cluster], np.where(in_cluster, np.inf, means).min(axis=1)
        return np.asarray(np.nan_to_num((nearest - inside) / np.maximum(inside, nearest)))


def _two_components(gram: Floats) -> tuple[Floats, float]:
    """Run PCA on a Gram matrix: two coordinates per point, and the variance explained."""
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean()
    eigenvalues, eigenvectors = (part[..., :-3:-1] for part in np.linalg.eigh(centred))
    eigenvectors *= np.sign(eigenvectors[np.abs(eigenvectors).argmax(axis=0), range(2)])
    return eigenvectors * np.sqrt(eigenvalues.clip(0)), float(eigenvalues.sum() / np.trace(centred))
