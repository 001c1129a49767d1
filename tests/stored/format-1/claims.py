"""What made the files beside it, under release 0.2.0."""

import numpy as np
import pytest

from pytest_claims.analysis.intervals import Estimate


@pytest.mark.claim("stored.holds", source="Table 1")
def test_holds(expect, claims_cache, cls_encoder):
    """Two texts differ."""
    one, two = claims_cache.activations(cls_encoder, ["one", "two"])
    rows = claims_cache.result("rows", np.ndarray, 1, lambda: np.arange(3))
    expect.effect("they differ", float(abs(one - two).mean()), above=0)
    expect.figure("rate", Estimate(0.5, 0.4, 0.6), printed=(0.4, 0.7), abs=0.1, unit="%")
    expect.members("rows", rows.tolist())
    expect.table("Rates", [{"Name": "é", "Rate [%]": Estimate(0.5, 0.4, 0.6)}])


@pytest.mark.claim("stored.fails")
def test_fails(expect):
    """It is positive."""
    expect.effect("above zero", -1, above=0)
