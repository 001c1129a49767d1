import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_claims import Expect
from pytest_claims.analysis.intervals import Estimate, cv_mean, from_permutations, from_resamples
from pytest_claims.formatting import measured as shown
from pytest_claims.verdicts import counts, shared

NAN, INF = math.nan, math.inf


def effect(measured, **region):
    expect = Expect()
    expect.effect("e", measured, **region)
    return expect.checks[0].outcome


def figure(measured, own=True, **options):
    expect = Expect(own_data=own)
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


@given(st.floats(-5, 5), st.floats(0.01, 5), st.floats(0, 5))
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


@pytest.mark.parametrize(
    ("measured", "outcome"),
    [
        (Estimate(20, 16.4, 40), "consistent"),
        (Estimate(20, 16.6, 40), "larger"),
        (Estimate(5, 1, 9.5), "consistent"),
        (Estimate(5, 1, 9.4), "smaller"),
        (20, "larger"),
        (Estimate(12, -INF, INF), "undefined"),
        (Estimate(12, 11, INF), "undefined"),
        (Estimate(30, 20, INF), "larger"),
        (Estimate(12, 12, 12), "undefined"),
    ],
)
def test_on_other_data_a_figures_interval_must_reach_the_printed_range(measured, outcome):
    assert figure(measured, own=False, printed=(10, 16), abs=0.5).outcome == outcome


@pytest.mark.parametrize(
    ("why", "reason"),
    [
        ({"incomparable": "it depends on N"}, "it depends on N"),
        ({"definitions": [0.08, 0.2]}, "is a guess, and other plausible ones give 0.08–0.2"),
        ({"decides": False}, "another method"),
    ],
)
def test_an_incomparable_figure_has_a_reason_and_does_not_count(why, reason):
    check = figure(0.1, printed=0.5, abs=0, **why)
    assert (check.outcome, check.decides) == ("incomparable", False)
    assert reason in check.reason


SHOWN, OPEN, REFUTED = Estimate(2, 1, 3), Estimate(1, -1, 3), Estimate(-2, -3, -1)
NEAR, FAR, UNBOUNDED = Estimate(10, 9, 11), Estimate(5, 4, 6), Estimate(10, -INF, INF)


def judged(effect, size, own=False, limited=False):
    expect = Expect(own_data=own)
    if effect:
        expect.effect("e", effect, above=0)
    expect.figure("f", size, printed=10, abs=0.5)
    if limited:
        expect.cannot_refute("it is one SAE", settle="More seeds.")
    return expect.judgement()


@pytest.mark.parametrize(
    ("effect", "size", "on_other_data", "on_its_own"),
    [
        (SHOWN, NEAR, "pass", "pass"),
        (SHOWN, FAR, "differs", "fail"),
        (SHOWN, UNBOUNDED, "inconclusive", "pass"),
        (OPEN, NEAR, "inconclusive", "inconclusive"),
        (OPEN, FAR, "fail", "fail"),
        (REFUTED, NEAR, "fail", "fail"),
        (None, NEAR, "pass", "pass"),
        (None, FAR, "fail", "fail"),
    ],
)
def test_the_table_of_verdicts(effect, size, on_other_data, on_its_own):
    for own, verdict in [(False, on_other_data), (True, on_its_own)]:
        found = judged(effect, size, own)
        assert (found.verdict, bool(found.settle)) == (verdict, verdict == "inconclusive")
        limited = judged(effect, size, own, limited=True)
        assert limited.verdict == verdict.replace("fail", "inconclusive")
        assert verdict != "fail" or limited.settle == "More seeds."


@pytest.mark.parametrize(
    ("measured", "region", "settle"),
    [
        (Estimate(1, -2, 4), {"above": 0}, "About 9 times as many prompts would show"),
        (Estimate(-1, -1.5, 1), {"above": 0}, "About 4 times as many prompts would refute"),
        (Estimate(1, -3, 5), {"above": -2, "below": 2}, "About 16 times"),
        (Estimate(0, -1, 1), {"above": 0}, "Over 100 times as many prompts"),
        (cv_mean([0.1] * 15, 5), {"above": 0}, "More prompts, until they differ"),
        (from_resamples(range(1, 19)), {"above": 0}, "too few to bound"),
        (from_permutations(9, np.linspace(-1, 1, 18)), {"above": 0}, "At least 19 shuffles"),
        (from_permutations(9, np.linspace(-1, 1, 99)), {"above": 0.8}, "An interval for the size"),
    ],
)
def test_an_inconclusive_check_says_what_would_settle_it(measured, region, settle):
    expect = Expect(over="prompts")
    expect.effect("e", measured, **region)
    found = expect.judgement()
    assert found.verdict == "inconclusive"
    assert settle in found.settle


@pytest.mark.parametrize(
    ("measured", "text"),
    [
        (2, "2 (no interval)"),
        (Estimate(2, -INF, INF), "2 (unbounded interval)"),
        (from_permutations(2, np.linspace(-1, 1, 99)), "2 (p = 0.01)"),
    ],
)
def test_only_an_interval_is_shown_as_one(measured, text):
    expect = Expect()
    expect.effect("e", measured, above=0)
    assert shown(expect.checks[0]) == text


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
    found = expect.judgement()
    assert found.verdict == "inconclusive"
    assert "beats chance" in found.reason
    checks = found.checks
    assert [(c.value, c.outcome) for c in checks[:2]] == [(1, "inconclusive"), (-1, "inconclusive")]


def test_more_of_what_cannot_refute_is_not_said_to_refute():
    assert judged(Estimate(-1, -3, 1), NEAR, limited=True).settle == "More seeds."
    assert "would show it" in judged(OPEN, NEAR, limited=True).settle


def test_subjects_that_disagree_have_counts_and_no_verdict():
    assert shared(["pass", "pass"]) == "pass"
    assert shared(["pass", "not-run"]) is None
    assert (
        counts(["inconclusive", "pass", "differs", "pass"]) == "2 pass, 1 differs, 1 inconclusive"
    )
