"""Generators against each other: layers, overlap, the core, and tuned against base."""

from itertools import combinations

import numpy as np
import pytest

from pytest_claims import Expect, NotRun
from pytest_claims.analysis.intervals import half_mean
from pytest_claims.analysis.neurons import overlap
from pytest_claims.analysis.neurons.cells import cell_mean
from pytest_claims.analysis.neurons.regrouping import of_means
from pytest_claims.expect import Row
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.judging import (
    OFFSET,
    Side,
    given_detection,
    note_regroupings,
)


@pytest.mark.claim("neurons.peak-layer", source="§6.1, Figure 3, Table 11")
def test_peak_layer(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """Layer 12 holds more selected neurons than any other layer for a tuned generator, and not for
    a base one."""
    run, tuned = experiments.run(generator), experiments.corpus.generators[generator].tuned
    theirs = published.layer_counts(generator, tuned) if experiments.is_bert else None
    title = "Stable neurons by layer (Table 11)"
    for side in sides:
        stable = side.experiments.detection(generator).stable_set
        for i, count in enumerate(run.layout.counts(stable)):
            row: Row = {"Layer": i + 1, "Neurons": count, "Paper": theirs[i] if theirs else None}
            side.table(title, [row])
        caption = "Stable neurons in each layer (Figure 3). Ranges are over the same regime."
        side.plot(title, "bar", caption, x="Layer", y="Neurons", printed="Paper")
        if printed := published.value(11, "layer_12_pct", generator):
            share = run.layout.last_share(stable)
            side.figure("share in layer 12", share, printed, abs=0.05, unit="%", drift=0.04)
    if tuned is None:
        raise NotRun("needs to be marked true or false in a `tuned` column")
    given_detection(expect, run)
    lead = run.layout.last_lead(run.halves().all)
    if tuned:
        expect.effect("the last layer leads", lead, above=0, unit="pp")
    else:
        expect.effect("another layer leads", lead, below=0, unit="pp")


@pytest.mark.claim("neurons.generator-overlap", source="§6.2, Table 12", null="generators")
def test_generator_overlap(experiments: Experiments, sides: list[Side], expect: Expect) -> None:
    """Stable sets are particular to their generator, yet overlap about 24× as much as chance."""
    runs = experiments.runs(2)
    given_detection(expect, runs)
    tables = overlap.above_chance([run.halves() for run in runs.values()])
    between = np.array([overlap.mean_between(table) for table in tables])
    within = np.einsum("hii->h", tables) / len(runs)
    for sentence, values in {
        "on texts that they do not share, generators overlap more than chance": between,
        "they overlap less than two halves of one generator": within - between,
    }.items():
        expect.effect(sentence, half_mean(values), above=0, drift=0.01)
    paper = {
        tuple(sorted((row["generator_a"], row["generator_b"]))): float(row["jaccard"])
        for row in published.rows(12)
        if row["generator_a"] in published.GENERATORS  # the last row is their mean
    }
    for side in sides:
        sets = [side.experiments.detection(name).stable_set for name in runs]
        jaccards = overlap.jaccards(sets, sets)
        chances = overlap.chances(sets, sets, next(iter(runs.values())).layout.n_neurons)
        side.figure("mean Jaccard", overlap.mean_between(jaccards), 0.073, abs=0.02)
        places = {name: i for i, name in enumerate(runs)}
        for a, b in sorted({*combinations(sorted(runs), 2), *paper}):
            at = (places[a], places[b]) if {a, b} <= places.keys() else None
            row: Row = {
                "Generator": a,
                "Other": b,
                "Jaccard": jaccards[at] if at else None,
                "Over chance [×]": jaccards[at] / chances[at] if at and chances[at] else None,
                "Paper": paper.get((a, b)),
            }
            side.table(title := "Overlap of stable sets (Table 12)", [row])
        caption = "The Jaccard index of two generators' stable sets (Figure 5)."
        side.plot(
            title, "heatmap", caption, x="Generator", by="Other", y="Jaccard", printed="Paper"
        )


@pytest.mark.claim("neurons.overlap-blocks", source="§6.2, Figure 5", null="generators")
def test_overlap_blocks(experiments: Experiments, sides: list[Side], expect: Expect) -> None:
    """Tuned generators share neurons with each other, and so do base ones, but the two groups share
    hardly any."""
    runs = experiments.line_up()
    if len(runs) < 3:
        raise NotRun("needs three generators marked in a `tuned` column, at equal domains")
    given_detection(expect, runs)
    tuned, _ = experiments.regimes(list(runs))
    tables = overlap.above_chance([run.halves() for run in runs.values()])
    excess = half_mean(overlap.block_excess(tables, [name in tuned for name in runs]))
    expect.effect("overlap is greater within the groups than across", excess, above=0, drift=0.01)
    note_regroupings(
        expect, experiments, lambda group: overlap.block_excess(tables, group.tolist()).mean()
    )
    for side in sides:
        own = side.experiments.line_up()
        tuned_sets, base_sets = (
            [own[name].detection.stable_set for name in names]
            for names in experiments.regimes(list(own))
        )
        across = overlap.jaccards(tuned_sets, base_sets).mean()
        side.figure("Jaccard across", across, (0, 0.05), abs=0.02)
        for name, sets, printed in [
            ("tuned", tuned_sets, (0.08, 0.24)),
            ("base", base_sets, (0.12, 0.12)),
        ]:
            if len(sets) > 1:
                within = overlap.mean_between(overlap.jaccards(sets, sets))
                side.figure(f"Jaccard among {name}", within, printed, abs=0.04)


@pytest.mark.claim("neurons.core", source="§6.3")
def test_core(experiments: Experiments, sides: list[Side], expect: Expect) -> None:
    """The 17 neurons that half of the generators share lie mostly in layer 12, far more so than any
    generator's own."""
    runs = experiments.runs(3)
    given_detection(expect, runs)
    layout = next(iter(runs.values())).layout
    excess = layout.core_excess([run.halves() for run in runs.values()])
    sentence = "the core has a larger share in the last layer than the generators' own sets"
    expect.effect(sentence, excess, above=0, unit="pp")
    for side in sides:
        sets = {name: side.experiments.detection(name).stable_set for name in runs}
        core = overlap.core(list(sets.values()))
        side.figure("core neurons", len(core), 17, rel=0.25, drift=3)
        side.figure("share in layer 12", layout.last_share(core), 0.59, abs=0.15, unit="%")
        owners = {neuron: [name for name in sets if neuron in sets[name]] for neuron in core}
        rows = ({"Neuron": layout.name(k), "Generators": ", ".join(v)} for k, v in owners.items())
        side.table("The core", rows)


@pytest.mark.claim("neurons.gap-by-regime", source="Appendix E", null="generators")
def test_gap_by_regime(experiments: Experiments, expect: Expect) -> None:
    """The full probe leans on neurons outside the stable set more for base generators than for
    tuned ones."""
    runs = experiments.line_up()
    given_detection(expect, runs)
    gaps = {name: run.nested().gap for name, run in runs.items()}
    excess = -experiments.tuned_less_base(gaps)
    expect.effect("base generators have the larger gap", cell_mean(excess), above=0, unit="pp")
    note_regroupings(expect, experiments, of_means([-gap.mean() for gap in gaps.values()]))
    expect.note(OFFSET)
    expect.table("Gaps", ({"Generator": k, "Gap [pp]": cell_mean(v)} for k, v in gaps.items()))


@pytest.mark.claim("neurons.cav-by-regime", source="Appendix F", null="generators")
def test_cav_by_regime(experiments: Experiments, expect: Expect) -> None:
    """The CAV lines up with the L1 weights better for tuned generators than for base ones."""
    runs = experiments.line_up()
    given_detection(expect, runs)
    cosines = {name: run.nested().cav_cosine for name, run in runs.items()}
    excess = cell_mean(experiments.tuned_less_base(cosines))
    expect.effect("tuned generators have the higher cosine", excess, above=0, drift=0.03)
    note_regroupings(expect, experiments, of_means([cosine.mean() for cosine in cosines.values()]))
    expect.table("Cosines", ({"Generator": k, "Cosine": cell_mean(v)} for k, v in cosines.items()))
