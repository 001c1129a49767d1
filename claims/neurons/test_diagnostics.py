"""The appendices on what the selected neurons are: AUC selection, CAVs and surface features."""

import numpy as np
import pytest

from pytest_claims import Expect, Inconclusive
from pytest_claims.analysis.neurons.cells import cell_mean, kept_above_chance
from pytest_claims.analysis.neurons.surface import FEATURES
from pytest_claims.expect import Row
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.judging import (
    OFFSET,
    Side,
    given_detection,
)
from pytest_claims.fixtures.neurons.published import COHERE


@pytest.mark.claim("neurons.auc-overlap", source="Appendix D, Table 7")
def test_auc_overlap(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """L1 and a threshold on each neuron's own AUC select largely different neurons."""
    run = experiments.run(generator)
    found = run.univariate()
    given_detection(expect, run)
    expect.given(
        "the AUC rule selects neurons in every cell", found.n_selected.min(), above=0, drift=5
    )
    expect.effect(
        "the sets overlap by under half", cell_mean(found.jaccard_with_l1), below=0.5, drift=0.02
    )
    for side in sides:
        own = side.experiments.run(generator).univariate()
        jaccard, size = own.jaccard_with_l1.mean(), own.n_selected.mean()
        side.figure("Jaccard", jaccard, published.figure(7, "jaccard", generator), abs=0.05)
        side.figure("selected by AUC", size, published.figure(7, "n_auc", generator), rel=0.1)


@pytest.mark.claim("neurons.self-contained", source="Appendix D, Table 7")
def test_self_contained(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """The L1 set is self-contained: ablating all other neurons costs next to no accuracy."""
    run = experiments.run(generator)
    given_detection(expect, run)
    lost = cell_mean(run.ablation()["full"].complement)
    expect.effect("that costs under two points", lost, below=0.02, unit="pp")
    expect.note("The text ablates all other neurons. The code, and so the figure, ablates the set.")
    expect.note(OFFSET)
    for side in sides:
        own = side.experiments.run(generator)
        by_l1, by_auc = own.ablation()["full"], own.univariate()
        printed = published.figure(7, "auc_drop_pp", generator)
        side.figure("drop without the AUC set", by_auc.drop.mean(), printed, abs=0.01, unit="pp")
        sets = {
            "L1": (own.detection.performance.n_selected, by_l1.selected, by_l1.complement),
            "AUC": (by_auc.n_selected, by_auc.drop, by_auc.complement_drop),
        }
        side.table(
            "Accuracy lost (Table 7)",
            (
                {
                    "Rule": rule,
                    "Neurons": size.mean(),
                    "Set ablated [pp]": cell_mean(itself),
                    "Others ablated [pp]": cell_mean(others),
                }
                for rule, (size, itself, others) in sets.items()
            ),
        )


@pytest.mark.claim("neurons.parsimony", source="Appendix D")
def test_parsimony(experiments: Experiments, generator: str, expect: Expect) -> None:
    """With all other neurons ablated, the L1 set does as well as the AUC set. For Cohere, the AUC
    set does better."""
    run = experiments.run(generator)
    by_auc = run.univariate()
    given_detection(expect, run)
    expect.given(
        "the AUC rule selects neurons in every cell", by_auc.n_selected.min(), above=0, drift=5
    )
    behind = cell_mean(run.ablation()["full"].complement - by_auc.complement_drop)
    if generator == COHERE:
        expect.effect("the L1 set loses more", behind, above=0, unit="pp")
    else:
        expect.effect("the L1 set loses under one point more", behind, below=0.01, unit="pp")


@pytest.mark.claim("neurons.cav", source="Appendix F, Table 9")
def test_cav(experiments: Experiments, generator: str, sides: list[Side], expect: Expect) -> None:
    """Within the stable set, the classes' mean difference is a direction that detects with 91–99%
    accuracy."""
    run = experiments.run(generator)
    nested = run.nested()
    given_detection(expect, run)
    kept = kept_above_chance(nested.cav_accuracy, run.detection.performance.full.accuracy)
    sentence = "the projection on it keeps most of the accuracy above chance"
    expect.effect(sentence, kept, above=0.5, unit="%", drift=0.03)
    expect.note("The figures follow the code, which uses all neurons and the L2 probe.")
    for side in sides:
        found = side.experiments.run(generator).geometry()
        printed = published.figure(9, "lr_accuracy_mean", generator)
        side.figure("accuracy", found.accuracy, printed, abs=0.01, unit="%")
        for name, value, column in [
            ("cosine", found.cosine, "cosine_mean"),
            ("norm of the mean difference", found.difference_norm, "mean_diff_norm"),
            ("norm of the weights", found.weight_norm, "weight_norm_mean"),
        ]:
            side.figure(name, value, published.figure(9, column, generator), rel=0.15)
    row: Row = {
        "Accuracy of the projection [%]": cell_mean(nested.cav_accuracy),
        "Cosine with the L1 weights": cell_mean(nested.cav_cosine),
    }
    expect.table("The CAV as the text defines it", [row])


@pytest.mark.claim("neurons.surface-features", source="Appendix K, Table 14")
def test_surface_features(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """The ten weightiest stable neurons correlate with surface statistics of the text, but those
    leave most of their variance unexplained."""
    run = experiments.run(generator)
    given_detection(expect, run)
    if not run.detection.stable_set:
        raise Inconclusive("no neuron is stable")
    found = experiments.pool(generator).surface(run.weightiest())
    expect.effect("the strongest |rho| is more than slight", found.strongest, above=0.1, drift=0.05)
    sentence = "all four together explain under half of any neuron's variance"
    expect.effect(sentence, found.explained, below=0.5, unit="%", drift=0.05)
    expect.note(f"Among as many random neurons the strongest |rho| is {found.in_random_sets:.2f}.")
    expect.record(features=FEATURES, surface=found)
    for side in sides:
        own = side.experiments.pool(generator).surface(side.experiments.run(generator).weightiest())
        neuron, feature, rho = own.best() or (None, None, np.nan)
        printed = published.figure(14, "rho", generator, magnitude=True)
        side.figure("strongest |rho|", abs(rho), printed, abs=0.05, drift=0.05)
        side.figure("tests that survive", np.sum(own.survives), (31, 37), abs=3, drift=4)
        name = None if neuron is None else run.layout.name(neuron)
        side.table(
            "Strongest correlation (Table 14)", [{"Neuron": name, "Feature": feature, "rho": rho}]
        )
