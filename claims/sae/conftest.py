"""How far the study's tables and recorded values may drift from the baseline."""

import pytest

from pytest_claims import Expect


@pytest.fixture(autouse=True)
def _drift_between_processors(request: pytest.FixtureRequest) -> None:
    """Rounding can change one prompt's next token, or whether a feature fires on one text."""
    if request.node.get_closest_marker("claim") is None:
        return
    expect: Expect = request.getfixturevalue("expect")
    expect.allow_drift(abs=0.005, rel=0.05)
    expect.allow_drift("%", "pp", abs=0.05)
    expect.allow_drift("KL", "|Δ log p|", abs=1e-4, rel=0.05)
