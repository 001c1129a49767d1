"""Transfer to a held-out family of generators (paper §7), with seen and unseen human texts."""

from dataclasses import dataclass, replace

import numpy as np

from pytest_claims.analysis.arrays import Advance, Floats, Ints, unwatched
from pytest_claims.analysis.neurons import rivals
from pytest_claims.analysis.neurons.cells import LabelledActivations, ProtocolName, fit, stable_set
from pytest_claims.analysis.neurons.metrics import Performance
from pytest_claims.analysis.neurons.splits import N_FOLDS


@dataclass(frozen=True)
class Transfer:
    """The probes' performance on a held-out family. `tested` is the protocol's own result.

    `unseen` and `seen` come from the same probes, trained without a fifth of the sources, and the
    same machine texts. They differ only in whether the human test texts were trained on. `random`
    is the accuracy of as many random neurons as are selected, in the cells of `tested`.
    """

    n_neurons: int
    stable_set: list[int]
    tested: Performance
    unseen: Performance
    seen: Performance
    random: Floats


def transfer(
    sample: LabelledActivations,
    trainable: Ints,
    testable: Ints,
    C: float,
    protocol: ProtocolName,
    advance: Advance = unwatched,
) -> Transfer:
    """Train on some generators and test on others.

    `trainable` and `testable` count each row's copies on that side. Human texts are on both.
    """
    held_out = sample.held_out()[: N_FOLDS if protocol == "authors" else None]
    train, test, n = trainable * ~held_out, testable * held_out, len(held_out)
    if protocol == "authors":  # their one split holds out no source
        train, test = np.vstack([train, trainable]), np.vstack([test, testable])
    cells = fit(sample, train, test, C, protocol, advance)
    reported = cells[n:] or cells

    def with_seen_humans(test: Ints, train: Ints) -> Ints:
        return np.where(sample.labels, test, testable * (train > 0))

    # Accuracy is balanced on both sides, since the seen humans are four times as many.
    unseen = [replace(cell, protocol="sound") for cell in cells[:n]]
    seen = [cell.tested_on(with_seen_humans(cell.test, cell.train)) for cell in unseen]
    return Transfer(
        sample.X.shape[1],
        stable_set([cell.selection for cell in reported]),
        tested=Performance.of(reported),
        unseen=Performance.of(unseen),
        seen=Performance.of(seen),
        random=rivals.random_neurons(sample, reported),
    )
