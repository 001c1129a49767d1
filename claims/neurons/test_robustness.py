"""What the paper did not check, each beside the primary result."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from pytest_claims import Expect, NotRun, Row
from pytest_claims.analysis.intervals import unit_mean
from pytest_claims.analysis.neurons.cells import kept_above_chance
from pytest_claims.analysis.neurons.detection import on_fixed_sets
from pytest_claims.analysis.neurons.patching import patch_selections, random_sets
from pytest_claims.fixtures.neurons import measurements, published
from pytest_claims.fixtures.neurons.attacked import AttackEvaluation
from pytest_claims.fixtures.neurons.checks import (
    KEEPS_MOST,
    MOVES_MORE,
    flip_row,
    given_detection,
)
from pytest_claims.fixtures.neurons.encoder import TextEncoder
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.reproduction import Reproduction

pytestmark = pytest.mark.thorough


@pytest.mark.claim(
    "neurons.flip-ratio-protocols",
    source="§5.1.2, under both protocols",
    control_of="neurons.flip-ratio",
)
def test_both_protocols(experiments: Experiments, generator: str, expect: Expect) -> None:
    """The selected neurons flip the probe more than random ones, whichever way the folds are cut
    and the evaluator is stopped."""
    sound = experiments.run(generator)
    given_detection(expect, sound)
    for name, run in {"sound": sound, "authors'": replace(sound, protocol="authors")}.items():
        flips = run.detection.patching
        # Where the authors' evaluator stops depends on rounding errors.
        drift = flips.net_excess.high - flips.net_excess.low if run is not sound else None
        expect.effect(f"by the {name} protocol", flips.net_excess, above=0, unit="pp", drift=drift)
        expect.table("Flips on the same texts", [{"Protocol": name} | flip_row(flips)])


@pytest.mark.claim(
    "neurons.fresh-controls", source="§5.1.1, with new random sets", control_of="neurons.flip-ratio"
)
def test_fresh_controls(experiments: Experiments, generator: str, expect: Expect) -> None:
    """The selected neurons also flip the probe more than random sets that are drawn anew for each
    fold."""
    run = experiments.run(generator)
    given_detection(expect, run)
    controls = {
        "the same": run.detection.patching,
        "new in each cell": run.measure(patch_selections, fresh=True),
    }
    expect.effect(MOVES_MORE, controls["new in each cell"].net_excess, above=0, unit="pp")
    expect.table("Flips", ({"Random sets": k} | flip_row(flips) for k, flips in controls.items()))


@pytest.mark.claim(
    "neurons.forward-pass", source="§5.1, inside the encoder", control_of="neurons.flip-ratio"
)
def test_forward_pass(experiments: Experiments, generator: str, expect: Expect) -> None:
    """The selected neurons move the probe more than random ones when they are patched inside BERT,
    where later layers read the edit."""
    run = experiments.run(generator)
    given_detection(expect, run)
    found = run.measure(measurements.patching_in_the_forward_pass)
    sentence = "the log-odds move to the donor's class more than for random neurons of those layers"
    expect.effect(sentence, found.in_encoder.excess_shift, above=0)
    expect.table(
        "Shift in log-odds, and net flips",
        (
            {
                "Patched": place,
                "Texts": found.n_targets,
                "Shift": outcome.selected_shift,
                "Random shift": outcome.random_shift,
                "Excess": outcome.excess_shift,
                "Flips [%]": outcome.selected_flips,
                "Random flips [%]": outcome.random_flips,
            }
            for place, outcome in {
                "at the probe": found.at_probe,
                "in the encoder": found.in_encoder,
            }.items()
        ),
    )


@pytest.mark.claim(
    "neurons.released-neurons", source="§4, with the released sets", control_of="neurons.stable-set"
)
def test_released_neurons(
    experiments: Experiments, reproduction: Reproduction | None, expect: Expect
) -> None:
    """On average over generators, the authors' own stable neurons detect new text over three points
    more accurately than as many random ones."""
    if not experiments.is_bert:
        raise NotRun("the released neurons are BERT's: run it without --claims-encoder")
    runs = experiments.runs()
    runs = {name: reproduction.unseen(name) for name in runs} if reproduction else runs
    given_detection(expect, runs)
    leads = []
    for generator, run in runs.items():
        names = [generator] if generator in published.GENERATORS else published.GENERATORS
        sets = [published.stable_set(name) for name in names]
        controls = [random_sets(published.LAYOUT.n_neurons, len(s)).tolist() for s in sets]
        released = fmean(run.measure(on_fixed_sets, sets=sets))
        random = fmean(fmean(run.measure(on_fixed_sets, sets=control)) for control in controls)
        leads.append(released - random)
        row: Row = {
            "Generator": generator,
            "Set": "its own" if len(names) == 1 else "mean of the six",
            "Released [%]": released,
            "Random [%]": random,
            "Our selection [%]": run.detection.accuracy.sparse.value,
        }
        expect.table("Accuracy of a probe on each set", [row])
    expect.effect(
        "their lead in accuracy",
        unit_mean(leads),
        above=0.03,
        unit="pp",
        drift=0.005,
        over="generators",
    )
    expect.note("The paper does not claim that its sets serve for other generators than its own.")
    if not reproduction:
        expect.note("Texts that come from RAID may have been in the authors' sample.")


@pytest.mark.claim(
    "neurons.attacks", source="left open in Limitations", control_of="neurons.stable-set"
)
def test_attacks(attack_evaluation: AttackEvaluation, attack: str, expect: Expect) -> None:
    """Neurons selected on clean text keep most of their AUC above chance on attacked text, and
    still flip the probe on it more than random ones."""
    attacked, clean = attack_evaluation.result(attack)
    given_detection(expect, clean.performance.accuracy.full)
    # An attack can shift every text into one class, which says nothing of how well they separate.
    kept = kept_above_chance(attacked.performance.sparse.auc, clean.performance.sparse.auc)
    expect.effect(
        "the sparse probe keeps most of its AUC above chance", kept, above=0.5, unit="relative %"
    )
    excess = attacked.patching.net_excess if attacked.patching else np.nan
    expect.effect(MOVES_MORE, excess, above=0, unit="pp")
    expect.table(
        "One detector for all generators",
        (
            {
                "Texts": f"{found.n_texts:,} {name}",
                "Full [%]": found.performance.accuracy.full.value,
                "Sparse [%]": found.performance.accuracy.sparse.value,
                "Sparse AUC": found.performance.sparse.auc.mean(),
                **(flip_row(found.patching) if found.patching else {}),
            }
            for name, found in {"clean": clean, "attacked": attacked}.items()
        ),
    )


@pytest.mark.claim(
    "neurons.second-encoder",
    source="left open in Limitations",
    control_of="neurons.stable-set",
)
def test_second_encoder(
    experiments: Experiments, second_encoder: TextEncoder, generator: str, expect: Expect
) -> None:
    """In another encoder too, the selection keeps most of the accuracy above chance, and flips the
    probe more than random neurons do."""
    first = experiments.run(generator)
    second = replace(first, encoder=second_encoder)
    found = second.detection
    expect.scope(f"in {second.encoder.name.removesuffix(' activations')}")
    given_detection(expect, second)
    expect.effect(
        KEEPS_MOST, found.accuracy.ratio_above_chance, above=0.5, unit="relative %", drift=0.02
    )
    expect.effect(MOVES_MORE, found.patching.net_excess, above=0, unit="pp")
    expect.table(
        "Both encoders",
        (
            {
                "Encoder": run.encoder.name.removesuffix(" activations"),
                "Neurons": run.layout.n_neurons,
                "Stable": len(run.detection.stable_set),
                "In the last layer [%]": run.layout.last_share(run.detection.stable_set),
                "Full [%]": run.detection.accuracy.full.value,
                "Sparse [%]": run.detection.accuracy.sparse.value,
                "Flip ratio [×]": run.detection.patching.ratio,
            }
            for run in (first, second)
        ),
    )
