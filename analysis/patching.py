"""Same-domain activation patching (paper §5.1), as a change of the evaluator's linear score.

Overwriting some of a target's columns with a donor's moves its score by the difference of what
those columns contribute to each. Nothing is copied, and BERT is not run again.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats, Ints

N_PAIRINGS = 20
N_RANDOM_SETS = 20
SEED = 42


@dataclass(frozen=True)
class Flips:
    """Shares of the targets whose prediction moves to the donor's class, and away from it."""

    towards: float
    away: float

    @property
    def net(self) -> float:
        return self.towards - self.away


def pair_up(is_target: Bools, is_donor: Bools, domains: Ints) -> tuple[Ints, Ints]:
    """Target rows, and their donors in each pairing: shapes (n,) and (20, n).

    Donors repeat where a domain has too few. Targets in a domain that has none are left out.
    """
    rng = np.random.RandomState(SEED)
    targets = np.flatnonzero(is_target & np.isin(domains, domains[is_donor]))
    donors = np.empty((N_PAIRINGS, len(targets)), dtype=int)
    for pairing in donors:
        for domain in np.unique(domains[targets]):
            here = domains[targets] == domain
            drawn = rng.permutation(np.flatnonzero(is_donor & (domains == domain)))
            pairing[here] = np.resize(drawn, here.sum())
    return targets, donors


def random_sets(n_features: int, size: int) -> Ints:
    """The authors' control sets, which do not exclude selected neurons: shape (20, size)."""
    return _permutations(n_features)[:, :size]


def flips(
    columns: Floats, weights: Floats, scores: Floats, sets: Ints, targets: Ints, donors: Ints
) -> Flips:
    """The mean over `sets` (a row each) and pairings. Donors are the class with positive scores."""
    contributions = np.array([weights[features] @ columns[features] for features in sets])
    patched = scores[targets] + contributions[:, donors] - contributions[:, None, targets]
    before, after = scores[targets] > 0, patched > 0
    return Flips(float((after & ~before).mean()), float((before & ~after).mean()))


@cache
def _permutations(n_features: int) -> Ints:
    rng = np.random.RandomState(SEED)
    return np.array([rng.permutation(n_features) for _ in range(N_RANDOM_SETS)])
