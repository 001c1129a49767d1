"""The authors' draws, against checkpoints from their released results and against the libraries."""

import numpy as np
import pytest
from datasets import Dataset

from pytest_claims.analysis.neurons import authors_sample, grid, splits
from pytest_claims.analysis.neurons.authors_sample import DOMAINS, LOGO_PER_CLASS
from pytest_claims.fixtures.neurons import published
from tests.support.stand_in import numbered_sample, per_source

CHECKPOINTS = {
    "gpt4": ([631, 638, 606, 648, 642, 585], [630, 651, 620, 634, 609, 606], [0, 1, 9, 12, 15, 16]),
    "gpt2": (
        [636, 627, 629, 616, 614, 628],
        [628, 625, 632, 623, 623, 619],
        [1, 3, 18, 19, 21, 24],
    ),
}


@pytest.mark.parametrize("generator", CHECKPOINTS)
def test_sample_and_folds_match_the_checkpoints(generator):
    labels, domains, _ = numbered_sample(generator)
    cells = splits.held_out_by_row(labels, domains)
    assert (
        np.bincount(domains[~labels]).tolist(),
        np.bincount(domains[labels]).tolist(),
        np.flatnonzero(cells[0])[:6].tolist(),
    ) == CHECKPOINTS[generator]
    assert (cells.sum(axis=1) == 1500).all()
    released = published.rows("fold_domain_counts", rows_per_source=per_source(generator))
    assert len(released) == 10
    for row in released:
        rows = cells[int(row["fold"])] & (labels == int(row["label"]))
        assert np.bincount(domains[rows]).tolist() == [int(row[domain]) for domain in DOMAINS]


def test_held_out_families_share_4376_humans():
    humans = set()
    for generator in ("gpt4", "chatgpt", "gpt2", "mpt"):
        labels, domains, places = numbered_sample(generator, LOGO_PER_CLASS)
        humans |= set(zip(domains[~labels], places[~labels], strict=True))
    assert len(humans) == 4376


def test_the_reordering_is_that_of_the_datasets_library():
    shuffled = Dataset.from_dict({"row": range(4998)}).shuffle(seed=42)
    assert authors_sample._shuffled(np.arange(4998)).tolist() == list(shuffled["row"])


def test_the_grid_draws_the_authors_sizes():
    labels, domains, _ = numbered_sample("gpt4", per_class=4998)
    sizes = [set(grid.draws(labels, domains, N).sum(axis=1).tolist()) for N in grid.NS]
    assert sizes == [{492}, {996}, {1992}, {3492}, {4992}, {7500}]
    first = np.random.default_rng(43).choice(np.flatnonzero(~labels & (domains == 0)), 41, False)
    assert grid.draws(labels, domains, 500)[1, first].all()
