"""The BERT paper's four headline claims, on activations computed here."""

import math
from dataclasses import replace

import pytest

from pytest_claims import Expect, Row
from pytest_claims.analysis.intervals import group_mean, proportion
from pytest_claims.analysis.neurons.detection import stable_sets
from pytest_claims.analysis.neurons.dull_rivals import shuffled_detection
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.checks import (
    KEEPS_MOST,
    MOVES_MORE,
    ProtocolReport,
    given_detection,
    has_papers_size,
    regime_effect,
)
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.formatting import number

pytestmark = pytest.mark.headline


@pytest.mark.claim("neurons.stable-set", source="§4, Table 1")
def test_stable_set(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Under 1% of BERT's CLS neurons are selected in fold after fold, and a probe on the selection
    alone keeps most of the accuracy above chance."""
    run = experiments.run(generator)
    found = run.detection
    accuracy = found.accuracy
    given_detection(expect, run)
    expect.effect(
        "the share of neurons that are stable",
        len(found.stable_set) / found.n_neurons,
        above=0,
        below=0.01,
        unit="%",
        drift=3 / found.n_neurons,
    )
    expect.effect(KEEPS_MOST, accuracy.ratio_above_chance, above=0.5, unit="relative %", drift=0.02)
    half, twice = map(len, run.measure(stable_sets, factors=(0.5, 2.0)))
    expect.note(f"{found.n_texts:,} texts; {half} stable neurons at half the C, {twice} at twice.")
    expect.members("stable_set", found.stable_set)
    expect.record(
        n_texts=found.n_texts, accuracy=accuracy, size_at_half_c=half, size_at_twice_c=twice
    )
    for side in protocols:
        ours = side.experiments.detection(generator).stable_set
        if not has_papers_size(run):  # if it has, neurons.stable-size judges this number
            why = f"it grows with the sample: {found.n_texts:,} texts, not 7,500"
            size = published.STABLE_SIZE
            side.figure("stable neurons", len(ours), size, rel=0.25, drift=3, incomparable=why)
        if experiments.is_bert and (theirs := published.stable_set(generator)):
            shared, chance = len({*ours} & {*theirs}), len(ours) * len(theirs) / found.n_neurons
            side.note(f"{shared} are in the authors' released set (by chance, {chance:.2f}).")
            expect.record(shared_with_released=shared)


@pytest.mark.claim("neurons.flip-ratio", source="§5.1.2, Table 2")
def test_flip_ratio(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """Patching the selected neurons flips the probe 10–16× as often as patching as many random
    ones."""
    run = experiments.run(generator)
    patching, shuffled = run.detection.patching, run.measure(shuffled_detection)
    given_detection(expect, run)
    expect.effect(MOVES_MORE, patching.net_excess, above=0, unit="pp")
    for side in protocols:
        ratio = side.experiments.detection(generator).patching.ratio
        drift = 0.25 * ratio.value
        side.figure("flip ratio", ratio, published.FLIP_RATIO, rel=0.25, unit="×", drift=drift)
        side.beside("Table 2", {"Ratio [×]": (ratio, published.figure(2, "ratio", generator))})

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
def test_layer_12(
    experiments: Experiments, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """On average, instruction-tuned generators have 30–36% of their stable neurons in BERT's last
    layer, and base generators a smaller share, of 14% at most."""
    contrast = experiments.layer_contrast()
    given_detection(expect, experiments.by_regime())
    sentence, regimes = "tuned generators have the larger share", (contrast.tuned, contrast.base)
    regime_effect(expect, sentence, contrast.excess, regimes, unit="pp", drift=0.04)
    for side in protocols:
        tuned, base = experiments.split(side.experiments.layer_contrast().stable_share)
        for name, share, printed in [
            ("tuned share", group_mean(tuned, base), published.TUNED_SHARE),
            ("base share", group_mean(base, tuned), published.BASE_SHARE),
        ]:
            possible = replace(share, low=max(share.low, 0), high=min(share.high, 1))
            shown = possible if math.isfinite(share.low) else share  # unbounded stays undecided
            side.figure(name, shown, printed, abs=0.05, unit="%", drift=0.04, over="generators")
        for generator, run in side.experiments.by_regime().items():
            row: Row = {
                "Generator": generator,
                "Regime": "tuned" if generator in contrast.tuned else "base",
                "Texts": len(run.rows),
                "Stable neurons": len(run.in_last_layer),
                "In the last layer [%]": proportion(run.in_last_layer),
                "Paper [%]": published.value(11, "layer_12_pct", generator),
            }
            side.table(title := "Each generator on its own sample (Table 11)", [row])
        caption = "Each generator's share of its stable neurons in the last layer (Figure 3)."
        columns = {"x": "Generator", "by": "Regime", "y": "In the last layer", "printed": "Paper"}
        side.plot(title, "bar", caption, **columns)
    if left_out := [
        name for name in experiments.corpus.generators if name not in contrast.accuracy
    ]:
        expect.note(f"Left out, for too few texts or no known regime: {', '.join(left_out)}.")
    expect.note(
        "The paper gives these shares for each generator: see neurons.peak-layer and "
        "neurons.base-share."
    )
    expect.record(contrast=contrast)


@pytest.mark.claim("neurons.logo", source="§7, Table 4")
def test_logo(
    experiments: Experiments, family: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """On a family of generators left out of training, a probe on the selected neurons reaches
    86–94% of the accuracy of a probe on all of them, give or take three points."""
    accuracy = experiments.transfer(family)
    given_detection(expect, accuracy.full)
    expect.effect(KEEPS_MOST, accuracy.ratio_above_chance, above=0.5, unit="relative %")
    for side in protocols:
        kept = side.experiments.transfer(family).ratio
        side.figure("accuracy kept", kept, (0.86, 0.94), abs=0.03, unit="relative %", drift=0.02)
        side.beside(
            "Table 4", {"Kept [relative %]": (kept, published.figure(4, "retention_pct", family))}
        )
    expect.note(
        "As in the paper, this is a ratio of accuracies, in which guessing keeps over half."
    )
    expect.record(accuracy=accuracy)
