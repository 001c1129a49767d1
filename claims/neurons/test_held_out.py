"""Leave one family out, beyond the headline ratio."""

import pytest

from pytest_claims import Expect, Row
from pytest_claims.analysis.neurons.cells import CHANCE, cell_mean
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.checks import (
    ProtocolReport,
    given_detection,
)
from pytest_claims.fixtures.neurons.experiments import Experiments


@pytest.mark.claim("neurons.logo-accuracy", source="§7, Figure 4, Table 4")
def test_logo_accuracy(
    experiments: Experiments, family: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """At most 1.4% of the neurons, chosen without a family, detect it with 76–94% accuracy."""
    found = experiments.held_out(family)
    accuracy, share = found.tested.accuracy, len(found.stable_set) / found.n_neurons
    given_detection(expect, accuracy.full)
    expect.effect("the sparse probe beats chance", accuracy.sparse, above=CHANCE, unit="%")
    sentence = "the share of neurons that are stable"
    expect.effect(sentence, share, above=0, below=0.0145, unit="%", drift=3 / found.n_neurons)
    for side in protocols:
        own = side.experiments.held_out(family)
        side.figure("accuracy", own.tested.accuracy.sparse, (0.76, 0.94), abs=0.02, unit="%")
        size = len(own.stable_set), published.figure(4, "n_stable", family)
        side.beside("Table 4", {"Stable neurons": size})
        for probe, metrics in {"full": own.tested.full, "selected": own.tested.sparse}.items():
            row: Row = {
                "Probe": probe,
                "Accuracy [%]": cell_mean(metrics.accuracy),
                "Paper [%]": published.figure(4, f"{probe}_accuracy_pct", family),
                "AUC": metrics.auc.mean(),
                "Paper's AUC": published.figure(4, f"{probe}_auc", family),
                "F1": metrics.f1.mean(),
            }
            side.table(title := "On the held-out family (Table 4)", [row])
        caption = "Accuracy of both probes on a family left out of training (Figure 4)."
        side.plot(title, "bar", caption, x="Subject", by="Probe", y="Accuracy", printed="Paper")


@pytest.mark.claim("neurons.logo-shared-humans", source="§7, Figure 4", control_of="neurons.logo")
def test_logo_shared_humans(
    experiments: Experiments, family: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Testing on human texts that were also trained on moves the share of accuracy that the sparse
    probe keeps by under three points."""
    found = experiments.held_out(family)
    given_detection(expect, found.unseen.accuracy.full)
    seen, unseen = (p.sparse.accuracy / p.full.accuracy for p in (found.seen, found.unseen))
    sentence = "testing on humans from training moves it by under three points"
    expect.effect(sentence, cell_mean(seen - unseen), above=-0.03, below=0.03, unit="relative pp")
    expect.note("In the paper every human test text was also a training row.")
    for side in protocols:
        own = side.experiments.held_out(family)
        side.table(
            "The same probes and machine texts",
            (
                {
                    "Human texts": name,
                    "Full [%]": probes.accuracy.full.value,
                    "Its false positives [%]": probes.full.false_positive_rate.mean(),
                    "Sparse [%]": probes.accuracy.sparse.value,
                    "Kept [relative %]": probes.accuracy.ratio,
                }
                for name, probes in {"trained on": own.seen, "new": own.unseen}.items()
            ),
        )
