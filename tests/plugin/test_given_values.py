"""What a claim passes to `expect` or to its marker either works, or is refused there."""

import datetime
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_claims import Expect
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.plain import plain
from pytest_claims.record import Claim
from pytest_claims.result import shareable
from tests.support.command import cli


@pytest.mark.parametrize(
    ("measured", "options", "advice"),
    [
        (45.0, {"above": 0.7, "unit": "%"}, "0.45 for 45%"),
        (0.45, {"below": 5, "unit": "%"}, "0.05 for 5%"),
        (0.004, {"below": 1.2, "unit": "pp"}, "0.012 for 1.2pp"),
        (Estimate(-5, 0.1, 0.3), {"above": 0}, "outside its own interval"),
        ([0.5, 0.6], {"above": 0}, "unit_mean"),
        (np.ones(3), {"above": 0}, "unit_mean"),
        (pd.Series([1.0, 2.0]), {"above": 0}, "unit_mean"),
        (True, {"above": 0}, "plain `assert`"),
        (np.float64(2) > 1, {"above": 0}, "plain `assert`"),
        ("0.06", {"above": 0}, "convert it"),
        (np.str_("0.06"), {"above": 0}, "convert it"),
        (None, {"above": 0}, "Pass a number"),
        (1, {"above": "0.5"}, "above= of 'e' is a string"),
        (0.6, {"above": 0.5, "unit": "%", "drift": 2}, "0.02 for 2%"),
        (1, {"above": 0, "drift": -1}, "0 or more"),
    ],
)
def test_a_plainly_wrong_measurement_is_refused_with_advice(measured, options, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        Expect().effect("e", measured, **options)


@pytest.mark.parametrize("options", [{"printed": 91.2, "abs": 0.01}, {"printed": 0.9, "abs": 3}])
def test_a_printed_percentage_is_refused(options):
    with pytest.raises(ValueError, match="pass fractions"):
        Expect().figure("f", 0.9, unit="%", **options)


@pytest.mark.parametrize(
    "measured", [1.11, np.float32(0.5), np.array(0.5), Estimate(8, -math.inf, math.inf), math.nan]
)
def test_an_odd_share_that_can_be_right_is_judged(measured):
    expect = Expect()
    expect.effect("kept", measured, above=0.1, unit="%")
    assert len(expect.checks) == 1


def test_a_relative_share_has_no_limit():
    expect = Expect()
    expect.effect("gain", Estimate(4, 3, 5), above=2, unit="relative %")
    assert (expect.checks[0].expected, expect.checks[0].outcome) == ("above 200%", "pass")


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (np.unique(["b", "a"]), ["a", "b"]),
        ({(np.int64(9), 6): np.float32(0.5)}, {"(9, 6)": 0.5}),
        ({(10, 0), (9, 6)}, [[9, 6], [10, 0]]),
        (
            pd.DataFrame({"a": [1, None]}, index=["x", "y"]),
            [{"index": "x", "a": 1}, {"index": "y", "a": None}],
        ),
        (pd.Timestamp("2020-01-02"), "2020-01-02T00:00:00"),
        (datetime.date(2020, 1, 2), "2020-01-02"),
        (Estimate(np.float64(1), 0, math.inf), {"value": 1, "low": 0, "high": None}),
        ("half a pair \ud83d", "half a pair ?"),
        (2**100, str(2**100)),
    ],
)
def test_recorded_values_become_plain(value, stored):
    assert plain(value) == stored


@given(
    st.recursive(
        st.none() | st.floats() | st.integers() | st.text(st.characters(exclude_characters="/\\")),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers(), inner),
        max_leaves=8,
    )
)
def test_whatever_is_recorded_comes_back_from_the_record(value):
    claim = Claim(id="s.a", verdict="pass", data={"v": plain(value)})
    assert shareable(claim) == claim


@pytest.mark.parametrize(
    ("rows", "stored"),
    [
        (pd.DataFrame({"n": [1, 2], 3: ["a", None]}), [{"n": 1, "3": "a"}, {"n": 2, "3": None}]),
        (pd.DataFrame({"m": ["a", "b"]})[::-1], [{"m": "b"}, {"m": "a"}]),
        (pd.DataFrame({"x": [0.5]}, index=[6]), [{"index": 6, "x": 0.5}]),
        ([{"Gain [relative %]": 4}], [{"Gain": 4}]),
        ([{"Head": (9, 9)}], [{"Head": "(9, 9)"}]),
        ([{"Mover": (9, 9)}, {"Mover": (10, 0)}], [{"Mover": "(9, 9)"}, {"Mover": "(10, 0)"}]),
        ([{"Printed": (10, 16)}, {}], [{"Printed": (None, 10, 16)}]),
    ],
)
def test_tables_take_frames_and_pairs(rows, stored):
    expect = Expect()
    expect.table("t", rows)
    assert expect.tables["t"].rows == stored


def test_a_percentage_in_a_table_is_refused():
    with pytest.raises(ValueError, match=r"0\.93 for 93%"):
        Expect().table("t", [{"Recall [%]": 93}])


def test_pairs_from_several_calls_read_alike():
    expect = Expect()
    for pair in ((9, 9), (9, 6), (10, 11)):
        expect.table("t", [{"Mover": pair}])
    assert [row["Mover"] for row in expect.tables["t"].rows] == ["(9, 9)", "(9, 6)", "(10, 11)"]


def test_no_value_costs_another_claim_its_result(project):
    project.write("""
        import numpy as np, pandas as pd
        names = np.unique(["gpt2", "mpt"])
        loop = []
        loop.append(loop)
        WAYS = {
            "works": lambda e: (
                e.table(names[0], [{names[1]: name} for name in names]),
                e.effect(names[1], 1, above=0, over=names[0]),
                e.table("frame", pd.DataFrame({"a": [1, 2], "b": names})),
                e.plot("frame", "bar", names[0], x="b", y="a"),
                e.table("huge", [{"x": 0, "y": -1e308}, {"x": 1, "y": 1e308}]),
                e.plot("huge", "line", "It overflows.", x="x", y="y"),
                e.table("empty", [{}]),
                e.members(names[0], [(9, 6), "embed", 3]),
                e.scope("half a pair \\\\ud83d"),
            ),
            "object": lambda e: e.record(a=object()),
            "loop": lambda e: e.record(a=loop),
            "cell": lambda e: e.table("t", [{"a": [1, 2]}]),
            "row": lambda e: e.table("t", ["a"]),
            "late": lambda e: e.notes.append(object()),
        }
        @pytest.mark.parametrize("way", WAYS)
        @claim("s.odd")
        def test_odd(expect, journal, way):
            "It holds."
            journal.count(names[0], computed=np.int64(1))
            expect.effect("e", 1, above=0)
            WAYS[way](expect)
    """)
    assert project.run().ret == 1
    verdicts = {claim["subject"]: claim["verdict"] for claim in project.report["claims"]}
    assert "s.odd" in project.markdown
    assert verdicts.pop("works") == "pass"
    assert list(verdicts.values()) == ["error"] * 5
    project.record("-k", "works")
    assert project.guard("-k", "works").ret == cli("diff", "base", "base").ret == 0


def test_the_record_is_saved_even_if_it_cannot_be_drawn(project, monkeypatch):
    monkeypatch.setattr("pytest_claims.rendering.page.render", lambda *_: 1 / 0)
    project.one_claim("assert 1")
    assert (project.run().ret, project.claim["verdict"]) == (1, "pass")


@pytest.mark.parametrize(
    ("argument", "problem"),
    [
        ("control_of='s.mian'", "names no claim: 's.mian'"),
        ("control_of='s.control'", "another claim"),
        ("null='lables'", "Did you mean 'labels'?"),
        ("null='anything'", "is unknown"),
        ("control_of='s.main', null='forms'", None),
    ],
)
@pytest.mark.parametrize("paths", [(), ("test_control.py",)])
def test_a_typo_in_the_marker_is_an_error(project, argument, problem, paths):
    project.write('@claim("s.main")\ndef test_main(): "It holds."; assert 1')
    project.write(
        f'@claim("s.control", {argument})\ndef test_c(): "It holds."; assert 1', "test_control"
    )
    assert project.run(*paths).ret == bool(problem)
    assert problem is None or problem in project.report["claims"][0]["reason"]
