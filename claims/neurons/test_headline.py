"""The BERT paper's four headline claims, on activations computed here."""

import math
from statistics import fmean

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.detection import CHANCE
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.formatting import estimate, number

pytestmark = pytest.mark.headline

# On little data the selector picks noise, and picks it stably.
BEATS_CHANCE = "the probe on all neurons beats chance"
KEEPS_MOST = "a probe on the selection keeps most of the accuracy above chance"


@pytest.mark.claim("neurons.stable-set", source="§4, Table 1")
def test_stable_set(experiments: Experiments, generator: str, expect: Expect) -> None:
    """Under 1% of BERT's CLS neurons are selected in fold after fold, and a probe on the selection
    alone keeps most of the detection accuracy."""
    found = experiments.detection(generator)
    size, accuracy = len(found.stable_set), found.accuracy
    expect.given(BEATS_CHANCE, accuracy.full, above=CHANCE, unit="%", drift=0.01)
    expect.effect(
        "the stable set is small and not empty",
        size / found.n_neurons,
        above=0,
        below=0.01,
        unit="%",
        drift=3 / found.n_neurons,
    )
    expect.effect(KEEPS_MOST, accuracy.ratio_above_chance, above=0.5, unit="%", drift=0.02)
    expect.figure(
        "stable neurons", size, printed=published.stable_size(generator), rel=0.25, drift=3
    )

    half, twice = map(len, experiments.stable_sets(generator, (0.5, 2.0)))
    expect.note(f"{found.n_texts:,} texts; {half} stable neurons at half the C, {twice} at twice.")
    expect.members("stable_set", found.stable_set)
    expect.record(
        n_texts=found.n_texts, accuracy=accuracy, size_at_half_c=half, size_at_twice_c=twice
    )
    if released := published.GENERATORS.get(generator):
        shared = len(set(found.stable_set) & set(released.stable_set))
        chance = size * released.stable_size / found.n_neurons
        expect.note(f"{shared} are in the authors' released set (by chance, {chance:.2f}).")
        expect.record(shared_with_released=shared)


@pytest.mark.claim("neurons.flip-ratio", source="§5.1.2, Table 2")
def test_flip_ratio(experiments: Experiments, generator: str, expect: Expect) -> None:
    """Patching the selected neurons flips the probe 10–16× as often as patching as many random
    ones."""
    found = experiments.detection(generator)
    patching = found.patching
    expect.given(BEATS_CHANCE, found.accuracy.full, above=CHANCE, unit="%", drift=0.01)
    expect.effect(
        "they move it towards the donor's class more than random ones do",
        patching.net_excess,
        above=0,
        unit="pp",
    )
    printed = published.flip_ratio(generator)
    expect.figure(
        "flip ratio",
        patching.ratio,
        printed=printed,
        rel=0.25,
        unit="×",
        drift=0.25 * patching.ratio.value,
    )

    shuffled = experiments.shuffled_detection(generator)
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


@pytest.mark.claim("neurons.layer-12", source="§6.1, Table 11")
def test_layer_12(experiments: Experiments, expect: Expect) -> None:
    """Instruction-tuned generators have 30–36% of their stable neurons in BERT's last layer, and
    base generators 14% at most."""
    contrast = experiments.layer_contrast()
    weakest = min(contrast.accuracy.values(), key=lambda accuracy: accuracy.low)
    expect.given(f"{BEATS_CHANCE} for every generator", weakest, above=CHANCE, unit="%", drift=0.02)
    expect.effect(
        "tuned generators put a larger share there than base ones",
        contrast.excess,
        above=0,
        unit="pp",
    )
    sides = {
        "tuned": (contrast.tuned, published.TUNED_SHARE),
        "base": (contrast.base, published.BASE_SHARE),
    }
    for side, (names, printed) in sides.items():
        shares = {name: contrast.stable_share[name] for name in names}
        expect.figure(
            f"{side} share", fmean(shares.values()), printed=printed, abs=0.05, unit="%", drift=0.04
        )
        listed = ", ".join(f"{name} {number(share, '%')}" for name, share in shares.items())
        expect.note(f"{len(names)} {side}, on {contrast.n_texts:,} texts each: {listed}.")
    for family, excess in contrast.excess_in_family.items():
        expect.note(f"Within the family {family}, tuned less base is {estimate(excess, 'pp')}.")
    expect.note("The interval resamples texts, so it speaks of these generators only.")
    expect.record(contrast=contrast)


@pytest.mark.claim("neurons.logo", source="§7, Table 4")
def test_logo(experiments: Experiments, family: str, expect: Expect) -> None:
    """On a family of generators left out of training, a probe on the selected neurons reaches
    86–94% of the accuracy of a probe on all of them."""
    accuracy = experiments.transfer(family)
    expect.given(BEATS_CHANCE, accuracy.full, above=CHANCE, unit="%", drift=0.01)
    expect.effect(KEEPS_MOST, accuracy.ratio_above_chance, above=0.5, unit="%")
    expect.figure(
        "accuracy kept",
        accuracy.ratio,
        printed=published.retention(family),
        abs=0.03,
        unit="%",
        drift=0.02,
    )
    expect.note("The figure is a ratio of accuracies. Above chance, the paper's is 68–88%.")
    expect.record(accuracy=accuracy)
