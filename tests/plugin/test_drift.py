"""Which numbers a baseline guards, and when a verdict may tip."""

import math
from math import inf, nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_claims import Expect, baseline
from pytest_claims.analysis.intervals import Estimate, from_permutations
from pytest_claims.record import FORMAT, Claim
from pytest_claims.result import shareable

GOOD = Estimate(0.8, 0.7, 0.9)


def result(body, argument):
    expect = Expect()
    body(expect, argument)
    found = expect.judgement()
    details = {"tables": list(expect.tables.values()), "data": expect.data, "drift": expect.drift}
    claim = Claim(id="s.a", format=FORMAT, verdict=found.verdict, checks=found.checks, **details)
    return shareable(claim)


def compared(body, before, after):
    new = result(body, after)
    baseline.compare(result(body, before), new)
    return new


def effect(**options):
    return lambda expect, measured: expect.effect("e", measured, **options)


@pytest.mark.parametrize(
    ("options", "before", "after", "change"),
    [
        ({"above": 0.5}, GOOD, Estimate(0.8, nan, nan), "lower end"),
        ({"above": 0.5}, GOOD, Estimate(0.8, -inf, inf), "lower end"),
        ({"above": 0.5}, GOOD, Estimate(0.8, 0.7, inf), "upper end"),
        ({"above": 0.5}, GOOD, Estimate(0.8, 0.6, 0.9), "lower end"),
        ({"above": 0.5}, GOOD, Estimate(0.8, 0.8, 0.8), "lower end"),
        ({"above": 0.5}, GOOD, 0.8, "lost its interval"),
        ({"above": 0.5}, GOOD, Estimate(0.81, 0.68, 0.93), None),
        (
            {"above": 0},
            from_permutations(9, np.zeros(999)),
            from_permutations(9, [0] * 5),
            "p-value",
        ),
        ({"below": 1e-6}, 0, 1e-16, None),
        ({"below": 1e-6}, 1e-16, 3e-16, None),
        ({"below": 1e-6}, 0, 5e-7, "moved from 0"),
        ({"below": 1000}, 0, 1, "moved from 0"),
        ({"below": 5, "drift": inf}, 1, 4, None),
        ({"below": 5, "drift": inf}, 1, 6, "was pass and is fail"),
        ({"above": 1, "unit": "×", "drift": 2}, Estimate(10, 6, 60), Estimate(10, 6, 90), None),
        ({"above": 1, "unit": "×", "drift": 2}, Estimate(10, 6, 15), Estimate(10, 6, 90), "upper"),
    ],
)
def test_a_check(options, before, after, change):
    changes = compared(effect(**options), before, after).changes
    assert change in " ".join(changes) if change else not changes


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(-1, 1))
def test_a_verdict_tips_in_either_direction_only_while_all_is_within_tolerance(value, move, widen):
    before = Estimate(value, value - 2, value + 2)
    after = Estimate(value + move, value + move - 2 - widen, value + move + 2 + widen)
    largest = abs(move) + abs(widen)
    for edge in (value - 2.1, value - 1.9, value + 1.9, value + 2.1):
        new = compared(effect(above=edge, drift=0.5), before, after)
        assert bool(new.changes) == (largest > 0.5) or math.isclose(largest, 0.5)


def test_a_changed_verdict_is_no_tip_unless_a_number_crossed():
    def new_precondition(expect, is_later):
        expect.effect("e", GOOD, above=0.5)
        if is_later:
            expect.given("it works", 0.0, above=0.5)

    def excuse(expect, is_later):
        expect.effect("e", GOOD, below=0.5)
        if is_later:
            expect.cannot_refute("it is one seed", settle="More.")

    for body in (new_precondition, excuse):
        assert "and is inconclusive" in compared(body, False, True).changes[0]


def test_a_precondition_may_tip():
    def body(expect, value):
        expect.given("it works", value, above=0.5)
        expect.effect("e", GOOD, above=0.5)

    for before, after, verdict in ((0.501, 0.499, "pass"), (0.499, 0.501, "inconclusive")):
        new = compared(body, before, after)
        assert (new.changes, new.tipped_from) == ([], verdict)


def test_a_precondition_that_tips_does_not_excuse_an_effect_without_a_tolerance():
    def body(expect, values):
        expect.given("it works", values[0], above=0.5)
        expect.effect("e", values[1], above=0.5, drift=inf)

    assert compared(body, (0.499, 0.9), (0.501, 0.1)).changes


def test_numbered_rows_may_change_places_but_not_values():
    def body(expect, pairs):
        expect.table("t", [{"Layer": layer, "x": x} for layer, x in pairs])

    assert not compared(body, [(1, 5), (2, 7)], [(2, 7), (1, 5)]).changes
    assert compared(body, [(1, 5), (2, 7)], [(2, 5), (1, 7)]).changes


A, B = {"Model": "a", "x": 1}, {"Model": "b", "x": GOOD}


@pytest.mark.parametrize(
    ("rows", "change"),
    [
        ([B, A], None),
        ([A | {"x": 1.005, "new": 3}, B], None),
        ([A | {"x": 999}, B], "'x' in the row 'a' of 't' moved from 1 to 999"),
        ([A | {"x": nan}, B], "from 1 to undefined"),
        ([A, B | {"x": Estimate(0.8, 0.1, 0.9)}], "in the row 'b'"),
        ([A], "the row 'b' of 't' is gone"),
        ([A, B, A], "the row 'a' (2) of 't' is new"),
        ([{"Model": "a"}, {"Model": "b"}], "the column 'x'"),
    ],
)
def test_a_table(rows, change):
    changes = compared(lambda expect, given: expect.table("t", given), [A, B], rows).changes
    assert change in " ".join(changes) if change else not changes


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        (1, 999, "'v' moved from 1 to 999"),
        (0, 1e-16, None),
        ({"a": [5, 1e-9]}, {"a": [5.01, 3e-9], "b": 1}, None),
        ({"a": [5, 1]}, {"a": [5, 2]}, "'v.a[1]' moved"),
        ([124e6, 0.91], [124e6, 0.12], "'v[1]' moved"),
        (1e-30, 9e-7, "moved"),
        (pd.Series([1, 2], ["a", "b"]), pd.Series([1, 2], ["b", "a"]), "'v.a' moved"),
        ({"a": 1}, {}, "no longer has 'a'"),
        ([1, 2], [1], "had 2 items"),
        (GOOD, Estimate(0.82, 0.72, 0.92), None),
        (True, False, "was True and is False"),
        ("gpt2", "mpt", "was 'gpt2'"),
    ],
)
def test_a_recorded_value(before, after, change):
    changes = compared(lambda expect, given: expect.record(v=given), before, after).changes
    assert change in " ".join(changes) if change else not changes


@pytest.mark.parametrize(
    ("names", "options", "n_changes"),
    [
        ((), {"abs": 0.2}, 0),
        ((), {"rel": 0.1}, 2),
        (("t",), {"rel": 0.3}, 1),
        (("Rate [%]", "seconds"), {"abs": inf}, 0),
        (("%",), {"abs": 0.2}, 1),
    ],
)
def test_allow_drift(names, options, n_changes):
    def body(expect, x):
        expect.allow_drift(*names, **options)
        expect.table("t", [{"Rate [%]": x}])
        expect.record(run={"seconds": x})

    assert len(compared(body, 0.5, 0.6).changes) == n_changes
