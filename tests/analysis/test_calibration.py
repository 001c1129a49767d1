"""How often each kind of interval errs on simulated data. `-s` prints docs/rigour.md's tables.

A lower end above the truth would pass a claim that is just false, and an upper end below it would
refute one that is just true. Each may happen 5% of the time.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy import stats

from pytest_claims.analysis import intervals
from pytest_claims.analysis.intervals import TAIL

N_TRIALS = 2000
EFFECTS = (0, 0.3, 1)


def most(n_trials=N_TRIALS):
    """The level, and three standard errors of a simulated rate."""
    return TAIL + 3 * math.sqrt(TAIL * (1 - TAIL) / n_trials)


@dataclass(frozen=True)
class Rates:
    too_high: float
    too_low: float
    above_zero: float

    @property
    def covers(self):
        return 1 - self.too_high - self.too_low

    def __str__(self):
        return f"covers {self.covers:.1%}, too high {self.too_high:.1%}, too low {self.too_low:.1%}"


def ends(estimates):
    return np.transpose([(found.low, found.high) for found in estimates])


def rates(estimates, truth):
    low, high = ends(estimates)
    decides = low < high  # a check calls an interval of no width inconclusive
    return Rates(*(np.mean(decides & event) for event in (low > truth, high < truth, low > 0)))


def seeded(*case):
    """Each case has its own data. On shared data a shifted effect would repeat the null's rates."""
    return np.random.default_rng(list(repr(case).encode()))


def cell_accuracies(rng, effect, n_features):
    """A nearest-mean classifier on 200 rows in 5 folds × 3 seeds, and its accuracy on new rows."""
    signs = rng.choice([-1.0, 1.0], (N_TRIALS, 200, 1))
    X = rng.normal(size=(N_TRIALS, 200, 10))[..., :n_features] * signs
    X[..., 0] += effect
    test = np.vstack([rng.permutation(200) % 5 == np.arange(5)[:, None] for _ in range(3)])
    weights = ~test * 1.0 @ X
    right = (weights @ X.transpose(0, 2, 1) > 0) & test
    on_new_rows = stats.norm.cdf(effect * weights[..., 0] / np.linalg.norm(weights, axis=-1))
    return right.sum(axis=-1) / 40, on_new_rows.mean()


def cv_mean(rng, effect):
    cells, truth = cell_accuracies(rng, effect, 10)
    return [intervals.cv_mean(own, n_folds=5) for own in cells], truth


def cv_ratio(rng, effect):
    (tops, top), (bottoms, bottom) = cell_accuracies(rng, effect, 5), cell_accuracies(rng, 1, 10)
    pairs = zip(tops - 0.5, bottoms - 0.5, strict=True)
    return [intervals.cv_ratio(*pair, n_folds=5) for pair in pairs], (top - 0.5) / (bottom - 0.5)


def halves(rng, n_rows):
    return rng.permuted(np.tile(np.arange(n_rows) % 2.0, (20, 1)), axis=1)


def half_mean(rng, effect):
    means = rng.normal(effect, size=(N_TRIALS, 100)) @ halves(rng, 100).T / 50
    return list(map(intervals.half_mean, means)), effect


def clustered_mean(rng, effect, n_trials=N_TRIALS):
    found = []
    for sizes in rng.integers(1, 6, (n_trials, 40)):
        clusters = np.repeat(np.arange(40), sizes)
        values = rng.normal(effect, size=40)[clusters] + rng.normal(size=len(clusters))
        found.append(intervals.clustered_mean(values, clusters))
    return found, effect


def unit_mean(rng, effect):
    return list(map(intervals.unit_mean, rng.normal(effect, size=(N_TRIALS, 5)))), effect


def from_jackknife(rng, effect):
    """A ratio of means over 30 units."""
    bottom = rng.gamma(4, size=(N_TRIALS, 30))
    top = effect * bottom + rng.normal(size=bottom.shape)
    left_out = (top.sum(axis=1)[:, None] - top) / (bottom.sum(axis=1)[:, None] - bottom)
    observed = top.sum(axis=1) / bottom.sum(axis=1)
    return list(map(intervals.from_jackknife, observed, left_out)), effect


def resampled_means(rng, samples):
    """100 bootstrap means of each sample. New resamples are drawn for every ten samples."""
    n = samples.shape[1]
    blocks = samples.reshape(-1, 10, n)
    picks = rng.integers(n, size=(len(blocks) * 100, n)) + n * np.arange(len(blocks) * 100)[:, None]
    counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(-1, 100, n)
    return (blocks @ counts.transpose(0, 2, 1) / n).reshape(-1, 100)


def from_resamples(rng, effect, n_trials=N_TRIALS):
    means = resampled_means(rng, rng.normal(effect, size=(n_trials, 100)))
    return list(map(intervals.from_resamples, means)), effect


def around(rng, effect):
    """Resampling adds a bias of two standard errors."""
    samples = rng.normal(effect, size=(N_TRIALS, 100))
    biased = resampled_means(rng, samples) + 0.2
    return list(map(intervals.around, samples.mean(axis=1), biased)), effect


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize(
    "simulate",
    [
        cv_mean,
        cv_ratio,
        half_mean,
        clustered_mean,
        unit_mean,
        from_jackknife,
        from_resamples,
        around,
    ],
)
def test_each_end_errs_at_about_its_level(simulate, effect):
    found = rates(*simulate(seeded(simulate.__name__, effect), effect))
    print(f"\n{simulate.__name__} at {effect}: {found}")
    assert found.too_high <= most()
    # The correction for overlapping cells is approximate, and near chance it falls a little short.
    assert found.too_low <= (0.08 if simulate in (cv_mean, cv_ratio) else most())
    assert found.covers < 0.97


@pytest.mark.parametrize("simulate", [clustered_mean, from_resamples])
def test_the_commonest_intervals_keep_their_level_in_a_longer_run(simulate):
    found = rates(*simulate(seeded(simulate.__name__), 0, n_trials=20_000))
    print(f"\n{simulate.__name__} in 20,000 trials: {found}")
    assert max(found.too_high, found.too_low) <= 0.058


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("k", [5, 20])
def test_an_overlap_between_halves_seldom_passes_falsely(k, effect):
    """Each half selects its top k of 200 features. The truth is the mean over all data sets."""
    rng, found = seeded("overlap", effect), []
    for _ in range(1000):
        X = rng.normal(effect * np.exp(-np.arange(200) / k), size=(40, 200))
        half = halves(rng, 40)
        a, b = (s >= np.partition(s, -k)[:, [-k]] for s in (half @ X, (1 - half) @ X))
        found.append(intervals.half_mean((a & b).sum(axis=1) / (a | b).sum(axis=1)))
    errors = rates(found, np.mean([one.value for one in found]))
    print(f"\nhalf_mean of an overlap of {k} at {effect}: {errors}")
    assert errors.too_high <= most(1000)
    # An overlap of five takes few values, and halvings understate how far it varies.
    assert errors.too_low <= (0.1 if k == 5 else most(1000))


@pytest.mark.parametrize(
    ("n_units", "leads"), [(5, (0,) * 5), (15, (0.3,) * 5), (15, (1, 3, 3, 3, 3))], ids=str
)
def test_the_least_of_five_leads(n_units, leads):
    samples = seeded(leads).normal(size=(N_TRIALS, 5, n_units)) + np.array(leads)[:, None]
    reach = stats.t.ppf(1 - TAIL, n_units - 1) * stats.sem(samples, axis=-1)
    trials = samples.mean(axis=-1)[..., None] + reach[..., None] * [0, -1, 1]
    estimates = [intervals.least([intervals.Estimate(*lead) for lead in own]) for own in trials]
    found = rates(estimates, min(leads))
    print(f"\nleast of {leads}, from {n_units} units: {found}")
    assert max(found.too_high, found.too_low) <= most()


@cache
def outcomes(n):
    """The hits of n trials, for each number of hits."""
    return np.arange(n) < np.arange(n + 1)[:, None]


def exact_rates(estimates, chances, truth):
    low, high = ends(estimates)
    return Rates(*(chances @ event for event in (low > truth, high < truth, low > 0)))


def summary(cases):
    """The range of coverage, and each end's worst rate."""
    covers = [case.covers for case in cases]
    high, low = max(case.too_high for case in cases), max(case.too_low for case in cases)
    return f"covers {min(covers):.1%}–{max(covers):.1%}, too high {high:.1%}, too low {low:.1%}"


def wilson(hits):
    found = stats.binomtest(int(hits.sum()), len(hits))
    return intervals.Estimate(hits.mean(), *found.proportion_ci(0.9, "wilson"))


def test_a_share_of_5_to_60_neurons_never_errs_more_than_its_level():
    cases = []
    for n in range(5, 61):
        estimates = list(map(intervals.proportion, outcomes(n)))
        for share in (0.04, 1 / 12, 0.14, 0.3, 0.36, 0.59):
            cases.append(exact_rates(estimates, stats.binom.pmf(range(n + 1), n, share), share))
    print(f"\nproportion: {summary(cases)}")
    assert max(max(case.too_high, case.too_low) for case in cases) <= TAIL


def test_wilsons_interval_would_not_do_for_a_small_set():
    found = exact_rates(map(wilson, outcomes(5)), stats.binom.pmf(range(6), 5, 0.04), 0.04)
    print(f"\nWilson's lower end, for 4% of 5: too high {found.too_high:.1%}")
    assert found.too_high > 3 * TAIL


def test_a_difference_of_shares_never_errs_more_than_its_level():
    cases = []
    for n, m in [(5, 5), (5, 60), (20, 20), (60, 60)]:
        estimates = [intervals.proportion_difference(*p) for p in product(outcomes(n), outcomes(m))]
        for p, q in [(0.08, 0.08), (0.3, 0.3), (0.14, 0.08), (0.33, 0.08), (0.6, 0.3), (0.8, 0.02)]:
            first, second = stats.binom.pmf(range(n + 1), n, p), stats.binom.pmf(range(m + 1), m, q)
            cases.append(exact_rates(estimates, np.outer(first, second).ravel(), p - q))
    print(f"\nproportion_difference: {summary(cases)}")
    assert max(max(case.too_high, case.too_low) for case in cases) <= TAIL


@pytest.mark.parametrize("effect", EFFECTS)
def test_the_permutation_test_has_its_size_and_the_power_of_a_t_test(effect):
    rng = seeded("permutations", effect)
    samples = rng.exponential(size=(N_TRIALS, 60)) + effect * (np.arange(60) < 30)
    signs = np.where(np.arange(60) < 30, 1.0, -1.0)
    tests = []
    for block in samples.reshape(-1, 10, 60):
        shuffles = rng.permuted(np.tile(signs, (199, 1)), axis=1)
        tests += map(intervals.from_permutations, block @ signs, block @ shuffles.T)
    passes, refutes = np.mean([(t.p_greater <= TAIL, t.p_less <= TAIL) for t in tests], axis=0)
    student = stats.ttest_ind(samples[:, :30], samples[:, 30:], axis=1, alternative="greater")
    print(f"\nfrom_permutations at {effect}: passes {passes:.1%}, refutes {refutes:.1%}")
    assert passes == pytest.approx(np.mean(student.pvalue <= TAIL), abs=0.02)
    assert refutes <= most()
    assert effect or passes <= most()


# Generators differ by chance. Each kind of population gives the values of the tuned and of the base
# ones, and the true mean of the tuned. That of the base ones is `effect` less.

DESIGNS = [(2, 4), (3, 3), (5, 3), (6, 3)]
N_GROUP_TRIALS = 1000


def equal(rng, tuned, base, effect):
    return rng.normal(effect, size=tuned), rng.normal(size=base), effect


def unequal(rng, tuned, base, effect):
    """The base generators spread three times as far."""
    return rng.normal(effect, size=tuned), rng.normal(0, 3, size=base), effect


def skewed(rng, tuned, base, effect):
    """Exponential, so that the spread grows with the mean."""
    return rng.exponential(1 + effect, tuned), rng.exponential(1, base), 1 + effect


def measured(kind, design, effect):
    """Each group's values by trial, generator and text. The texts add a standard error of 0.5."""
    rng = seeded(kind.__name__, design, effect)
    *groups, tuned_mean = kind(rng, *((N_GROUP_TRIALS, n, 1) for n in design), effect)
    tuned, base = (own + rng.normal(0, 2.5, (*own.shape[:2], 25)) for own in groups)
    return tuned, base, tuned_mean


def over_texts(tuned, base, truth):
    """The interval that holds the generators fixed."""
    gaps = tuned.mean(axis=1) - base.mean(axis=1)
    value, reach = gaps.mean(axis=1), stats.t.ppf(1 - TAIL, 24) * stats.sem(gaps, axis=1)
    return rates(map(intervals.Estimate, value, value - reach, value + reach), truth)


@pytest.mark.parametrize("kind", [equal, unequal, skewed])
def test_groups_are_judged_over_generators_and_not_over_texts(kind):
    differences, means, fixed, power = [], [], [], {}
    for design, effect in product(DESIGNS, (0, 2)):
        tuned, base, tuned_mean = measured(kind, design, effect)
        groups = tuned.mean(axis=-1), base.mean(axis=-1)
        difference = rates(map(intervals.group_difference, *groups), effect)
        if design == (2, 4):
            assert difference == Rates(0, 0, 0)
        else:
            differences.append(difference)
            power[design] = f"{difference.above_zero:.0%}"
        means.append(rates(map(intervals.group_mean, *groups), tuned_mean))
        fixed.append(over_texts(tuned, base, effect))
    print(f"\n{kind.__name__}, group_difference: {summary(differences)}; shows a 2: {power}")
    print(f"{kind.__name__}, group_mean: {summary(means)}")
    print(f"{kind.__name__}, over texts: {summary(fixed)}")
    # A few draws from a long tail often miss it, and no interval from them can know.
    limit = {equal: most(N_GROUP_TRIALS), unequal: 0.08, skewed: 0.16}[kind]
    assert max(case.too_high for case in differences + means) <= min(limit, 0.08)
    assert max(case.too_low for case in differences + means) <= limit
    assert min(case.too_high for case in fixed) > 3 * TAIL
