"""The appendices on what the selected neurons are: AUC selection, CAVs and surface features."""

import numpy as np
import pytest

from pytest_claims import Expect, Inconclusive, Row
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.analysis.neurons import ablation, nested, univariate
from pytest_claims.analysis.neurons.cells import cell_mean, kept_above_chance
from pytest_claims.analysis.neurons.surface import FEATURES, top_by_weight
from pytest_claims.fixtures.neurons import measurements, published
from pytest_claims.fixtures.neurons.checks import ProtocolReport, given_detection, named_run
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.probe_experiment import ProbeExperiment
from pytest_claims.fixtures.neurons.published import COHERE
from pytest_claims.formatting import number


def given_auc_set(expect: Expect, run: ProbeExperiment) -> None:
    """The preconditions of comparing the two selections."""
    given_detection(expect, run)
    sentence, fewest = (
        "the AUC rule selects neurons in every cell",
        run.measure(univariate.compare).n_selected.min(),
    )
    settle = "More texts, or a generator that single neurons tell from humans with an AUC of 0.7."
    expect.given(sentence, fewest, above=0, drift=5, settle=settle)


def against_auc_set(
    run: ProbeExperiment, protocols: list[ProtocolReport], expect: Expect
) -> tuple[Estimate, Estimate]:
    """How many more neurons L1 selects than the AUC rule, and how much more ablating them costs."""
    given_auc_set(expect, run)
    expect.note(
        "Table 7's caption ablates all other neurons. The paragraph after it, and the code, ablate "
        "the set itself, and so does this claim."
    )
    for side in protocols:
        own = side.experiments.run(run.name)
        by_l1, by_auc = own.measure(ablation.sweep)["full"], own.measure(univariate.compare)
        sets = {
            "L1": (own.detection.performance.n_selected, by_l1.selected, by_l1.complement),
            "AUC": (by_auc.n_selected, by_auc.drop, by_auc.complement_drop),
        }
        for rule, (size, itself, others) in sets.items():
            row: Row = {
                "Rule": rule,
                "Neurons": size.mean(),
                "Paper's neurons": published.value(7, f"n_{rule.lower()}", run.name),
                "Set ablated [pp]": cell_mean(itself),
                "Paper [pp]": published.value(7, f"{rule.lower()}_drop_pp", run.name),
                "Others ablated [pp]": cell_mean(others),
            }
            side.table("Accuracy lost (Table 7)", [row])
    more = run.detection.performance.n_selected - run.measure(univariate.compare).n_selected
    dearer = run.measure(ablation.sweep)["full"].selected - run.measure(univariate.compare).drop
    return cell_mean(more), cell_mean(dearer, resolution=1 / len(run.rows))


@pytest.mark.claim("neurons.auc-overlap", source="Appendix D, Table 7")
def test_auc_overlap(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """The neurons that L1 selects and those with a high AUC of their own have a low Jaccard index,
    of 0.05–0.19, give or take 0.05."""
    run = experiments.run(generator)
    found = run.measure(univariate.compare)
    given_auc_set(expect, run)
    jaccard = found.jaccard_with_l1
    expect.effect("the Jaccard index is under half", cell_mean(jaccard), below=0.5, drift=0.02)
    sizes = np.array([found.n_selected, run.detection.performance.n_selected])
    shared = (jaccard * sizes.sum(axis=0) / (1 + jaccard)).sum() / max(sizes.min(axis=0).sum(), 1)
    expect.note(
        f"Unequal sizes alone keep the index low: {number(shared, '%')} of the smaller set is in "
        "the larger."
    )
    for side in protocols:
        own = side.experiments.run(generator).measure(univariate.compare)
        side.figure("Jaccard", cell_mean(own.jaccard_with_l1), (0.05, 0.19), abs=0.05)
        size = own.n_selected.mean(), published.figure(7, "n_auc", generator)
        side.beside("Table 7", {"Selected by AUC": size})


@pytest.mark.parametrize("generator", ["gpt4", "llama-chat", "mistral-chat", "mpt"])
@pytest.mark.claim("neurons.parsimony", source="Appendix D, Table 7")
def test_parsimony(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """For the generators that the paper names, L1 selects fewer neurons than a threshold on AUC,
    and ablating them costs no more accuracy, to within one point."""
    more, dearer = against_auc_set(named_run(experiments, generator), protocols, expect)
    expect.effect("L1 selects fewer neurons", more, below=0)
    expect.effect("ablating them costs under one point more", dearer, below=0.01, unit="pp")


@pytest.mark.claim("neurons.parsimony-cohere", source="Appendix D, Table 7")
def test_parsimony_cohere(
    experiments: Experiments, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """For Cohere, L1 selects more neurons than a threshold on AUC, and ablating them costs more
    accuracy."""
    more, dearer = against_auc_set(named_run(experiments, COHERE), protocols, expect)
    expect.effect("for Cohere, L1 selects more neurons", more, above=0)
    expect.effect("ablating them costs more", dearer, above=0, unit="pp")


@pytest.mark.claim("neurons.cav", source="Appendix F, Table 9")
def test_cav(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Within the stable set, the classes' mean difference is a direction that keeps most of the
    accuracy above chance, and detects with 91–99% accuracy."""
    run = experiments.run(generator)
    on_stable_set = run.measure(nested.probe)
    given_detection(expect, run)
    kept = kept_above_chance(on_stable_set.cav_accuracy, run.detection.performance.full.accuracy)
    sentence = "the projection on it keeps most of the accuracy above chance"
    expect.effect(sentence, kept, above=0.5, unit="relative %", drift=0.03)
    expect.note(
        "This is the projection that the text describes. The paper's code computes Table 9 from "
        "the probe on all neurons, and the table beside it here does the same."
    )
    for side in protocols:
        own = side.experiments.run(generator)
        projected, found = (
            cell_mean(own.measure(nested.probe).cav_accuracy),
            measurements.geometry_of(own),
        )
        side.figure("accuracy of the projection", projected, (0.91, 0.99), abs=0.01, unit="%")
        columns = {
            "Accuracy on all neurons [%]": (found.accuracy, "lr_accuracy_mean"),
            "Cosine": (found.cosine, "cosine_mean"),
            "Norm of the mean difference": (found.difference_norm, "mean_diff_norm"),
            "Norm of the weights": (found.weight_norm, "weight_norm_mean"),
        }
        side.beside(
            "Table 9",
            {
                k: (ours, published.figure(9, name, generator))
                for k, (ours, name) in columns.items()
            },
        )


@pytest.mark.claim("neurons.surface-features", source="Appendix K, Table 14")
def test_surface_features(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """The weightiest stable neurons correlate with surface statistics of the text, at most by
    0.41–0.54, and those leave most of their variance unexplained."""
    run = experiments.run(generator)
    given_detection(expect, run)
    if not run.detection.stable_set:
        raise Inconclusive("no neuron is stable", settle="More texts, so that some are.")
    found = experiments.pool(generator).measure(
        measurements.surface_features, neurons=run.measure(top_by_weight)
    )
    expect.effect("the strongest |rho| is more than slight", found.strongest, above=0.1, drift=0.05)
    sentence = "all four together explain under half of any neuron's variance"
    expect.effect(sentence, found.explained, below=0.5, unit="%", drift=0.05)
    expect.note(f"Among as many random neurons the strongest |rho| is {found.in_random_sets:.2f}.")
    expect.record(features=FEATURES, surface=found)
    for side in protocols:
        own = side.experiments.pool(generator).measure(
            measurements.surface_features,
            neurons=side.experiments.run(generator).measure(top_by_weight),
        )
        neuron, feature, rho = own.best() or (None, None, np.nan)
        side.figure("strongest |rho|", own.strongest, (0.41, 0.54), abs=0.05, drift=0.05)
        columns = {
            "Strongest |rho|": (abs(rho), published.figure(14, "rho", generator, magnitude=True)),
            "Tests that survive": (int(np.sum(own.survives)), (31, 37)),
        }
        side.beside("Table 14", columns)
        name = None if neuron is None else run.layout.name(neuron)
        side.table(
            "Strongest correlation (Table 14)", [{"Neuron": name, "Feature": feature, "rho": rho}]
        )
