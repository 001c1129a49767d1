"""The authors' draws from RAID, replayed on row numbers. docs/paper.md lists the steps.

Every random number generator, seed and order of calls is theirs: any change gives another sample.
"""

import random
from collections.abc import Sequence

import numpy as np

from pytest_claims.analysis.arrays import Bools, Ints

DOMAINS = ("abstracts", "books", "news", "reddit", "reviews", "wiki")
PER_BUCKET = 833
POOL_SIZE = 2 * len(DOMAINS) * PER_BUCKET
MAIN_PER_CLASS = 3750
LOGO_PER_CLASS = 2500
LOGO_C = 0.001
SEED = 42


def pool(machines: Sequence[Ints], humans: Sequence[Ints]) -> Ints:
    """Draw a generator's 9,996 rows, in the order of the authors' cache.

    Each argument holds the rows of one bucket for each domain, in the order of RAID's file.
    """
    rng, drawn = random.Random(SEED), []
    for buckets in zip(machines, humans, strict=True):
        for is_machine, bucket in zip((True, False), buckets, strict=True):
            rows = bucket.tolist()
            rng.shuffle(rows)
            drawn += [(row, is_machine) for row in rows[:PER_BUCKET]]
    rng.shuffle(drawn)
    sides = [np.array([row for row, label in drawn if label == side]) for side in (True, False)]
    return _shuffled(np.concatenate([_shuffled(rows) for rows in sides]))


def subsample(labels: Bools, per_class: int) -> Ints:
    """Draw `per_class` rows of each class from a pool, ignoring domains: sorted indices."""
    rng = np.random.RandomState(SEED)
    sides = [
        rng.choice(np.flatnonzero(side), per_class, replace=False) for side in (labels, ~labels)
    ]
    return np.sort(np.concatenate(sides))


def _shuffled(rows: Ints) -> Ints:
    """Shuffle as `datasets.Dataset.shuffle(seed=42)` does."""
    return rows[np.random.default_rng(SEED).permutation(len(rows))]
