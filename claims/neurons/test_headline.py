"""The BERT paper's four headline claims, on activations computed here."""

import math
from statistics import fmean

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.neurons.regrouping import of_means
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.judging import (
    KEEPS_MOST,
    MOVES_MORE,
    Side,
    given_detection,
    note_regroupings,
)
from pytest_claims.formatting import estimate, number

pytestmark = pytest.mark.headline


@pytest.mark.claim("neurons.stable-set", source="§4, Table 1")
def test_stable_set(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """Under 1% of BERT's CLS neurons are selected in fold after fold, and a probe on the selection
    alone keeps most of the detection accuracy."""
    run = experiments.run(generator)
    found = run.detection
    size, accuracy = len(found.stable_set), found.accuracy
    given_detection(expect, run)
    expect.effect(
        "the stable set is small and not empty",
        size / found.n_neurons,
        above=0,
        below=0.01,
        unit="%",
        drift=3 / found.n_neurons,
    )
    expect.effect(KEEPS_MOST, accuracy.ratio_above_chance, above=0.5, unit="%", drift=0.02)
    half, twice = map(len, run.stable_sets((0.5, 2.0)))
    expect.note(f"{found.n_texts:,} texts; {half} stable neurons at half the C, {twice} at twice.")
    expect.members("stable_set", found.stable_set)
    expect.record(
        n_texts=found.n_texts, accuracy=accuracy, size_at_half_c=half, size_at_twice_c=twice
    )
    for side in sides:
        ours = side.experiments.detection(generator).stable_set
        printed = published.figure(1, "n_stable", generator)
        side.figure("stable neurons", len(ours), printed, rel=0.25, drift=3)
        if experiments.is_bert and (theirs := published.stable_set(generator)):
            shared, chance = len({*ours} & {*theirs}), len(ours) * len(theirs) / found.n_neurons
            side.note(f"{shared} are in the authors' released set (by chance, {chance:.2f}).")
            expect.record(shared_with_released=shared)


@pytest.mark.claim("neurons.flip-ratio", source="§5.1.2, Table 2")
def test_flip_ratio(
    experiments: Experiments, generator: str, sides: list[Side], expect: Expect
) -> None:
    """Patching the selected neurons flips the probe 10–16× as often as patching as many random
    ones."""
    run = experiments.run(generator)
    patching, shuffled = run.detection.patching, run.shuffled_detection()
    given_detection(expect, run)
    expect.effect(MOVES_MORE, patching.net_excess, above=0, unit="pp")
    for side in sides:
        ratio = side.experiments.detection(generator).patching.ratio
        printed = published.flip_ratio(generator)
        side.figure("flip ratio", ratio, printed, rel=0.25, unit="×", drift=0.25 * ratio.value)

    selected, random = number(patching.selected_rate, "%"), number(patching.random_rate, "%")
    null = (
        number(shuffled.patching.ratio.value, "×")
        if shuffled.accuracy.mean_selected
        else "undefined, as no neuron is selected"
    )
    expect.note("A patch edits the probe's input. BERT is not run again.")
    expect.note(
        f"{selected} of targets flip, against {random}. On shuffled labels the ratio is {null}."
    )
    if patching.ratio.high == math.inf:
        expect.note("Random sets flip too few texts to put an interval on the ratio.")
    expect.record(patching=patching, on_shuffled_labels=shuffled.patching)


@pytest.mark.claim("neurons.layer-12", source="§6.1, Table 11", null="generators")
def test_layer_12(experiments: Experiments, sides: list[Side], expect: Expect) -> None:
    """Instruction-tuned generators have 30–36% of their stable neurons in BERT's last layer, and
    base generators 14% at most."""
    contrast = experiments.layer_contrast()
    given_detection(expect, experiments.line_up())
    sentence = "tuned generators put a larger share there than base ones"
    expect.effect(sentence, contrast.excess, above=0, unit="pp")
    for side in sides:
        runs = side.experiments.line_up()
        shares = {name: r.layout.last_share(r.detection.stable_set) for name, r in runs.items()}
        printed = {"tuned": published.TUNED_SHARE, "base": published.BASE_SHARE}
        for regime, names in zip(printed, experiments.regimes(list(runs)), strict=True):
            mean = fmean(shares[name] for name in names)
            side.figure(f"{regime} share", mean, printed[regime], abs=0.05, unit="%", drift=0.04)
            listed = ", ".join(f"{name} {number(shares[name], '%')}" for name in names)
            n_texts = len(runs[names[0]].rows)
            side.note(f"{len(names)} {regime}, on {n_texts:,} texts each: {listed}.")
    for family, excess in contrast.excess_in_family.items():
        expect.note(f"Within the family {family}, tuned less base is {estimate(excess, 'pp')}.")
    note_regroupings(expect, experiments, of_means(list(contrast.stable_share.values())))
    expect.record(contrast=contrast)


@pytest.mark.claim("neurons.logo", source="§7, Table 4")
def test_logo(experiments: Experiments, family: str, sides: list[Side], expect: Expect) -> None:
    """On a family of generators left out of training, a probe on the selected neurons reaches
    86–94% of the accuracy of a probe on all of them."""
    accuracy = experiments.transfer(family)
    given_detection(expect, accuracy.full)
    expect.effect(KEEPS_MOST, accuracy.ratio_above_chance, above=0.5, unit="%")
    for side in sides:
        kept = side.experiments.transfer(family).ratio
        printed = published.figure(4, "retention_pct", family)
        side.figure("accuracy kept", kept, printed, abs=0.03, unit="%", drift=0.02)
    expect.note("The figure is a ratio of accuracies. Above chance, the paper's is 68–88%.")
    expect.record(accuracy=accuracy)
