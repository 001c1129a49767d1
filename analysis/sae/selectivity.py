"""How sharply each group's best specialist tells its texts from the contrast set (H1)."""

from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis.arrays import Floats, Ints
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.sae.pooled import SEED, Group, Pooled, comparable, resampled
from pytest_claims.analysis.sae.specialists import TopicContrast, highest_peaks

N_SHUFFLES = 19


@dataclass(frozen=True)
class Specialist:
    """A feature, and how well it separates a group from the texts of other topics.

    `score` is the number of the group's texts on which it fires minus the number of those others,
    and `d` is Cohen's. If the group has no specialist, `feature` is -1, `d` is 0 and `auroc` is
    0.5.
    """

    feature: int
    score: int
    d: float
    auroc: float


@dataclass(frozen=True)
class Selectivity:
    """The best specialist of each group, and how much of its d is due to having been chosen.

    `by_peaks` follows the author's earlier code, which scores only the five highest peaks.

    `resampled_d` is the groups' mean d in each row of `Pooled.counts`, with the specialists chosen
    anew, and `by_chance` is what that choice alone gives on shuffled groups. The other arrays have
    a mean over the groups for each halving: on the half that chose the specialists, and the other.
    """

    best: dict[str, Specialist]
    by_peaks: dict[str, Specialist]
    resampled_d: Floats
    by_chance: float
    chosen_d: Floats
    held_out_d: Floats
    held_out_auroc: Floats

    @property
    def mean_d(self) -> float:
        return float(np.mean([specialist.d for specialist in self.best.values()]))

    @property
    def excess(self) -> Estimate:
        return resampled(self.resampled_d - self.by_chance)


def top_five(pooled: Pooled) -> dict[str, list[int]]:
    """List each group's five specialists, best first and padded with -1."""
    lists = [
        TopicContrast(pooled.features, sets, pooled.threshold).specialists(sets.T)
        for sets in pooled.topics.values()
    ]
    return dict(zip((g.name for g in pooled.groups), np.vstack(lists).tolist(), strict=True))


def assess(pooled: Pooled, group: Group, feature: int) -> Specialist:
    """Measure how well one feature separates a group from the texts of other topics."""
    from scipy.stats import rankdata

    if feature < 0:
        return Specialist(-1, 0, 0.0, 0.5)
    column = pooled.features[:, feature].astype(float)
    inside, outside = column[group.rows], np.delete(column, pooled.topics[group.topic].ravel())
    n, m = len(inside), len(outside)
    auroc = (rankdata(np.concatenate([inside, outside]))[:n].mean() - (n + 1) / 2) / m
    score = (inside > pooled.threshold).sum() - (outside > pooled.threshold).sum()
    return Specialist(feature, int(score), _cohens_d(inside, outside), float(auroc))


def best_of_peaks(pooled: Pooled, group: Group) -> Specialist:
    """Choose the best specialist among the group's five features with the highest peaks.

    A tie goes to the higher peak. A feature with a negative score is no specialist.
    """
    candidates: Ints = highest_peaks(pooled.features, group.rows)
    assessed = [assess(pooled, group, feature) for feature in candidates.tolist() if feature >= 0]
    eligible = [specialist for specialist in assessed if specialist.score >= 0]
    return max(eligible, key=lambda s: s.score, default=assess(pooled, group, -1))


def measure(pooled: Pooled) -> Selectivity:
    judged = comparable(pooled.topics)

    def groups(side: Pooled) -> list[Group]:
        return [group for group in side.groups if group.topic in judged]

    def best(chosen_on: Pooled, *judged_on: Pooled) -> list[list[Specialist]]:
        tops = top_five(chosen_on)
        sides = (chosen_on, *judged_on)
        return [[assess(side, g, tops[g.name][0]) for g in groups(side)] for side in sides]

    def means(specialists: list[Specialist]) -> Floats:
        return np.asarray(np.mean([(s.d, s.auroc) for s in specialists], axis=0))

    rng, [chosen] = np.random.default_rng(SEED), best(pooled)
    null = np.array([means(best(pooled.shuffled(rng))[0])[0] for _ in range(N_SHUFFLES)])
    halves = np.array([[means(side) for side in best(*pair)] for pair in pooled.halvings()])
    return Selectivity(
        best={group.name: s for group, s in zip(groups(pooled), chosen, strict=True)},
        by_peaks={group.name: best_of_peaks(pooled, group) for group in groups(pooled)},
        resampled_d=_resampled_d(pooled),
        by_chance=float(null.mean()),
        chosen_d=halves[:, 0, 0],
        held_out_d=halves[:, 1, 0],
        held_out_auroc=halves[:, 1, 1],
    )


def _resampled_d(pooled: Pooled) -> Floats:
    """Compute the groups' mean d in each resample, choosing the specialists anew.

    A resample in which a feature does not vary has no finite d, and takes that of the real data.
    """
    ds: list[list[float]] = [[] for _ in pooled.counts]
    for sets in comparable(pooled.topics).values():
        contrast = TopicContrast(pooled.features, sets, pooled.threshold, pooled.counts)
        others = np.setdiff1d(np.arange(len(pooled.features)), sets)
        for i, counts in enumerate(pooled.counts.astype(int)):
            outside = others.repeat(counts[others])
            for rows, (feature, *_) in zip(sets.T, contrast.specialists(sets.T, i), strict=True):
                column = pooled.features[:, feature].astype(float)
                d = _cohens_d(column[rows.repeat(counts[rows])], column[outside])
                ds[i].append(d if feature >= 0 else 0.0)
    return np.asarray(np.where(np.isfinite(ds), ds, ds[0]).mean(axis=1))


def _cohens_d(inside: Floats, outside: Floats) -> float:
    n, m = len(inside), len(outside)
    variance = (n * inside.var() + m * outside.var()) / (n + m - 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float((inside.mean() - outside.mean()) / np.sqrt(variance))
