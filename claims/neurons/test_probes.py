"""What the probes achieve, and how steadily they select."""

from itertools import product

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.intervals import half_mean
from pytest_claims.analysis.neurons import overlap
from pytest_claims.analysis.neurons.cells import CHANCE, cell_mean, kept_above_chance
from pytest_claims.analysis.neurons.splits import N_FOLDS, SEEDS
from pytest_claims.expect import Row
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.judging import (
    Side,
    given_detection,
)
from pytest_claims.formatting import number


@pytest.mark.claim("neurons.accuracy", source="§4, Tables 1 and 6")
def test_accuracy(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """A linear probe on all of frozen BERT's CLS neurons detects each generator with 90.5–98.8%
    accuracy."""
    accuracy = experiments.detection(generator).accuracy.full
    expect.effect("it beats chance", accuracy, above=CHANCE, unit="%", drift=0.01)
    for side in sides:
        found = side.experiments.detection(generator).performance
        full, printed = found.full, published.figure(1, "accuracy_mean", generator)
        side.figure("accuracy", cell_mean(full.accuracy), printed, abs=0.01, unit="%")
        side.figure(
            "AUC", cell_mean(full.auc), published.figure(1, "auc_mean", generator), abs=0.01
        )
        side.table(
            "Each cell (Table 6)",
            (
                {
                    "Seed, fold": f"{seed}, {fold}",
                    "Accuracy [%]": full.accuracy[i],
                    "AUC": full.auc[i],
                    "F1": full.f1[i],
                    "Selected": found.n_selected[i],
                }
                for i, (seed, fold) in enumerate(product(SEEDS, range(N_FOLDS)))
            ),
        )


@pytest.mark.claim("neurons.folds-by-row", source="§3.3", control_of="neurons.accuracy")
def test_folds_by_row(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """The accuracy is one on new texts: it does not rest on folds that put texts of one source on
    both sides."""
    run = experiments.run(generator)
    given_detection(expect, run)
    gain = run.folds().gain
    expect.effect("folds by row add under one point", gain, below=0.01, unit="pp", drift=0.005)
    for side in sides:
        found = side.experiments.run(generator).folds()
        row: Row = {
            "By row [%]": found.by_row,
            "By source [%]": found.by_source,
            "Gain [pp]": found.gain,
            "Test rows with their source in training [%]": found.crossing,
        }
        side.table("Accuracy by kind of fold", [row])


@pytest.mark.claim("neurons.selection-overlap", source="§4, Table 1")
def test_selection_overlap(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """The cells select much the same neurons: their Jaccard index is 0.67–0.76, which is 150–230×
    chance."""
    run = experiments.run(generator)
    given_detection(expect, run)
    apart = half_mean(overlap.above_chance([run.halves()]).ravel())
    sentence = "selections on halves that share no source overlap more than chance"
    expect.effect(sentence, apart, above=0, drift=0.02)
    for side in sides:
        found = side.experiments.detection(generator)
        size, observed = found.accuracy.mean_selected, found.n_ever_selected
        printed = published.figure(1, "fold_jaccard_mean", generator)
        side.figure("Jaccard of cells", found.fold_jaccard, printed, abs=0.05)
        side.figure("selected", size, published.figure(1, "n_selected_mean", generator), rel=0.1)
        side.figure(
            "ever selected", observed, published.figure(1, "n_observed", generator), rel=0.15
        )
        chance = overlap.by_chance(size, size, found.n_neurons)
        row: Row = {
            "Selected": size,
            "Ever selected": observed,
            "Stable": len(found.stable_set),
            "Jaccard of cells": found.fold_jaccard,
            "Over chance [×]": found.fold_jaccard / chance if chance else None,
        }
        side.table("Selections (Table 1)", [row])
    null = number(run.shuffled_detection().fold_jaccard)
    expect.note(f"Cells share most of their rows. On shuffled labels their Jaccard is {null}.")


@pytest.mark.claim("neurons.restricted-probe", source="§4, Appendix E, Table 8")
def test_restricted_probe(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """A probe on the stable set alone reaches 86.5–97.2% accuracy."""
    run = experiments.run(generator)
    nested, full = run.nested(), run.detection.performance.full.accuracy
    given_detection(expect, run)
    expect.effect(
        "a probe on the stable set of the training rows keeps most of the accuracy above chance",
        kept_above_chance(nested.accuracy, full),
        above=0.5,
        unit="%",
        drift=0.02,
    )
    expect.note("The figures are for each cell's own selection, which is what the code probes.")
    for side in sides:
        own = side.experiments.run(generator)
        sparse = own.detection.performance.sparse.accuracy
        ablated = own.detection.performance.full.accuracy - own.ablation()["full"].complement
        printed = published.figure(8, "restricted_accuracy_mean", generator)
        side.figure("accuracy", cell_mean(sparse), printed, abs=0.01, unit="%")
        printed = published.figure(8, "gap_pp_mean", generator)
        side.figure("gap", cell_mean(sparse - ablated), printed, abs=0.015, unit="pp")
    row: Row = {
        "Neurons": nested.size.mean(),
        "Accuracy [%]": cell_mean(nested.accuracy),
        "On the cell's selection [%]": run.detection.accuracy.sparse.value,
        "On all neurons [%]": full.mean(),
        "Gap [pp]": cell_mean(nested.gap),
    }
    expect.table("The stable set, found within the training rows", [row])
