"""Where the stable neurons lie: for each generator, in the shared core, and under controls."""

import pytest

from pytest_claims import Expect, Measurement, NotRun, Row
from pytest_claims.analysis.arrays import Bools
from pytest_claims.analysis.intervals import proportion, proportion_difference
from pytest_claims.analysis.neurons import overlap
from pytest_claims.analysis.neurons.detection import select_on_halves
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.checks import ProtocolReport, given_detection, regime_effect
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.probe_experiment import ProbeExperiment

# The interval of a share treats each neuron of a set as a trial.
NEURONS = "stable neurons"


def share_of(in_last_layer: Bools, expect: Expect) -> Measurement:
    """On the authors' own sample the sentence describes this very set, so it needs no interval."""
    share = proportion(in_last_layer)
    return share.value if expect.own_data else share


def by_layer(
    experiments: Experiments, generator: str, protocols: list[ProtocolReport], expect: Expect
) -> ProbeExperiment:
    """Check the precondition, draw the generator's stable neurons by layer, and give its run."""
    if generator not in experiments.corpus.generators:
        raise NotRun("needs such a generator: mark each true or false in a `tuned` column")
    run, tuned = experiments.run(generator), experiments.corpus.generators[generator].tuned
    given_detection(expect, run)
    theirs = published.layer_counts(generator, tuned) if experiments.is_bert else None
    title = "Stable neurons by layer (Table 11)"
    for side in protocols:
        counts = run.layout.counts(side.experiments.detection(generator).stable_set)
        for i, count in enumerate(counts):
            row: Row = {"Layer": i + 1, "Neurons": count, "Paper": theirs[i] if theirs else None}
            side.table(title, [row])
        caption = "Stable neurons in each layer (Figure 3). Ranges are over the same regime."
        side.plot(title, "bar", caption, x="Layer", y="Neurons", printed="Paper")
    return run


@pytest.mark.claim("neurons.peak-layer", source="§6.1, Figure 3, Table 11")
def test_peak_layer(
    experiments: Experiments, tuned_generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """The last layer is the fullest for a tuned generator, with 30–36% of its stable neurons."""
    run = by_layer(experiments, tuned_generator, protocols, expect)
    lead = run.layout.last_lead(run.measure(select_on_halves).all)
    expect.effect("on halves of the texts, it leads every other layer", lead, above=0, unit="pp")
    for side in protocols:
        share = proportion(side.experiments.run(tuned_generator).in_last_layer)
        printed = published.TUNED_SHARE
        side.figure("its share", share, printed, abs=0.05, unit="%", drift=0.04, over=NEURONS)


@pytest.mark.claim("neurons.base-share", source="§6.1, Table 11, Limitations")
def test_base_share(
    experiments: Experiments, base_generator: str, protocols: list[ProtocolReport], expect: Expect
) -> None:
    """The last layer holds under 14% of a base generator's stable neurons."""
    by_layer(experiments, base_generator, protocols, expect)
    [counting] = [side.experiments for side in protocols if side.counts]
    share = share_of(counting.run(base_generator).in_last_layer, expect)
    ceiling = published.BASE_SHARE[1]
    expect.effect("its share", share, below=ceiling, unit="%", drift=0.04, over=NEURONS)


@pytest.mark.claim("neurons.core", source="§6.3")
def test_core(experiments: Experiments, protocols: list[ProtocolReport], expect: Expect) -> None:
    """Most of the neurons that are stable for half of the generators or more lie in the last
    layer."""
    runs = experiments.runs(3)
    given_detection(expect, runs)
    layout = next(iter(runs.values())).layout
    [counting] = [side.experiments for side in protocols if side.counts]
    shared = overlap.core([counting.detection(name).stable_set for name in runs])
    sentence = "the share in the last layer, of those stable for half of the generators"
    share = share_of(layout.in_last(shared), expect)
    expect.effect(sentence, share, above=0.5, unit="%", drift=0.1, over="shared neurons")
    for side in protocols:
        sets = {name: side.experiments.detection(name).stable_set for name in runs}
        core = overlap.core(list(sets.values()))
        columns = {"Neurons": (len(core), 17), "In layer 12 [%]": (layout.last_share(core), 0.59)}
        side.beside("§6.3", columns)
        owners = {neuron: [name for name in sets if neuron in sets[name]] for neuron in core}
        rows = ({"Neuron": layout.name(k), "Generators": ", ".join(v)} for k, v in owners.items())
        side.table("The core", rows)


@pytest.mark.claim("neurons.layer-12-domains", control_of="neurons.layer-12", null="generators")
def test_equal_domains(experiments: Experiments, expect: Expect) -> None:
    """On equal numbers of texts from the same domains, tuned generators have a larger share of
    their stable neurons in the last layer than base ones."""
    runs = experiments.matched_runs()
    given_detection(expect, runs)
    found = experiments.layer_contrast(runs)
    regimes = found.tuned, found.base
    regime_effect(expect, "tuned less base", found.excess, regimes, unit="pp", drift=0.04)
    if left_out := [name for name in experiments.by_regime() if name not in runs]:
        expect.note(f"Left out, since they would cap the others' texts: {', '.join(left_out)}.")
    for name, run in runs.items():
        share = proportion(run.in_last_layer)
        row: Row = {"Generator": name, "Texts": len(run.rows), "Share [%]": share}
        expect.table("Stable neurons in the last layer", [row])


@pytest.mark.thorough
@pytest.mark.claim("neurons.layer-12-twins", control_of="neurons.layer-12", null="generators")
def test_twins(experiments: Experiments, tuned_twin: str, expect: Expect) -> None:
    """A tuned generator has a larger share of its stable neurons in the last layer than the base
    model that it was made from, on as many texts from the same domains."""
    tuned, base = experiments.twins(tuned_twin)
    given_detection(expect, {run.name: run for run in (tuned, base)})
    excess = proportion_difference(tuned.in_last_layer, base.in_last_layer)
    expect.effect("tuned less base", excess, above=0, unit="pp", drift=0.04, over=NEURONS)
    expect.note("Each verdict is about that pair of models alone.")
    row: Row = {
        "Base": base.name,
        "Texts": len(base.rows),
        "Share of the tuned [%]": proportion(tuned.in_last_layer),
        "Share of the base [%]": proportion(base.in_last_layer),
    }
    expect.table("Stable neurons in the last layer", [row])
