"""Controls of the headline claims: does something dull do as well as the selected neurons?"""

import pytest

from pytest_claims import Expect, Row
from pytest_claims.analysis.arrays import Floats
from pytest_claims.analysis.intervals import group_mean
from pytest_claims.analysis.neurons import rivals, univariate
from pytest_claims.analysis.neurons.cells import cell_mean
from pytest_claims.analysis.neurons.metrics import Performance
from pytest_claims.fixtures.neurons import measurements
from pytest_claims.fixtures.neurons.checks import flip_row, given_detection
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.formatting import number

RANDOM, NGRAMS = "as many random neurons", "character n-grams"
# If rounding changes the size of one cell's selection, the random sets are drawn anew. That alone
# moves their accuracy by up to about 0.7 points, which a baseline must allow for.
REDRAWN = 0.015


def beats(expect: Expect, found: Performance, rival: Floats, drift: float = 0.005) -> None:
    """Check the selection's accuracy against a rival's in the same cells."""
    given_detection(expect, found.accuracy.full)
    lead = cell_mean(found.sparse.accuracy - rival)
    expect.effect("its lead in accuracy", lead, above=0, unit="pp", drift=drift)
    row: Row = {
        "The rival [%]": cell_mean(rival),
        "The selection [%]": found.accuracy.sparse,
        "All neurons [%]": found.accuracy.full,
        "Kept by the rival [relative %]": rival.mean() / found.accuracy.full.value,
    }
    expect.table("Accuracy", [row])


@pytest.mark.claim("neurons.stable-set-random", control_of="neurons.stable-set", rival=RANDOM)
def test_stable_set_random(experiments: Experiments, generator: str, expect: Expect) -> None:
    """The selected neurons detect a generator more accurately than as many random ones."""
    run = experiments.run(generator)
    beats(expect, run.detection.performance, run.measure(rivals.random_neurons), REDRAWN)


@pytest.mark.claim("neurons.stable-set-ngrams", control_of="neurons.stable-set", rival=NGRAMS)
def test_stable_set_ngrams(experiments: Experiments, generator: str, expect: Expect) -> None:
    """The selected neurons detect a generator more accurately than character n-grams, which need no
    language model."""
    run = experiments.run(generator)
    beats(expect, run.detection.performance, run.measure(measurements.character_ngrams))


@pytest.mark.claim("neurons.logo-random", control_of="neurons.logo", rival=RANDOM)
def test_logo_random(experiments: Experiments, family: str, expect: Expect) -> None:
    """On a family left out of training, the selected neurons are more accurate than as many random
    ones."""
    found = experiments.held_out(family)
    beats(expect, found.tested, found.random, REDRAWN)


@pytest.mark.claim("neurons.logo-ngrams", control_of="neurons.logo", rival=NGRAMS)
def test_logo_ngrams(experiments: Experiments, family: str, expect: Expect) -> None:
    """On a family left out of training, the selected neurons are more accurate than character
    n-grams."""
    beats(expect, experiments.held_out(family).tested, experiments.held_out_ngrams(family))


@pytest.mark.claim(
    "neurons.matched-control", control_of="neurons.flip-ratio", rival="equally informative neurons"
)
def test_matched_control(experiments: Experiments, generator: str, expect: Expect) -> None:
    """The selected neurons flip the probe more than unselected ones that, taken singly, separate
    the classes as well."""
    run = experiments.run(generator)
    found = run.measure(univariate.compare)
    given_detection(expect, run)
    expect.effect("its lead in net flips", found.matched.net_excess, above=0, unit="pp")
    controls = {"random": run.detection.patching, "matched on AUC": found.matched}
    expect.table("Flips", ({"Control": k} | flip_row(flips) for k, flips in controls.items()))
    own, theirs = (number(0.5 + s) for s in (found.selected_strength, found.matched_strength))
    expect.note(f"The mean AUC is {own} in the selection and {theirs} in its matches.")


@pytest.mark.claim("neurons.layer-12-random", control_of="neurons.layer-12", rival=RANDOM)
def test_layer_12_random(experiments: Experiments, expect: Expect) -> None:
    """On average, tuned generators have more of their stable neurons in the last layer than random
    neurons would."""
    runs = experiments.by_regime()
    given_detection(expect, runs)
    by_chance = 1 / next(iter(runs.values())).layout.n_layers
    shares = experiments.layer_contrast().stable_share
    lead = group_mean(*experiments.split({name: shares[name] - by_chance for name in shares}))
    expect.effect("their lead in share", lead, above=0, unit="pp", drift=0.04, over="generators")
    expect.note(f"Random neurons put {number(by_chance, '%')} in each layer.")
