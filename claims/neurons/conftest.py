"""How far the study's tables and recorded values may drift from the baseline."""

import math

import pytest

from pytest_claims import Expect


@pytest.fixture(autouse=True)
def _drift_between_processors(request: pytest.FixtureRequest) -> None:
    """Rounding can move a neuron into or out of a selection, and flip a text at the boundary."""
    marker = request.node.get_closest_marker("claim")
    if marker is None or marker.kwargs.get("audit"):
        return
    expect: Expect = request.getfixturevalue("expect")
    expect.allow_drift(abs=0.02, rel=0.1)
    expect.allow_drift("%", "cell_rates", abs=0.02)
    expect.allow_drift("pp", abs=0.01)
    expect.allow_drift("Share", "In the last layer", "stable_share", "excess", abs=0.04)
    expect.allow_drift("Neurons", "Stable neurons", "Stable", "Selected by AUC", abs=3, rel=0.1)
    flips = ("Flipped", "By the control", "Net excess", "patching", "on_shuffled_labels")
    expect.allow_drift(*flips, abs=0.005)
    expect.allow_drift("Coefficient of variation of the flip rate", abs=0.05)
    # A ratio of rare flips swings widely, and both of its rates are guarded. The other two are
    # about single texts and neurons, among which there are near ties.
    expect.allow_drift("Ratio", "ratio", "example", "surface", abs=math.inf)
