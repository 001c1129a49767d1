"""Same-domain activation patching (paper §5.1), as a change of the evaluator's linear score.

Overwriting some of a target's columns with a donor's moves its score by the difference of what
those columns contribute to each. Nothing is copied, and BERT is not run again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pytest_claims.analysis.arrays import Bools, Floats, Ints
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.neurons.cells import FoldFit, LabelledActivations, cell_mean, cell_ratio

N_PAIRINGS = 20
N_RANDOM_SETS = 20
SEED = 42
SWEEP = {"1": 1, "2": 2, "5": 5, "10": 10, "20": 20, "50": 50, "full": None}


@dataclass(frozen=True)
class Patching:
    """The effect of patching the selected neurons, compared with a control.

    Attributes
    ----------
    selected_rate, random_rate : float
        The fraction of all targets whose prediction flips to the donor's class, when the
        selection is patched and when a control set is.
    ratio : Estimate
        `selected_rate` over `random_rate`.
    net_excess : Estimate
        The selection's rate minus the control's, each net of flips in the other direction.
    cell_rates : list of float
        `selected_rate` in each cell.
    """

    selected_rate: float
    random_rate: float
    ratio: Estimate
    net_excess: Estimate
    cell_rates: list[float]


class Patcher:
    """The test rows of one cell, paired into targets and the donors whose values they receive.

    If `forward`, machine texts are the donors and human texts the targets. `neurons` are the ones
    to be tested: by default, the cell's selection.
    """

    def __init__(
        self,
        sample: LabelledActivations,
        cell: FoldFit,
        *,
        forward: bool = True,
        neurons: Ints | None = None,
    ) -> None:
        self.neurons = cell.selection.features if neurons is None else neurons
        self.X, self.cell, self.forward = sample.X, cell, forward
        is_donor, domains = sample.labels[cell.rows] == forward, sample.domains[cell.rows]
        self.targets, self.donors = pair_up(~is_donor, is_donor, domains)
        self.domains = domains[self.targets]
        self.before = cell.scores[cell.rows[self.targets]]

    def scores(self, sets: Ints) -> Floats:
        """Score the targets with each set patched: shape (n_sets, n_pairings, n_targets)."""
        contributions = self.cell.contributions(self.X, sets)
        return np.asarray(
            self.before + contributions[:, self.donors] - contributions[:, None, self.targets]
        )

    def moves(self, sets: Ints) -> Ints:
        """Mark a flip to the donor's class with 1, and one away from it with -1."""
        change = (self.scores(sets) > 0).astype(np.int8) - (self.before > 0)
        return change if self.forward else -change


def pair_up(is_target: Bools, is_donor: Bools, domains: Ints) -> tuple[Ints, Ints]:
    """Give each target a donor of its domain, 20 times: row indices (n,) and (20, n).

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


def random_sets(n_features: int, size: int, seed: int = SEED) -> Ints:
    """Draw the authors' control sets, which may hold selected neurons: shape (20, size)."""
    return _permutations(n_features, seed)[:, :size]


def compare(
    sample: LabelledActivations,
    patchers: Sequence[Patcher],
    controls: Sequence[Ints],
    k: int | None = None,
) -> Patching:
    """Compare patching each cell's top `k` neurons with the first `k` of its control sets."""
    moves = [
        [patcher.moves(sets[:, :k]) for sets in (patcher.neurons[None], control)]
        for patcher, control in zip(patchers, controls, strict=True)
    ]
    flip_rates = np.array([[(side == 1).mean() for side in cell] for cell in moves]).T
    excess = [selected.mean() - control.mean() for selected, control in moves]
    return Patching(
        selected_rate=float(flip_rates[0].mean()),
        random_rate=float(flip_rates[1].mean()),
        ratio=cell_ratio(*flip_rates),
        net_excess=cell_mean(excess, resolution=1 / np.sum(sample.labels != patchers[0].forward)),
        cell_rates=flip_rates[0].tolist(),
    )


def patch_selections(
    sample: LabelledActivations, cells: Sequence[FoldFit], *, fresh: bool = False
) -> Patching:
    """Patch each cell's selection from machine texts into human ones.

    The controls are the authors' random sets or, if `fresh`, new ones in each cell.
    """
    controls = [_control(cell, SEED + 1 + i if fresh else SEED) for i, cell in enumerate(cells)]
    return compare(sample, [Patcher(sample, cell) for cell in cells], controls)


def sweep(
    sample: LabelledActivations, cells: Sequence[FoldFit], *, forward: bool
) -> dict[str, Patching]:
    """Patch the top k neurons for each k of Table 13. A smaller selection is patched whole."""
    patchers = [Patcher(sample, cell, forward=forward) for cell in cells]
    controls = [_control(cell, SEED) for cell in cells]
    return {name: compare(sample, patchers, controls, k) for name, k in SWEEP.items()}


def _control(cell: FoldFit, seed: int) -> Ints:
    return random_sets(len(cell.weights), len(cell.selection.features), seed)


@cache
def _permutations(n_features: int, seed: int) -> Ints:
    rng = np.random.RandomState(seed)
    return np.array([rng.permutation(n_features) for _ in range(N_RANDOM_SETS)])
