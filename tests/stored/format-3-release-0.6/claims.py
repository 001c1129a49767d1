"""What made the files beside it, under release 0.6.0."""

import numpy as np
import pytest

from pytest_claims.analysis.intervals import Estimate, from_permutations


@pytest.mark.claim("stored.holds", source="Table 1")
def test_holds(expect, claims_cache, cls_encoder):
    """Two texts differ."""
    one, two = claims_cache.activations(cls_encoder, ["one", "two"])
    rows = claims_cache.result("rows", np.ndarray, 1, lambda: np.arange(3))
    expect.scope("in two words")
    expect.effect("they differ", float(abs(one - two).mean()), above=0)
    expect.figure("rate", Estimate(0.5, 0.4, 0.6), printed=(0.4, 0.7), abs=0.1, unit="%")
    expect.figure("count", 3, printed=9, abs=1, incomparable="it depends on N")
    expect.members("rows", rows.tolist())
    expect.table("Rates", [{"Name": "é", "Rate [%]": Estimate(0.5, 0.4, 0.6)}])


@pytest.mark.claim("stored.open", control_of="stored.holds", rival="shuffles")
def test_open(expect):
    """It beats shuffled data."""
    expect.effect("the lead", from_permutations(50, np.arange(99)), above=0)


@pytest.mark.claim("stored.fails", audit=True, grade="erratum")
def test_fails(expect):
    """It is positive."""
    expect.effect("above zero", -1, above=0)


@pytest.mark.claim("stored.asserts")
def test_asserts(expect, subtests):
    """Each layer is over the floor."""
    floor = 0.5
    expect.effect("seconds", 3, below=60, drift=float("inf"))
    expect.allow_drift("heads", rel=0.1)
    expect.record(heads={(9, 6): 0.9})
    for layer, accuracy in enumerate([0.9, 0.2]):
        with subtests.test(layer=layer):
            assert accuracy > floor
