"""The paper's experiments on one sample, under the sound protocol of docs/neurons.md."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_claims.analysis import patching, splits
from pytest_claims.analysis.arrays import Advance, Bools, Floats, Ints, unwatched
from pytest_claims.analysis.design import Design
from pytest_claims.analysis.evaluator import Probes, evaluate
from pytest_claims.analysis.intervals import Estimate, cv_mean, cv_ratio
from pytest_claims.analysis.selector import Selection, penalty_for, select
from pytest_claims.analysis.splits import N_FOLDS

CHANCE = 0.5
STABLE_SHARE = 0.8  # 12 of 15 cells


@dataclass(frozen=True)
class Sample:
    """Activations (n_texts, n_neurons), and per text: is it a machine's, its domain, its source."""

    X: Floats
    labels: Bools
    domains: Ints
    sources: Ints

    def held_out(self) -> Bools:
        return splits.held_out(self.labels, self.domains, self.sources)


@dataclass(frozen=True)
class Accuracy:
    """Balanced accuracy of the probe on all neurons, and of one on each cell's own selection."""

    full: Estimate
    sparse: Estimate
    ratio: Estimate
    ratio_above_chance: Estimate
    mean_selected: float


@dataclass(frozen=True)
class Patching:
    """Machine donors into human targets. Rates are shares of all targets."""

    selected_rate: float
    random_rate: float
    ratio: Estimate
    net_excess: Estimate


@dataclass(frozen=True)
class Detection:
    n_texts: int
    n_neurons: int
    stable_set: list[int]
    accuracy: Accuracy
    patching: Patching


def detect(sample: Sample, advance: Advance = unwatched) -> Detection:
    """Selection, evaluation and patching in each of the 15 cells."""
    test = sample.held_out()
    design = Design.of(sample.X, ~test)
    selections = select(design, sample.labels, penalty_for(len(sample.X)))
    advance(0.3)
    probes = evaluate(design, sample.labels)
    advance(0.7)
    return Detection(
        n_texts=len(sample.X),
        n_neurons=sample.X.shape[1],
        stable_set=stable_set(selections),
        accuracy=_accuracy(design, sample.labels, test, selections, probes),
        patching=_patching(design, sample, test, selections, probes),
    )


def stable_sets(
    sample: Sample, factors: Sequence[float], advance: Advance = unwatched
) -> list[list[int]]:
    """The stable set at each multiple of the usual C."""
    design = Design.of(sample.X, ~sample.held_out())
    C, found = penalty_for(len(sample.X)), []
    for factor in factors:
        found.append(stable_set(select(design, sample.labels, factor * C)))
        advance(1 / len(factors))
    return found


def transfer(
    sample: Sample, trainable: Bools, testable: Bools, advance: Advance = unwatched
) -> Accuracy:
    """Train on `trainable` rows and test on `testable` ones (paper §7).

    The two share their human texts, so each cell also holds out a fifth of the sources.
    """
    held_out = sample.held_out()
    design = Design.of(sample.X, trainable & ~held_out)
    selections = select(design, sample.labels, penalty_for(int(trainable.sum())))
    advance(0.3)
    probes = evaluate(design, sample.labels)
    advance(0.7)
    return _accuracy(design, sample.labels, testable & held_out, selections, probes)


def stable_set(selections: Sequence[Selection]) -> list[int]:
    votes = np.bincount(np.concatenate([selection.features for selection in selections]))
    return np.flatnonzero(votes / len(selections) >= STABLE_SHARE).tolist()


def _accuracy(
    design: Design, labels: Bools, test: Bools, selections: list[Selection], probes: Probes
) -> Accuracy:
    def balanced(scores: Floats) -> Floats:
        right = ((scores > 0) == labels) & test
        recalls = [(right & side).sum(1) / (test & side).sum(1) for side in (labels, ~labels)]
        return np.asarray(np.mean(recalls, axis=0))

    refits = [evaluate(design.restricted(i, s.features), labels) for i, s in enumerate(selections)]
    full, sparse = balanced(probes.scores), balanced(np.vstack([r.scores for r in refits]))
    return Accuracy(
        full=cv_mean(full, N_FOLDS),
        sparse=cv_mean(sparse, N_FOLDS),
        ratio=cv_ratio(sparse, full, N_FOLDS),
        ratio_above_chance=cv_ratio(sparse - CHANCE, full - CHANCE, N_FOLDS),
        mean_selected=float(np.mean([len(selection.features) for selection in selections])),
    )


def _patching(
    design: Design, sample: Sample, test: Bools, selections: list[Selection], probes: Probes
) -> Patching:
    selected, random = [], []
    for rows, selection, w, scores in zip(
        test, selections, probes.weights, probes.scores, strict=True
    ):
        pairs = patching.pair_up(rows & ~sample.labels, rows & sample.labels, sample.domains)
        controls = patching.random_sets(len(w), len(selection.features))
        selected.append(patching.flips(design.columns, w, scores, selection.features[None], *pairs))
        random.append(patching.flips(design.columns, w, scores, controls, *pairs))
    rates = np.array([[flips.towards for flips in cells] for cells in (selected, random)])
    excess = [s.net - r.net for s, r in zip(selected, random, strict=True)]
    return Patching(
        selected_rate=float(rates[0].mean()),
        random_rate=float(rates[1].mean()),
        ratio=cv_ratio(rates[0], rates[1], N_FOLDS),
        net_excess=cv_mean(excess, N_FOLDS, resolution=1 / np.sum(~sample.labels)),
    )
