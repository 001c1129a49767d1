"""Generators against each other: how their stable sets overlap, and tuned against base."""

from itertools import combinations

import numpy as np
import pytest

from pytest_claims import Expect, NotRun, Row
from pytest_claims.analysis.intervals import group_difference
from pytest_claims.analysis.neurons import across_generators, nested, overlap
from pytest_claims.analysis.neurons.cells import cell_mean
from pytest_claims.analysis.neurons.detection import select_on_halves
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.checks import ProtocolReport, given_detection, regime_effect
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.probe_experiment import ProbeExperiment


def without_cohere(experiments: Experiments, expect: Expect) -> dict[str, ProbeExperiment]:
    """Tuned and base generators but for the one that Appendices E and F set apart."""
    runs = experiments.by_regime()
    if runs.pop(published.COHERE, None):
        expect.note(f"{published.COHERE} is left out, since the paper makes it an exception.")
    if not all(experiments.regimes(runs)):
        raise NotRun(f"needs a base generator, and a tuned one other than {published.COHERE}")
    given_detection(expect, runs)
    return runs


@pytest.mark.claim("neurons.generator-overlap", source="§6.2, Table 12", null="generators")
def test_generator_overlap(
    experiments: Experiments, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Stable sets overlap more than chance, yet are particular to their generator: their mean
    Jaccard index is 0.073."""
    runs = experiments.runs(2)
    given_detection(expect, runs)
    tables = overlap.above_chance([run.measure(select_on_halves) for run in runs.values()])
    with_itself = np.einsum("hii->hi", tables)[:, :, None]
    for sentence, values in {
        "on texts that they do not share, generators overlap more than chance": tables,
        "they overlap less than two halves of one generator": with_itself - tables,
    }.items():
        mean = across_generators.mean_between_halves(values)
        expect.effect(sentence, mean, above=0, drift=0.01, over="generators")
    paper = {
        tuple(sorted((row["generator_a"], row["generator_b"]))): float(row["jaccard"])
        for row in published.rows(12)
        if row["generator_a"] in published.GENERATORS  # the last row is their mean
    }
    for side in protocols:
        sets = [side.experiments.detection(name).stable_set for name in runs]
        jaccards = overlap.jaccards(sets, sets)
        chances = overlap.chances(sets, sets, next(iter(runs.values())).layout.n_neurons)
        mean = across_generators.mean_of_pairs(jaccards, ~np.eye(len(sets), dtype=bool))
        side.figure("mean Jaccard", mean, 0.073, abs=0.02, over="generators")
        indices = {name: i for i, name in enumerate(runs)}
        for a, b in sorted({*combinations(sorted(runs), 2), *paper}):
            at = (indices[a], indices[b]) if {a, b} <= indices.keys() else None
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
def test_overlap_blocks(
    experiments: Experiments, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Stable sets overlap more, on average, within the groups of tuned and of base generators
    than across them, where their mean Jaccard index is 0.05 at most."""
    runs = experiments.by_regime()
    if len(runs) < 3:
        raise NotRun("needs three generators marked in a `tuned` column")
    given_detection(expect, runs)
    regimes = experiments.regimes(runs)
    table = overlap.above_chance([run.measure(select_on_halves) for run in runs.values()]).mean(
        axis=0
    )
    excess = across_generators.regrouping_test(
        lambda group: float(overlap.block_excess(table, group.tolist())),
        [name in regimes[0] for name in runs],
    )
    sentence = "overlap is greater within the groups than across"
    regime_effect(expect, sentence, excess, regimes, drift=0.01)
    for side in protocols:
        own = side.experiments.by_regime()
        sets = [run.detection.stable_set for run in own.values()]
        jaccards, tuned = overlap.jaccards(sets, sets), np.isin(list(own), regimes[0])
        distinct = ~np.eye(len(own), dtype=bool)
        across, among_tuned, among_base = (
            across_generators.mean_of_pairs(jaccards, np.outer(first, second) & distinct)
            for first, second in [(tuned, ~tuned), (tuned, tuned), (~tuned, ~tuned)]
        )
        side.figure("Jaccard across", across, (0, 0.05), abs=0.02, over="generators")
        side.beside(
            "Table 12",
            {"Among tuned": (among_tuned, (0.08, 0.24)), "Among base": (among_base, 0.12)},
        )


@pytest.mark.claim("neurons.gap-by-regime", source="Appendix E", null="generators")
def test_gap_by_regime(experiments: Experiments, expect: Expect) -> None:
    """The full probe leans on neurons outside the stable set more for base generators than for
    tuned ones."""
    gaps = {
        name: run.measure(nested.probe).gap
        for name, run in without_cohere(experiments, expect).items()
    }
    tuned, base = experiments.split({name: float(gap.mean()) for name, gap in gaps.items()})
    sentence, excess = "base generators have the larger gap", group_difference(base, tuned)
    regime_effect(expect, sentence, excess, experiments.regimes(gaps), unit="pp", drift=0.005)
    expect.note(
        "The gap is the accuracy of a new probe on the stable set, minus that of the full probe "
        "with all other neurons at their mean and its intercept refitted."
    )
    expect.table("Gaps", ({"Generator": k, "Gap [pp]": cell_mean(v)} for k, v in gaps.items()))


@pytest.mark.claim("neurons.cav-by-regime", source="Appendix F", null="generators")
def test_cav_by_regime(experiments: Experiments, expect: Expect) -> None:
    """The classes' mean difference lines up with the L1 weights better for tuned generators than
    for base ones."""
    runs = without_cohere(experiments, expect)
    cosines = {name: run.measure(nested.probe).cav_cosine for name, run in runs.items()}
    excess = group_difference(*experiments.split({k: float(v.mean()) for k, v in cosines.items()}))
    sentence = "tuned generators have the higher cosine"
    regime_effect(expect, sentence, excess, experiments.regimes(runs), drift=0.03)
    expect.note("This follows the text. The paper's code takes the cosine over all neurons.")
    expect.table("Cosines", ({"Generator": k, "Cosine": cell_mean(v)} for k, v in cosines.items()))
