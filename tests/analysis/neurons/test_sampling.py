from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pytest_claims.analysis.neurons import sampling, splits

seeds = st.integers(0, 10_000)


def table(per_domain, first_row=0):
    domains = np.repeat(range(len(per_domain)), per_domain)
    sources = [10_000 * d + i for d, n in enumerate(per_domain) for i in range(n)]
    index = first_row + np.arange(len(domains))
    return pd.DataFrame({"domain": domains, "source": sources}, index=index)


@given(seeds)
def test_folds_partition_the_rows_and_keep_sources_whole(seed):
    rng = np.random.default_rng(seed)
    sources = rng.integers(0, 80, 300)
    labels, domains = rng.random(300) < 0.3, sources % 4
    cells = splits.held_out(labels, domains, sources)
    assert (cells.reshape(3, 5, -1).sum(axis=1) == 1).all()
    assert len(np.unique(cells, axis=0)) == 15
    for test in cells:
        assert not set(sources[test]) & set(sources[~test])
        assert set(labels[test]) == {True, False}


def test_folds_are_stratified_by_class_and_domain():
    labels, domains = np.arange(300) < 100, np.arange(300) % 4
    for test in splits.held_out(labels, domains, np.arange(300)):
        assert pd.crosstab(labels[test], domains[test]).to_numpy().tolist() == [[10] * 4, [5] * 4]


def test_resampling_draws_whole_sources():
    counts = splits.source_counts(np.array([5, 9, 5, 2]))
    assert (counts[:, 0] == counts[:, 2]).all()
    assert (counts[:, 1:].sum(axis=1) == 3).all()


@given(*[st.lists(st.integers(1, 30), min_size=3, max_size=3)] * 2, seeds)
def test_classes_are_matched_by_domain_and_source(n_human, n_machine, seed):
    humans = table(n_human).sample(frac=1, random_state=seed)
    rows = sampling.matched(humans, table(n_machine, 1000).sample(frac=1, random_state=seed + 1))
    human, machine = rows[rows.index < 1000], rows[rows.index >= 1000]
    assert np.bincount(human.domain).tolist() == np.minimum(n_human, n_machine).tolist()
    assert sorted(human.source) == sorted(machine.source)


def test_a_sample_is_no_larger_than_the_papers():
    assert len(sampling.matched(table([6000, 2000]), table([9000, 2000], 10_000))) in (7498, 7500)


def test_a_small_generator_does_not_cap_the_comparison():
    machines = {"base": table([500, 10]), "chat": table([500, 50]), "tiny": table([20, 50])}
    tuned = {"base": False, "chat": True, "tiny": True}
    names, quota = sampling.comparable(table([400, 400]), machines, tuned)
    assert (names, quota.tolist()) == (["base", "chat"], [400, 10])
    machines["tiny"] = table([300, 50])
    assert len(sampling.comparable(table([400, 400]), machines, tuned)[0]) == 3
    assert len(sampling.comparable(table([400, 400]), machines, tuned, fewest=350)[0]) == 2


@given(seeds)
def test_the_line_up_is_the_best_of_all(seed):
    counts = np.random.default_rng(seed).choice([0, 5, 20, 60, 90], size=(7, 3))
    counts[:, 0] += 1
    tuned = {str(i): i % 2 == 0 for i in range(1, 7)}
    names, quota = sampling.comparable(
        table(counts[0]), {n: table(counts[int(n)]) for n in tuned}, tuned
    )
    assert len(names) * quota.sum() == max(
        size * counts[[0, *chosen]].min(axis=0).sum()
        for size in range(2, 7)
        for chosen in combinations(range(1, 7), size)
        if len({i % 2 for i in chosen}) == 2
    )
