"""Tables of similarity between groups: by cosine (H2), and by their most active features (H1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats
from pytest_claims.analysis.intervals import PermutationTest, from_permutations
from pytest_claims.analysis.sae import specialists
from pytest_claims.analysis.sae.pooled import SEED, Pooled, normalised

N_PERMUTATIONS = 10_000


@dataclass(frozen=True)
class Similarity:
    """A (n_groups, n_groups) similarity table, with its means within and across topics.

    `gap` is `within` minus `across`, tested by shuffling the groups' topics. `student_t` is the
    author's test, which takes the pairs to be independent. The arrays follow the rows of
    `Pooled.counts`.
    """

    table: Floats
    within: float
    across: float
    same_form: float
    by_topic: dict[str, float]
    gap: PermutationTest
    student_t: float
    resampled_within: Floats
    resampled_across: Floats

    @property
    def resampled_gap(self) -> Floats:
        return self.resampled_within - self.resampled_across


def summarise(tables: Floats, topics: Sequence[str], forms: Sequence[str]) -> Similarity:
    """Summarise a similarity table. `tables` holds it first, and then any resamples of it."""
    first, second = np.triu_indices(len(topics), k=1)
    values, labels = tables[:, first, second], np.array(topics)
    same = labels[first] == labels[second]
    shuffles = np.random.default_rng(SEED).permuted(np.tile(labels, (N_PERMUTATIONS, 1)), axis=1)
    masks = shuffles[:, first] == shuffles[:, second]
    null = masks @ values[0] / same.sum() - ~masks @ values[0] / (~same).sum()

    def mean(mask: Bools) -> float:
        return float(values[0, mask].mean()) if mask.any() else np.nan

    gap = mean(same) - mean(~same)
    squares = sum(side.sum() * values[0, side].var() for side in (same, ~same))
    error = np.sqrt(squares / (len(same) - 2) * (1 / same.sum() + 1 / (~same).sum()))
    return Similarity(
        table=tables[0],
        within=mean(same),
        across=mean(~same),
        same_form=mean(~same & (np.array(forms)[first] == np.array(forms)[second])),
        by_topic={topic: mean(same & (labels[first] == topic)) for topic in dict.fromkeys(topics)},
        gap=from_permutations(gap, null),
        student_t=float(gap / error) if error else np.nan,
        resampled_within=values[:, same].mean(axis=1),
        resampled_across=values[:, ~same].mean(axis=1),
    )


def cosines(pooled: Pooled) -> Similarity:
    """Compare the groups by the cosine of their mean vectors, neither centred nor scaled."""
    weights = pooled.weightings()
    return _summarised(pooled, normalised(weights @ pooled.gram @ weights.swapaxes(1, 2)))


def populations(pooled: Pooled, size: int) -> Similarity:
    """Compare the groups by the Jaccard index of their `size` features of highest mean.

    Ties go to the lower index. Sums are ranked, since for counts they are free of rounding.
    """
    used = pooled.features[:, pooled.features.any(axis=0)].astype(float)
    tables = []
    for counts in pooled.counts:
        sums = np.array([counts[group.rows] @ used[group.rows] for group in pooled.groups])
        best = np.argsort(-sums, axis=1, kind="stable")[:, :size]
        lists = np.where(np.take_along_axis(sums, best, axis=1) > 0, best, -1)
        tables.append(specialists.jaccard(lists, lists))
    return _summarised(pooled, np.array(tables))


def shared_share(found: Similarity, topics: Sequence[str]) -> float:
    """Compute the post's overlap: the fraction of a list that another form of its topic has."""
    labels = np.array(topics)
    jaccards = found.table[np.triu(labels[:, None] == labels, k=1)]
    return float(np.mean(2 * jaccards / (1 + jaccards)))


def _summarised(pooled: Pooled, tables: Floats) -> Similarity:
    return summarise(tables, [g.topic for g in pooled.groups], [g.form for g in pooled.groups])
