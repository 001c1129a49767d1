"""What the probes achieve, and how steadily they select."""

from itertools import product

import pytest

from pytest_claims import Expect, NotRun, Row
from pytest_claims.analysis.intervals import half_mean
from pytest_claims.analysis.neurons import ablation, folds, nested, overlap
from pytest_claims.analysis.neurons.cells import CHANCE, cell_mean, kept_above_chance
from pytest_claims.analysis.neurons.detection import select_on_halves
from pytest_claims.analysis.neurons.dull_rivals import shuffled_detection
from pytest_claims.analysis.neurons.splits import N_FOLDS, SEEDS
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.checks import (
    PAPER_EVIDENCE,
    ProtocolReport,
    given_detection,
    has_papers_size,
)
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.formatting import number

FOLD_JACCARD = (0.67, 0.76)


@pytest.mark.claim("neurons.accuracy", source="§4, Tables 1 and 6")
def test_accuracy(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """A linear probe on all of frozen BERT's CLS neurons detects each generator with 90.5–98.8%
    accuracy, give or take a point."""
    accuracy = experiments.detection(generator).accuracy.full
    expect.effect("it beats chance", accuracy, above=CHANCE, unit="%", drift=0.01)
    for side in protocols:
        found = side.experiments.detection(generator).performance
        full = found.full
        side.figure("accuracy", found.accuracy.full, (0.905, 0.988), abs=0.01, unit="%")
        columns = {
            "Accuracy [%]": (found.accuracy.full, published.figure(1, "accuracy_mean", generator)),
            "AUC": (cell_mean(full.auc), published.figure(1, "auc_mean", generator)),
        }
        side.beside("Table 1", columns)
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
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Folds by row, which put texts of the same source on both sides, add under one point to the
    accuracy."""
    run = experiments.run(generator)
    given_detection(expect, run)
    gain = run.measure(folds.compare).gain
    expect.effect("folds by row add under one point", gain, below=0.01, unit="pp", drift=0.005)
    for side in protocols:
        found = side.experiments.run(generator).measure(folds.compare)
        row: Row = {
            "By row [%]": found.by_row,
            "By source [%]": found.by_source,
            "Gain [pp]": found.gain,
            "Test rows with their source in training [%]": found.crossing,
        }
        side.table("Accuracy by kind of fold", [row])


@pytest.mark.claim("neurons.selection-overlap", source="§4, Table 1")
def test_selection_overlap(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Selections made on separate texts of a generator overlap more than chance."""
    run = experiments.run(generator)
    given_detection(expect, run)
    apart = half_mean(overlap.above_chance([run.measure(select_on_halves)]).ravel())
    sentence = "selections on halves that share no source overlap more than chance"
    expect.effect(sentence, apart, above=0, drift=0.02)
    for side in protocols:
        found = side.experiments.detection(generator)
        size, observed = found.accuracy.mean_selected, found.n_ever_selected
        why = "it grows with the sample: neurons.stable-size judges it at the paper's 7,500 texts"
        side.figure(
            "Jaccard of cells", found.fold_jaccard, FOLD_JACCARD, abs=0.05, incomparable=why
        )
        columns = {
            "Selected": (size, "n_selected_mean"),
            "Ever selected": (observed, "n_observed"),
            "Stable": (len(found.stable_set), "n_stable"),
            "Jaccard of cells": (found.fold_jaccard, "fold_jaccard_mean"),
        }
        side.beside(
            "Table 1",
            {
                k: (ours, published.figure(1, name, generator))
                for k, (ours, name) in columns.items()
            },
        )
    null = number(run.measure(shuffled_detection).fold_jaccard)
    expect.note(f"Cells share most of their rows. On shuffled labels their Jaccard is {null}.")


@pytest.mark.claim("neurons.stable-size", source="§4, Table 1")
def test_stable_size(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """At the paper's sample size, 45–62 neurons are stable, and the selections of the folds have a
    Jaccard index of 0.67–0.76."""
    run = experiments.run(generator)
    if not has_papers_size(run):
        raise NotRun(
            f"both numbers grow with the sample, so it needs 7,500 texts and has {len(run.rows):,}",
            options=PAPER_EVIDENCE,
        )
    given_detection(expect, run)
    expect.effect("some neurons are stable", len(run.detection.stable_set), above=0, drift=3)
    for side in protocols:
        found = side.experiments.detection(generator)
        side.figure(
            "stable neurons", len(found.stable_set), published.STABLE_SIZE, rel=0.25, drift=3
        )
        side.figure("Jaccard of cells", found.fold_jaccard, FOLD_JACCARD, abs=0.05)


@pytest.mark.claim("neurons.restricted-probe", source="§4, Appendix E, Table 8")
def test_restricted_probe(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """A probe on the stable set alone keeps most of the accuracy above chance, and reaches
    86.5–97.2%."""
    run = experiments.run(generator)
    on_stable_set, full = run.measure(nested.probe), run.detection.performance.full.accuracy
    given_detection(expect, run)
    expect.effect(
        "a probe on the stable set of the training rows keeps most of the accuracy above chance",
        kept_above_chance(on_stable_set.accuracy, full),
        above=0.5,
        unit="relative %",
        drift=0.02,
    )
    expect.note(
        "Each fold finds its stable set within its training rows. The paper's code probes the "
        "fold's own selection in its place, and Table 8 prints that."
    )
    for side in protocols:
        own = side.experiments.run(generator)
        side.figure(
            "accuracy",
            cell_mean(own.measure(nested.probe).accuracy),
            (0.865, 0.972),
            abs=0.01,
            unit="%",
        )
        sparse = own.detection.performance.sparse.accuracy
        ablated = (
            own.detection.performance.full.accuracy - own.measure(ablation.sweep)["full"].complement
        )
        accuracy, gap = (
            published.figure(8, name, generator)
            for name in ("restricted_accuracy_mean", "gap_pp_mean")
        )
        columns = {
            "On the fold's selection [%]": (cell_mean(sparse), accuracy),
            "Gap [pp]": (cell_mean(sparse - ablated), gap),
        }
        side.beside("Table 8", columns)
    row: Row = {
        "Neurons": on_stable_set.size.mean(),
        "Accuracy [%]": cell_mean(on_stable_set.accuracy),
        "On all neurons [%]": full.mean(),
        "Gap [pp]": cell_mean(on_stable_set.gap),
    }
    expect.table("The stable set, found within the training rows", [row])
