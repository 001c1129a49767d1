import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_claims import Expect
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.verdicts import judge, overall

NAN, INF = math.nan, math.inf


def effect(measured, **region):
    expect = Expect()
    expect.effect("e", measured, **region)
    return expect.checks[0].outcome


def figure(measured, **options):
    expect = Expect(figures_decide=True)
    expect.figure("f", measured, **options)
    return expect.checks[0]


@pytest.mark.parametrize(
    ("measured", "region", "outcome"),
    [
        (Estimate(2, 1, 3), {"above": 0}, "pass"),
        (Estimate(2, -1, 3), {"above": 0}, "inconclusive"),
        (Estimate(2, 0, 3), {"above": 0}, "inconclusive"),
        (Estimate(-2, -3, -1), {"above": 0}, "fail"),
        (Estimate(2, 1, INF), {"above": 0}, "pass"),
        (Estimate(2, -INF, INF), {"above": 0}, "inconclusive"),
        (Estimate(0, -1, 1), {"above": -2, "below": 2}, "pass"),
        (Estimate(0, -3, 3), {"above": -2, "below": 2}, "inconclusive"),
        (Estimate(4, 3, 5), {"above": -2, "below": 2}, "fail"),
        (0, {"above": 0, "below": 0.01}, "fail"),
        (np.float32(0.005), {"above": 0, "below": 0.01}, "pass"),
        (NAN, {"below": 1}, "inconclusive"),
        (INF, {"above": 1}, "inconclusive"),
        (Estimate(NAN, 1, 3), {"above": 0}, "inconclusive"),
        (Estimate(2, 1, NAN), {"above": 0}, "inconclusive"),
    ],
)
def test_effects(measured, region, outcome):
    assert effect(measured, **region) == outcome


@given(st.floats(-5, 5), st.floats(0, 5), st.floats(0, 5))
def test_a_wider_interval_only_loses_certainty(value, reach, extra):
    narrow = effect(Estimate(value, value - reach, value + reach), above=0)
    wide = effect(Estimate(value, value - reach - extra, value + reach + extra), above=0)
    assert wide in (narrow, "inconclusive")


@pytest.mark.parametrize(
    ("value", "options", "outcome"),
    [
        (12.5, {"printed": 10, "rel": 0.25}, "consistent"),
        (12.6, {"printed": 10, "rel": 0.25}, "larger"),
        (-12, {"printed": -10, "rel": 0.25}, "consistent"),
        (0.8, {"printed": 0.7, "abs": 0.1}, "consistent"),
        (9.4, {"printed": (10, 16), "abs": 0.5}, "smaller"),
        (Estimate(20, 5, 40), {"printed": (10, 16), "abs": 0.5}, "larger"),
        (NAN, {"printed": 1, "abs": 9}, "undefined"),
    ],
)
def test_figures(value, options, outcome):
    assert figure(value, **options).outcome == outcome


def test_a_guessed_definition_agrees_within_its_range_and_never_decides():
    check = figure(0.1, printed=0.15, abs=0, definitions=[0.08, 0.2])
    assert (check.outcome, check.decides, check.low, check.high) == ("consistent", False, 0.08, 0.2)


def test_misuse_is_refused():
    with pytest.raises(ValueError, match="needs above="):
        effect(1)
    with pytest.raises(ValueError, match="runs backwards"):
        effect(Estimate(2, 3, 1), above=0)
    with pytest.raises(TypeError, match="exactly one tolerance"):
        figure(1, printed=1)


def test_an_unmet_precondition_voids_the_effects():
    expect = Expect()
    expect.effect("holds", 1, above=0)
    expect.effect("is refuted", -1, above=0)
    expect.given("beats chance", Estimate(0.52, 0.45, 0.6), above=0.5)
    verdict, reason, checks = judge(expect.checks)
    assert verdict == "inconclusive"
    assert "beats chance" in reason
    assert [(c.value, c.outcome) for c in checks[:2]] == [(1, "inconclusive"), (-1, "inconclusive")]


@pytest.mark.parametrize(
    ("subjects", "verdict"),
    [
        (["pass", "not-run"], "pass"),
        (["pass", "inconclusive"], "inconclusive"),
        (["pass", "inconclusive", "fail"], "fail"),
        (["fail", "error"], "error"),
        (["not-run"], "not-run"),
    ],
)
def test_verdict_over_subjects(subjects, verdict):
    assert overall(subjects) == verdict
