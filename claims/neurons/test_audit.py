"""The paper's headline figures against its own released numbers. No model is needed."""

import pytest

from pytest_claims import Expect
from pytest_claims.analysis.detection import CHANCE
from pytest_claims.analysis.layers import last_layer_share
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS

each_generator = pytest.mark.parametrize("generator", published.GENERATORS)

# Tolerances are half a unit of the last printed digit.


@each_generator
@pytest.mark.claim("neurons.audit.stable-set", source="Abstract, §4, Table 1", audit=True)
def test_stable_set(generator: str, expect: Expect) -> None:
    """The released stable sets hold 45–62 neurons, under 1% of the 9,216."""
    size = len(published.GENERATORS[generator].stable_set)
    expect.effect("the set is under 1%", size / published.N_NEURONS, above=0, below=0.01, unit="%")
    expect.figure("stable neurons", size, printed=published.STABLE_SIZE, abs=0)


@each_generator
@pytest.mark.claim("neurons.audit.flip-ratio", source="Abstract, Table 2", audit=True)
def test_flip_ratio(generator: str, expect: Expect) -> None:
    """The released flip rates of selected neurons are 10–16× those of random ones."""
    released = published.GENERATORS[generator]
    ratio = released.selected_flip_rate / released.random_flip_rate
    expect.figure("flip ratio", ratio, printed=(10, 16), abs=0.5, unit="×")


@each_generator
@pytest.mark.claim("neurons.audit.layer-12", source="Abstract, Table 11", audit=True)
def test_layer_12(generator: str, expect: Expect) -> None:
    """Layer 12 holds 30–36% of a tuned generator's released set, and under 14% of a base one's."""
    share = last_layer_share(published.GENERATORS[generator].stable_set, published.N_NEURONS)
    if RAID_GENERATORS[generator].tuned:
        expect.figure("tuned share", share, printed=published.TUNED_SHARE, abs=0.005, unit="%")
    else:
        expect.figure("base share", share, printed=published.BASE_SHARE, abs=0, unit="%")


@pytest.mark.parametrize("family", published.FAMILIES)
@pytest.mark.claim("neurons.audit.logo", source="Abstract, Table 4", audit=True)
def test_logo(family: str, expect: Expect) -> None:
    """On held-out families, the sparse probe's released accuracy is 86–94% of the full probe's."""
    released = published.FAMILIES[family]
    sparse, full = released.sparse_accuracy, released.full_accuracy
    expect.figure("accuracy kept", sparse / full, printed=published.RETENTION, abs=0.005, unit="%")
    expect.note(f"Above chance, that is {(sparse - CHANCE) / (full - CHANCE):.0%}.")
